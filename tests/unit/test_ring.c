// SPDX-License-Identifier: GPL-2.0-or-later
/* Seeded properties of the codec, and of a ring file as it wraps and as it is damaged. */
#include <fcntl.h>
#include <sys/stat.h>

#include "store/ring.h"
#include "support.h"

#define SMALL (3 * MIB)

static double random_value(uint64_t *seed, unsigned style, double before)
{
	uint64_t bits = random_below(seed, UINT64_C(1) << 53) << 11;
	double value;

	switch (style) {
	case 0:
		return (double)random_below(seed, 65536) / 10000;
	case 1:
		return ((double)random_below(seed, 65536) - 32768) / 256;
	case 2:
		return decimal_value((int64_t)random_below(seed, 2048),
				     (int)random_below(seed, 32) - 24);
	case 3:
		return (isnan(before) ? 0x1p52 : before) + (double)random_below(seed, 1000);
	case 4:
		return random_below(seed, 2) ? 0x1p64 : -0x1p63;
	default:
		memcpy(&value, &bits, sizeof(value));
		return value;
	}
}

static struct record *new_sample(int64_t second)
{
	static const struct origin origin = { "eth0", "pci/0000:18:00.0/p0", "gpu001", "boot" };
	struct record *sample =
		record_new(RECORD_SAMPLE, &origin,
			   (struct moment_us){ START + second * SECOND, (second + 1) * SECOND });

	sample->seq = START + second * SECOND;
	(void)record_part(sample, PART_LOCAL);
	return sample;
}

static void random_block(uint64_t *seed, struct record_list *samples, struct bytes *block)
{
	CLEANUP(builder) struct block_builder builder = {};
	unsigned rows = 1 + random_below(seed, BLOCK_ROWS), shift = random_below(seed, 6);

	for (unsigned row = 0; row < rows; row++) {
		struct record *sample = new_sample(row);
		struct reading *reading =
			record_part(sample, random_below(seed, 5) ? PART_LOCAL : PART_FAR);

		sample->at.wall -= (int64_t)random_below(seed, 2) * DAY;
		for (int metric = 0; metric < 12; metric++)
			for (unsigned i = random_below(seed, 8) ? 0 : 4; i < 4; i++)
				reading_set(
					reading, metric, i,
					random_below(seed, 20) || !metric_is_array(metric)
						? random_value(
							  seed, (metric + shift) % 6,
							  reading_get(
								  row ? samples->items[row - 1]
										  ->parts[PART_LOCAL]
								      : NULL,
								  metric, i))
						: NAN);
		reading_raise(reading, random_below(seed, FLAG_COUNT), random_below(seed, 65536));
		if (sample->parts[PART_FAR] && row % 4)
			sample->far =
				(struct far_stamp){ .source = FAR_IN_BAND + row % 3,
						    .age_s = KNOWN(row + 0.001 * (shift + 1)) };
		assert_true(builder_accepts(&builder, sample));
		builder_add(&builder, sample);
		record_list_add(samples, sample);
	}
	builder_encode(&builder, block);
}

static void any_values_come_back_exactly(void **state)
{
	for (uint64_t round = 0; round < 150; round++) {
		CLEANUP(record_list) struct record_list samples = {};
		CLEANUP(record_list) struct record_list decoded = {};
		CLEANUP(bytes) struct bytes block = {};

		random_block(&(uint64_t){ round }, &samples, &block);
		assert_int_equal(block_decode(block.data, block.size, NULL, &decoded), 0);
		assert_int_equal(decoded.count, samples.count);
		for (size_t i = 0; i < samples.count; i++)
			assert_same_record(decoded.items[i], samples.items[i]);
	}
}

static void any_changed_bit_is_noticed_and_a_forged_block_does_no_harm(void **state)
{
	for (uint64_t round = 0, seed = 7; round < 300; round++) {
		CLEANUP(record_list) struct record_list samples = {};
		CLEANUP(record_list) struct record_list decoded = {};
		CLEANUP(bytes) struct bytes block = {};
		struct block_header header;

		random_block(&seed, &samples, &block);
		assert_true(block_header_load(block.data, &header));
		block.data[random_below(&seed, MIN(block.size, 500))] ^= 1
									 << random_below(&seed, 8);
		assert_int_equal(block_decode(block.data, block.size, NULL, &decoded), -EBADMSG);

		header.payload_checksum =
			checksum(block.data + BLOCK_HEADER_SIZE, header.payload_size);
		block_header_store(&header, block.data);

		int r = block_decode(block.data, block.size, NULL, &decoded);

		assert_int_equal(decoded.count, r == 0 ? samples.count : 0);
	}
}

/* Noise that does not compress, so that a small ring wraps soon. */
static struct record *sample_at(int64_t second)
{
	struct record *sample = new_sample(second);
	uint64_t seed = second;

