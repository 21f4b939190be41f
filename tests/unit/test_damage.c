// SPDX-License-Identifier: GPL-2.0-or-later
/* Damage costs only what was damaged, it is reported, a drain is never lost, and no answer is "no"
 * for time that was not seen. */
#include <dirent.h>

#include "store/seal.h"
#include "store_rig.h"

#define EPISODES 24
#define OUTAGE (20 * SECOND)
#define END (EPISODES * 10 * MINUTE + HOUR)
#define EVERYTHING ((struct query){ .events = true, .samples = true, .span = SPAN_ALL })

static const char *const files[] = { "ledger.db", "ledger.db-wal", "standing.log", "bad.ring",
				     "good.ring" };

struct image {
	struct bytes files[ARRAY_SIZE(files)];
	struct record_list records;
};

static void image_cleanup(struct image *image)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		bytes_clear(&image->files[i]);
	record_list_clear(&image->records);
}

static int open_in(const char *folder, const char *name, int flags)
{
	CLEANUP(free) char *path = must_format("%s/%s", folder, name);

	return open(path, flags, 0640);
}

static void remove_files(const char *folder)
{
	DIR *listing = must(opendir(folder));

	for (const struct dirent *entry; (entry = readdir(listing));)
		(void)unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
}

/* While the host runs, that is what kill -9 would leave. */
static void take_files(struct image *image, const char *folder)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		CLEANUP(close) int fd = open_in(folder, files[i], O_RDONLY);
		off_t size = MAX(lseek(fd, 0, SEEK_END), 0);

		image->files[i].size = 0;
		if (size)
			assert_int_equal(pread(fd, bytes_extend(&image->files[i], size), size, 0),
					 size);
	}
}

static void put_files(const struct image *image, const char *folder)
{
	remove_files(folder);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		CLEANUP(close)
		int fd = image->files[i].size ? open_in(folder, files[i], O_WRONLY | O_CREAT) : -1;

		assert_int_equal(write_exactly(fd, image->files[i].data, image->files[i].size, 0),
				 0);
	}
}

static int64_t episode_at(int episode)
{
	return (episode + 1) * 10 * MINUTE;
}

/* "bad" is drained. "good" has had one episode, which a lost up would turn into a long outage. */
static void populate(struct host *host)
{
	host_start(host);
	host_find(host, 0, "bad");
	host_find(host, 0, "good");
	for (int64_t at = MINUTE; at < END; at += MINUTE) {
		int episode = (int)(at / (10 * MINUTE)) - 1;
		CLEANUP(free) char *keys = must_format("'metrics':{'temperature_c':%d}", episode);

		host_submit(host, at, "sample", "bad", keys);
		host_submit(host, at, "sample", "good", keys);
		if (at == END - 5 * MINUTE) {
			host_flap(host, at + SECOND, "good", SECOND, 2000);
			host_flap(host, at + 50 * SECOND, "good", SECOND, 2000);
		}
		if (episode >= 0 && episode < EPISODES && at == episode_at(episode))
			host_flap(host, at + SECOND, "bad", OUTAGE, episode % 2 ? 3920 : 500);
		if (at % (30 * MINUTE) == 0)
			store_maintain(host->store, START + at + 30 * SECOND);
	}
	store_maintain(host->store, START + END - 30 * SECOND);
	host_submit(host, END - SECOND, "guard", "good", "'default_route':true");
	assert_true(host_drains(host, "bad") && !host_drains(host, "good"));
}

static bool covers(const struct record *gap, const struct record *record)
{
	return gap->type == RECORD_GAP && text_equal(gap->origin.port_id, record->origin.port_id) &&
	       record_since(gap) <= record->at.wall && record->at.wall <= gap->at.wall &&
	       (gap->gap.lost == LOST_EVENTS || record_is_telemetry(record));
}

/* Returns how many are lost. */
static int assert_intact_or_in_a_gap(const struct record_list *before, struct store *store)
{
	CLEANUP(record_list) struct record_list after = stored(store, EVERYTHING);
	size_t at = 0;
	int lost = 0;

	ARRAY_EACH(record, *before) {
		int64_t wall = (*record)->at.wall;
		bool covered = false;

		while (at < after.count && after.items[at]->type == RECORD_GAP)
			at++;
		if (at < after.count && after.items[at]->seq == (*record)->seq) {
			assert_same_record(after.items[at++], *record);
			continue;
		}
		ARRAY_EACH(gap, after)
			covered |= covers(*gap, *record);
		if (!covered)
			fail_msg("the %s of %s at %s is gone without a gap",
				 record_type_name(*record), (*record)->origin.port,
				 timestamp_format(wall).text);
		lost++;
	}
	/* Nothing is made up. */
	ARRAY_EACH(record, after)
		assert_true(record < after.items + at || (*record)->type == RECORD_GAP);
	return lost;
}

static void assert_no_outage_is_denied(struct store *store, int step)
{
	for (int episode = 0; episode < EPISODES; episode += step)
		if (answers(store, "bad", episode_at(episode) + 10 * SECOND,
			    episode_at(episode) + 11 * SECOND, "no"))
			fail_msg("outage %d is denied", episode);
}

static bool admits_lost_policy(struct host *host, const char *key)
{
	CLEANUP(json_decref) json_t *state = store_state(host->store);

	return json_get_flag(state, key) || json_get_flag(state, POLICY_LOST_KEY "*");
}

static void overwrite(const char *folder, const char *name, off_t at, const void *data, size_t size)
{
	CLEANUP(close) int fd = open_in(folder, name, O_WRONLY);

	assert_int_equal(write_exactly(fd, data, size, at), 0);
}

static void cut_to(const char *folder, const char *name, off_t size)
{
	CLEANUP(close) int fd = open_in(folder, name, O_WRONLY);

	assert_int_equal(ftruncate(fd, size), 0);
}

/* Mostly where the file has something to lose. */
static void damage(const struct image *image, const char *folder, size_t file, uint64_t *seed)
{
	const struct bytes *bytes = &image->files[file];
	uint8_t junk[8 * LEDGER_PAGE] = {};
	size_t at = 0, kind = random_below(seed, 10);

	for (int tries = 0; tries < 10000 && (!at || !bytes->data[at]); tries++)
		at = random_below(seed, bytes->size);

	size_t page = at / LEDGER_PAGE * LEDGER_PAGE;
	size_t pages =
		MIN(LEDGER_PAGE * (kind < 2 ? 1 + random_below(seed, 8) : 1), bytes->size - page);

	for (size_t i = 0; kind == 4 && i < pages; i++)
		junk[i] = random_below(seed, 256);
	if (kind < 5)
		overwrite(folder, files[file], (off_t)page, junk, pages);
	else if (kind == 5)
		cut_to(folder, files[file], random_below(seed, 2) ? (off_t)at : 0);
	else if (kind == 6)
		at = page + random_below(seed, MIN(pages, 16));
	if (kind >= 6)
		overwrite(folder, files[file], (off_t)at,
			  &(uint8_t){ bytes->data[at] ^ 1 << random_below(seed, 8) }, 1);
}