	for (int metric = METRIC_TX_POWER; metric <= METRIC_RX_POWER; metric++)
		for (unsigned lane = 0; lane < 16; lane++)
			reading_set(sample->parts[PART_LOCAL], metric, lane,
				    1 / (1 + (double)random_below(&seed, 1 << 30)));
	reading_set(sample->parts[PART_LOCAL], METRIC_TEMPERATURE, 0, second == 90 ? 99 : 50);
	reading_raise(sample->parts[PART_LOCAL], FLAG_RX_LOL, second == 90 ? 4 : 0);
	return sample;
}

static struct ring *open_in(const char *folder, int64_t size)
{
	CLEANUP(free) char *path = must_format("%s/port.ring", folder);
	struct ring *ring = NULL;
	struct error error;

	if (ring_open(path, "pci/0000:18:00.0/p0", size, &ring, &error) < 0)
		fail_msg("%s", error.message);
	return must(ring);
}

static void append(struct ring *ring, int64_t from, int64_t to)
{
	for (int64_t second = from; second < to; second++) {
		CLEANUP(record_free) struct record *sample = sample_at(second);

		assert_int_equal(ring_append(ring, sample), 0);
	}
}

/* Every sample is right, and none is missing except within a gap. Returns how many there are. */
static int64_t check_samples(const struct ring *ring, int64_t end, unsigned *ret_gaps)
{
	CLEANUP(cursor_free) struct cursor *cursor = ring_samples(ring, SPAN_ALL);
	int64_t next = -1, count = 0;

	*ret_gaps = 0;
	for (struct record *record; (record = cursor_take(cursor)); record_free(record)) {
		int64_t second = (record->at.wall - START) / SECOND;

		if (record->type == RECORD_GAP) {
			assert_true(next < 0 || record_since(record) <= START + next * SECOND);
			++*ret_gaps;
			next = -1;
			continue;
		}

		CLEANUP(record_free) struct record *expected = sample_at(second);

		assert_true(next < 0 || second == next);
		assert_memory_equal(record->parts[PART_LOCAL], expected->parts[PART_LOCAL],
				    sizeof(struct reading));
		next = second + 1;
		count++;
	}
	assert_int_equal(next, end);
	return count;
}

static void it_wraps_at_a_fixed_size_and_a_burst_outlives_its_samples(void **state)
{
	int64_t end = 0, minute = 0;
	uint64_t seed = 3;
	unsigned gaps;

	/* Nothing is written when a ring is freed, so each round ends as kill -9 would end it. */
	while (end < 12000) {
		CLEANUP(ring_free) struct ring *ring = open_in(*state, SMALL);
		int64_t more = 1 + (int64_t)random_below(&seed, 2500);
		struct stat status;

		append(ring, end, end + more);
		end += more;
		assert_in_range(check_samples(ring, end, &gaps), MIN(end, 2000), 5000);
		assert_int_equal(gaps, 0);
		assert_true(fstat(ring->fd, &status) == 0 && status.st_size == SMALL);
	}

	CLEANUP(ring_free) struct ring *ring = open_in(*state, SMALL);
	CLEANUP(cursor_free) struct cursor *minutes = ring_minutes(ring, SPAN_ALL);

	for (struct record *record; (record = cursor_take(minutes));
	     record_free(record), minute++) {
		assert_int_equal(record->at.wall, START + minute * MINUTE);
		assert_true(reading_get(record->parts[PART_MIN], METRIC_TEMPERATURE, 0) == 50);
		assert_true(reading_get(record->parts[PART_MAX], METRIC_TEMPERATURE, 0) ==
			    (minute == 1 ? 99 : 50));
		assert_true(fabs(reading_get(record->parts[PART_LOCAL], METRIC_TEMPERATURE, 0) -
				 (minute == 1 ? 50 + 49.0 / 60 : 50)) < 0.002);
		assert_int_equal(record->parts[PART_LOCAL]->flags[FLAG_RX_LOL],
				 minute == 1 ? 4 : 0);
	}
	assert_int_equal(minute, (end + 59) / 60);
}

static void damage_anywhere_costs_one_block_and_shows_as_a_gap(void **state)
{
	CLEANUP(ring_free) struct ring *ring = open_in(*state, SMALL);
	uint64_t seed = 5;
	unsigned gaps;

	append(ring, 0, 1500);
	for (unsigned block = 0; block < 24; block++) {
		struct tier_walk walk = tier_walk_from(&ring->samples, ring->fd, 0);
		uint8_t byte;

		for (unsigned i = 0; i <= block; i++)
			assert_true(tier_walk_next(&walk));

		off_t at = ring->samples.start + walk.segment * SEGMENT_SIZE + walk.at +
			   (off_t)random_below(&seed,
					       block % 2 ? walk.next - walk.at : BLOCK_HEADER_SIZE);

		assert_int_equal(pread(ring->fd, &byte, 1, at), 1);
		assert_int_equal(write_exactly(ring->fd, &(uint8_t){ ~byte }, 1, at), 0);

		CLEANUP(ring_free) struct ring *damaged = open_in(*state, SMALL);

		assert_int_equal(check_samples(damaged, 1500, &gaps), 1500 - BLOCK_ROWS);
		assert_int_equal(gaps, 1);
		assert_int_equal(write_exactly(ring->fd, &byte, 1, at), 0);
	}
}