/* SEEDS=5000 in the environment tries more. */
static void random_damage_leaves_each_record_intact_or_in_a_gap(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };
	CLEANUP(image) struct image killed = {}, stopped = {};
	uint64_t seeds = strtoull(getenv("SEEDS") ?: "20", NULL, 10);
	int costly = 0;

	populate(&host);
	killed.records = stored(host.store, EVERYTHING);
	take_files(&killed, *state);
	host_cleanup(&host);
	take_files(&stopped, *state);

	for (uint64_t first = 1; first <= seeds; first++) {
		const struct image *image = first % 4 ? &stopped : &killed;
		uint64_t seed = first * 7919;
		bool hit[ARRAY_SIZE(files)] = {};

		put_files(image, *state);
		for (uint64_t blows = 1 + random_below(&seed, 4); blows--;) {
			size_t file =
				random_below(&seed, 2) * random_below(&seed, ARRAY_SIZE(files));

			if (image->files[file].size)
				damage(image, *state, file, &seed);
			hit[file] = true;
		}
		if (getenv("SEEDS"))
			print_message("seed %lu\n", (unsigned long)first);
		host_start(&host);

		/* Only the second copy can tell that the log of a killed daemon has lost its end.
		 */
		bool can_tell = image == &stopped || !hit[2];
		int lost = can_tell ? assert_intact_or_in_a_gap(&killed.records, host.store) : 0;

		store_maintain(host.store, START + END);
		assert_true(!lost || store_trouble(host.store));
		assert_true(store_takes_events(host.store));
		assert_no_outage_is_denied(host.store, lost ? 1 : 8);
		assert_true(host_drains(&host, "bad") ||
			    (hit[2] && admits_lost_policy(&host, POLICY_LOST_KEY "bad")));
		assert_true(!host_drains(&host, "good") || hit[2]);
		costly += lost > 0;
		host_cleanup(&host);
	}
	assert_true(costly > (int)seeds / 3);
}

static off_t find_text(const struct bytes *file, const char *text)
{
	return (const uint8_t *)must(memmem(file->data, file->size, text, strlen(text))) -
	       file->data;
}

static off_t find_event(const struct image *image, const char *type, int64_t at)
{
	CLEANUP(free)
	char *text = must_format("{\"type\":\"%s\",\"time\":\"%s\"", type,
				 timestamp_format(START + at).text);

	return find_text(&image->files[0], text);
}

static void populate_and_stop(struct host *host, struct image *image)
{
	populate(host);
	image->records = stored(host->store, EVERYTHING);
	host_cleanup(host);
	take_files(image, host->folder);
}

static void a_flipped_bit_costs_its_row_and_a_lost_up_invents_no_outage(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };
	CLEANUP(image) struct image image = {};
	int64_t down_at = END - 5 * MINUTE + SECOND;

	populate_and_stop(&host, &image);
	overwrite(*state, "ledger.db", find_event(&image, "link-up", down_at + SECOND) + 26, "3",
		  1);
	host_start(&host);
	assert_contains(store_trouble(host.store), "the ledger was damaged");
	assert_int_equal(assert_intact_or_in_a_gap(&image.records, host.store), 1);
	assert_int_equal(host_count(&host, NULL, "gap"), 1);
	assert_true(host_drains(&host, "bad") && !host_drains(&host, "good"));
	assert_true(
		answers(host.store, "good", down_at + 10 * SECOND, down_at + 20 * SECOND, "no"));

	/* It is repaired once. */
	host_start(&host);
	assert_null(store_trouble(host.store));
}

static void a_flipped_bit_in_the_header_costs_nothing(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };
	CLEANUP(image) struct image image = {};

	populate_and_stop(&host, &image);
	/* The magic, page size, versions, reserve, page count, schema format, our version and id,
	 * and then the schema. */
	for (const int *at = (const int[]){ 3, 16, 18, 19, 20, 31, 47, 60, 63, 68, 100, 4000, 0 };
	     *at; at++) {
		put_files(&image, *state);
		overwrite(*state, "ledger.db", *at, &(uint8_t){ image.files[0].data[*at] ^ 4 }, 1);
		overwrite(*state, "bad.ring", *at % 24,
			  &(uint8_t){ image.files[3].data[*at % 24] ^ 4 }, 1);
		host_start(&host);
		assert_contains(store_trouble(host.store), "the ledger was damaged");
		assert_int_equal(assert_intact_or_in_a_gap(&image.records, host.store), 0);
		assert_int_equal(host_count(&host, NULL, "gap"), 0);
		host_cleanup(&host);
	}
}