static void a_lost_header_or_a_new_size_loses_nothing(void **state)
{
	struct ring *ring = open_in(*state, SMALL);
	unsigned gaps;

	append(ring, 0, 500);
	assert_int_equal(write_exactly(ring->fd, (uint8_t[4096]){}, 4096, 0), 0);
	for (int64_t size = SMALL; size <= 3 * SMALL; size += SMALL) {
		ring_free(ring);
		ring = open_in(*state, size);
		assert_int_equal(lseek(ring->fd, 0, SEEK_END), size);
		assert_int_equal(check_samples(ring, 500, &gaps), 500);
	}
	ring_free(ring);
}

static struct record *wide_sample(int64_t second, unsigned lanes)
{
	struct record *sample = new_sample(second);

	for (unsigned lane = 0; lane < lanes; lane++)
		reading_set(sample->parts[PART_LOCAL], METRIC_RX_POWER, lane,
			    (double)(1000 + 10 * lane + 2 * (second % 2)) / 10000);
	reading_raise(sample->parts[PART_LOCAL], FLAG_RX_LOS, lane_bit(lanes - 1));
	reading_raise(sample->parts[PART_LOCAL], FLAG_RX_LOL, lane_bit((second % 60) * 7 % lanes));
	reading_raise(sample->parts[PART_LOCAL], FLAG_TX_FAULT, lanes_first(lanes));
	return sample;
}

/* Through the journal, sealed blocks and stored minutes. */
static void check_lanes(const char *folder, int64_t first, unsigned lanes)
{
	struct span span = { 0, NEVER, START + first * SECOND, NEVER };
	struct ring *ring = open_in(folder, 3 * SMALL);
	int64_t second = first, minutes = 0;
	lane_set unlocked = 0;

	for (; second < first + 3990; second++) {
		CLEANUP(record_free) struct record *sample = wide_sample(second, lanes);

		unlocked |= sample->parts[PART_LOCAL]->flags[FLAG_RX_LOL];
		assert_int_equal(ring_append(ring, sample), 0);
	}
	ring_free(ring);
	ring = open_in(folder, 3 * SMALL);
	assert_true(ring->folded_seq > span.since);

	struct cursor *cursor = ring_samples(ring, span);

	for (struct record *record; (record = cursor_take(cursor)); record_free(record), first++) {
		CLEANUP(record_free) struct record *sample = wide_sample(first, lanes);

		assert_memory_equal(record->parts[PART_LOCAL], sample->parts[PART_LOCAL],
				    sizeof(struct reading));
	}
	assert_int_equal(first, second);
	cursor_free(cursor);

	cursor = ring_minutes(ring, span);
	for (struct record *record; minutes < 66 && (record = cursor_take(cursor));
	     record_free(record), minutes++) {
		const struct reading *mean = record->parts[PART_LOCAL];

		assert_int_equal(mean->length[METRIC_RX_POWER], lanes);
		for (unsigned lane = 0; lane < lanes; lane++)
			for (int i = 0; i < 3; i++)
				assert_true(reading_get(record->parts[(int[]){ PART_MIN, PART_LOCAL,
									       PART_MAX }[i]],
							METRIC_RX_POWER, lane) ==
					    (double)(1000 + 10 * lane + i) / 10000);
		assert_int_equal(mean->flags[FLAG_RX_LOS], lane_bit(lanes - 1));
		assert_int_equal(mean->flags[FLAG_RX_LOL], unlocked);
		assert_int_equal(mean->flags[FLAG_TX_FAULT], lanes_first(lanes));
	}
	assert_int_equal(minutes, 66);
	cursor_free(cursor);
	ring_free(ring);
}

static void all_of_32_and_of_64_lanes_come_back_exactly(void **state)
{
	check_lanes(*state, 0, 32);
	check_lanes(*state, 6000, 64);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, folder_setup, folder_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_values_come_back_exactly),
		cmocka_unit_test(any_changed_bit_is_noticed_and_a_forged_block_does_no_harm),
		TEST(it_wraps_at_a_fixed_size_and_a_burst_outlives_its_samples),
		TEST(all_of_32_and_of_64_lanes_come_back_exactly),
		TEST(damage_anywhere_costs_one_block_and_shows_as_a_gap),
		TEST(a_lost_header_or_a_new_size_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