static void damage_under_a_running_store_is_found_by_a_query_or_by_the_upkeep(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };
	CLEANUP(image) struct image image = {};
	static const uint8_t zeros[LEDGER_PAGE];

	populate_and_stop(&host, &image);
	for (int way = 0; way < 5; way++) {
		off_t page = find_event(&image, "link-down", episode_at(3) + SECOND) / LEDGER_PAGE;

		put_files(&image, *state);
		host_start(&host);
		store_maintain(host.store, START + END);
		sqlite3_db_release_memory(host.store->db);
		if (way < 2)
			overwrite(*state, "ledger.db", page * LEDGER_PAGE, zeros, LEDGER_PAGE);
		else
			cut_to(*state, files[way == 2 ? 0 : way == 3 ? 1 : 3], 0);
		for (int i = 0; way && i < 5; i++)
			store_maintain(host.store, START + END + i * 10 * SECOND);
		if (way)
			assert_non_null(store_trouble(host.store));

		int lost = assert_intact_or_in_a_gap(&image.records, host.store);

		assert_true(way == 3 ? !lost : way < 2 ? lost > 0 && lost < 20 : lost > 0);
		assert_non_null(store_trouble(host.store));
		assert_no_outage_is_denied(host.store, 1);
		host_flap(&host, END + MINUTE, "bad", SECOND, 10);
		host_start(&host);
		assert_true(host_drains(&host, "bad"));
		assert_true(answers(host.store, "bad", END, END + 2 * MINUTE, "yes"));
		host_cleanup(&host);
	}
}

static void a_drain_outlives_either_file_and_the_loss_of_both_is_admitted(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };
	CLEANUP(image) struct image image = {};

	populate_and_stop(&host, &image);
	for (int lost = 1; lost < 8; lost++) {
		put_files(&image, *state);
		for (size_t file = 0; file <= 2; file += 2) {
			CLEANUP(free) char *path = must_format("%s/%s", host.folder, files[file]);

			if (lost & (file ? 2 : 1))
				assert_int_equal(lost & 4 ? unlink(path) : truncate(path, 0), 0);
		}
		/* What the first start found must last. */
		host_start(&host);
		assert_true(!(lost & 1) || store_trouble(host.store));
		host_start(&host);
		assert_int_equal(host_drains(&host, "bad"), (lost & 3) != 3);
		assert_int_equal(admits_lost_policy(&host, ""), (lost & 3) == 3);
		assert_false(host_drains(&host, "good"));
		(void)assert_intact_or_in_a_gap(&image.records, host.store);
		assert_no_outage_is_denied(host.store, 1);
		host_cleanup(&host);
	}
}

static void a_deleted_directory_is_made_again_with_all_that_it_had(void **state)
{
	CLEANUP(free) char *folder = must_format("%s/state", (const char *)*state);
	CLEANUP(host) struct host host = { .folder = folder };
	CLEANUP(record_list) struct record_list records = {};

	populate(&host);
	remove_files(folder);
	assert_int_equal(rmdir(folder), 0);
	host_flap(&host, END, "bad", SECOND, 10);
	store_maintain(host.store, START + END + 2 * SECOND);
	assert_contains(store_trouble(host.store), "state was deleted, and has been made again");
	host_flap(&host, END + 5 * SECOND, "bad", SECOND, 10);
	records = stored(host.store, EVERYTHING);

	host_start(&host);
	assert_null(store_trouble(host.store));
	assert_int_equal(assert_intact_or_in_a_gap(&records, host.store), 0);
	assert_int_equal(host_count(&host, "bad", "link-down"), EPISODES + 2);
	assert_int_equal(host_count(&host, NULL, "gap"), 0);
	host_cleanup(&host);
	remove_files(folder);
	assert_int_equal(rmdir(folder), 0);
}

static void a_ring_that_is_lost_leaves_lost_frames_unknown(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };
	CLEANUP(image) struct image image = {};
	CLEANUP(free) char *path = must_format("%s/good.ring", host.folder);

	populate_and_stop(&host, &image);
	for (int deleted = 0; deleted <= 1; deleted++) {
		put_files(&image, *state);
		host_start(&host);
		assert_true(answers(host.store, "good", HOUR, 2 * HOUR, "no"));
		host_cleanup(&host);
		assert_int_equal(deleted ? unlink(path) : truncate(path, 0), 0);
		host_start(&host);
		assert_contains(store_trouble(host.store), "good.ring was d");
		assert_true(assert_intact_or_in_a_gap(&image.records, host.store) > 0);
		assert_true(answers(host.store, "good", HOUR, 2 * HOUR, "unknown"));
		host_cleanup(&host);
	}
}

static void a_damaged_block_is_found_unasked_and_reported_for_a_day(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };
	CLEANUP(image) struct image image = {};
	const off_t first_block = 16 * KIB + 2 * SEGMENT_SIZE;

	populate_and_stop(&host, &image);
	overwrite(*state, "good.ring", first_block + BLOCK_HEADER_SIZE, "damage", 6);
	host_start(&host);
	store_maintain(host.store, START + END);
	assert_contains(store_trouble(host.store), "good.ring is damaged");
	assert_int_equal(assert_intact_or_in_a_gap(&image.records, host.store), BLOCK_ROWS);
	store_maintain(host.store, START + END + DAY);
	assert_null(store_trouble(host.store));

	host_start(&host);
	assert_int_equal(assert_intact_or_in_a_gap(&image.records, host.store), BLOCK_ROWS);
	store_maintain(host.store, START + END + 2 * DAY);
	assert_null(store_trouble(host.store));
}

static void an_overflow_of_memory_is_a_gap_and_keeps_the_outage_that_lasts(void **state)
{
	CLEANUP(host) struct host host = { .folder = *state };

	host_start(&host);
	host_find(&host, 0, "bad");
	limit_file_size(0);
	for (int i = 1; i < 3590; i++)
		host_flap(&host, i * SECOND, "bad", 2 * MILLISECOND, 1);
	host_submit(&host, HOUR, "link-down", "bad", "'timing':'edge'");

	bool seen = answers(host.store, "bad", 10 * SECOND, 20 * SECOND, "yes") &&
		    answers(host.store, "bad", 3500 * SECOND, 3510 * SECOND, "unknown") &&
		    answers(host.store, "bad", 2 * HOUR, 3 * HOUR, "yes");

	limit_file_size(RLIM_INFINITY);
	assert_true(seen);
	store_maintain(host.store, START + HOUR);
	assert_null(store_trouble(host.store));
	assert_true(answers(host.store, "bad", 10 * SECOND, 20 * SECOND, "yes"));
	assert_true(answers(host.store, "bad", 3500 * SECOND, 3510 * SECOND, "unknown"));
	assert_true(answers(host.store, "bad", 2 * HOUR, 3 * HOUR, "yes"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(random_damage_leaves_each_record_intact_or_in_a_gap),
		TEST(a_flipped_bit_costs_its_row_and_a_lost_up_invents_no_outage),
		TEST(a_flipped_bit_in_the_header_costs_nothing),
		TEST(damage_under_a_running_store_is_found_by_a_query_or_by_the_upkeep),
		TEST(a_drain_outlives_either_file_and_the_loss_of_both_is_admitted),
		TEST(a_deleted_directory_is_made_again_with_all_that_it_had),
		TEST(a_ring_that_is_lost_leaves_lost_frames_unknown),
		TEST(a_damaged_block_is_found_unasked_and_reported_for_a_day),
		TEST(an_overflow_of_memory_is_a_gap_and_keeps_the_outage_that_lasts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
