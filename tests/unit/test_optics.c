// SPDX-License-Identifier: GPL-2.0-or-later
/* The reader against a module that is only an image, with the faults that were met in the field. */
#include "optics/dump.h"
#include "optics/reader.h"
#include "optics/vdm.h"
#include "support.h"

struct cage {
	struct image memory;
	struct reader reader;
	struct reading reading;
	int error, refused_page;
	bool answers_page_zero;
	unsigned reads[256], attempts, operations[OPERATION_COUNT];
	int64_t now;
};

static void poke(struct cage *cage, uint8_t page, uint8_t offset, const char *bytes, size_t length)
{
	static const uint8_t zeros[HALF_PAGE];

	if (!image_half(&cage->memory, RANGE(page, offset, 1)))
		image_put(&cage->memory, RANGE(page, offset & HALF_PAGE, HALF_PAGE), zeros);
	image_put(&cage->memory, RANGE(page, offset, length), (const uint8_t *)bytes);
}
#define POKE(cage, page, offset, literal) poke(cage, page, offset, literal, sizeof(literal) - 1)

static size_t cage_read(void *context, struct transfer *transfer, size_t count)
{
	struct cage *cage = context;
	struct range range = transfer->range;

	cage->attempts++;
	cage->reads[range.page] += range.offset >= HALF_PAGE;
	if (cage->answers_page_zero)
		range.page = 0;

	const uint8_t *bytes = image_get(&cage->memory, range);

	transfer->error = cage->error ?: !bytes || range.page == cage->refused_page ? -EINVAL : 0;
	if (bytes && !transfer->error)
		memcpy(transfer->data, bytes, range.length);
	return 1;
}

static int cage_operate(void *context, enum operation operation, struct image *reply)
{
	struct cage *cage = context;

	cage->operations[operation]++;
	if (operation == OPERATION_SNR_SELECT)
		POKE(cage, 0x14, 128, "\x06");
	return operation == OPERATION_VDM_FREEZE ? -ETIMEDOUT : 0;
}

static void poll_for(struct cage *cage, int seconds, bool link_up)
{
	struct bus bus = { .read = cage_read, .operate = cage_operate, .context = cage };

	for (; seconds; seconds--, cage->now += SECOND) {
		cage->reading = (struct reading){};
		if (reader_is_due(&cage->reader, cage->now))
			(void)reader_poll(&cage->reader, &bus, cage->now, link_up, &cage->reading);
	}
}

static void assert_warns(const struct cage *cage, const char *words)
{
	CLEANUP(json_decref) json_t *warnings = json_array();

	json_decref(reader_describe(&cage->reader, warnings));

	CLEANUP(free) char *text = json_dumps(warnings, 0);

	assert_contains(text, words);
}

/* A 400G-DR4 with eight host lanes, 40 C, and 1 mW on its first lane. */
static int setup(void **state)
{
	struct cage *cage = *state = must_calloc(1, sizeof(*cage));

	cage->refused_page = -1;
	POKE(cage, 0, 0, "\x18\x50\x00\x07");
	POKE(cage, 0, 14, "\x28\x00\x80\xe8");
	POKE(cage, 0, 85, "\x02\x11\x1c\x84\x01\xff");
	POKE(cage, 0, 128,
	     "\x18"
	     "EXAMPLE         \0\0\0PART            A SERIAL1         ");
	POKE(cage, 1, 157, "\x0f\x06\x03\x07");
	POKE(cage, 2, 128, "\x4b\x00\xfb\x00\x46\x00\x00\x00");
	POKE(cage, 0x10, 145, "\x10");
	POKE(cage, 0x11, 128, "\x44\x44\x44\x44");
	POKE(cage, 0x11, 186, "\x27\x10");
	POKE(cage, 0x11, 206, "\x10\x10\x10\x10\x10\x10\x10\x10");
	return 0;
}

static int teardown(void **state)
{
	struct cage *cage = *state;

	reader_clear(&cage->reader);
	image_clear(&cage->memory);
	free(cage);
	return 0;
}

static void field_cases_1_and_6_failed_reads_with_the_link_up_are_no_removal(void **state)
{
	struct cage *cage = *state;

	poll_for(cage, 1, true);
	cage->error = -EIO;
	poll_for(cage, 1, true);

	uint64_t fingerprint = reader_fingerprint(&cage->reader);

	for (int second = 0; second < 15; second++) {
		poll_for(cage, 1, true);
		assert_int_equal(cage->reader.state, READER_SILENT);
		assert_true(reading_is_empty(&cage->reading) &&
			    reader_fingerprint(&cage->reader) == fingerprint);
	}
	cage->error = 0;
	poll_for(cage, 9, true);
	assert_true(reading_get(&cage->reading, METRIC_RX_POWER, 0) == 1);
	assert_int_equal(cage->reads[0x01], 1);
}

static void field_case_2_a_driver_answers_with_page_00h(void **state)
{
	struct cage *cage = *state;

	cage->answers_page_zero = true;
	poll_for(cage, 2, true);
	assert_true(reading_get(&cage->reading, METRIC_TEMPERATURE, 0) == 40);
	assert_false(cage->reading.length[METRIC_RX_POWER] ||
		     cage->reading.flag_read[FLAG_RX_LOS] ||
		     cage->reading.flag_read[FLAG_TX_DISABLED]);
	assert_warns(cage, "page 11h (lane monitors and flags) is only page 00h again");
}

static void field_case_3_a_refused_page_leaves_the_rest(void **state)
{
	struct cage *cage = *state;

	cage->refused_page = 0x02;
	poll_for(cage, 100, true);
	assert_int_equal(cage->reading.length[METRIC_RX_POWER], 4);
	assert_warns(cage, "the driver refused page 02h");
	assert_int_equal(cage->reads[0x02], 3);
}

static void field_case_4_a_passive_cable_is_asked_for_no_page(void **state)
{
	struct cage *cage = *state;

	POKE(cage, 0, 2, "\x80");
	poll_for(cage, 5, true);
	assert_true(cage->reader.state == READER_OK && reading_is_empty(&cage->reading));
	for (int page = 1; page < 256; page++)
		assert_int_equal(cage->reads[page], 0);
}

static void field_case_5_static_pages_once_and_empty_cages_seldom(void **state)
{
	struct cage *cage = *state;

	poll_for(cage, 300, true);
	assert_true(cage->reads[0x01] == 1 && cage->reads[0x02] == 1 && cage->reads[0x10] == 1);

	for (int refuses = 0; refuses < 2; refuses++) {
		cage->attempts = 0;
		cage->error = refuses ? -EOPNOTSUPP : -EIO;
		poll_for(cage, 3600, false);
		assert_int_equal(cage->reader.state, refuses ? READER_UNSUPPORTED : READER_EMPTY);
		assert_in_range(cage->attempts, 1, 16);
	}
}

/* Whether the cage was empty from the start, or has been emptied for a repair. */
static void an_empty_cage_of_bnxt_is_read_as_soon_as_its_link_is_up(void **state)
{
	struct cage *cage = *state;

	for (int repairs = 0; repairs < 2; repairs++) {
		cage->error = -EINVAL;
		poll_for(cage, 1800, false);
		assert_int_equal(cage->reader.state, READER_EMPTY);
		cage->error = 0;
		reader_wake(&cage->reader);
		poll_for(cage, 1, true);
		assert_true(reading_has_optic(&cage->reading));
	}
}

static void a_driver_that_refuses_the_optic_of_a_working_link_is_seldom_asked(void **state)
{
	struct cage *cage = *state;

	cage->error = -EINVAL;
	for (int flaps = 0; flaps < 100; flaps++) {
		reader_wake(&cage->reader);
		poll_for(cage, 5, true);
		poll_for(cage, 5, false);
	}
	assert_int_equal(cage->reader.state, READER_UNSUPPORTED);
	assert_in_range(cage->attempts, 1, 6);
}

static void a_new_application_or_module_is_read_anew(void **state)
{
	struct cage *cage = *state;

	poll_for(cage, 2, true);
	POKE(cage, 0x11, 206, "\x11");
	poll_for(cage, 2, true);
	assert_true(cage->reads[0x01] == 1 && cage->reads[0x02] == 2);
	POKE(cage, 0, 166, "OTHER");
	reader_wake(&cage->reader);
	poll_for(cage, 1, true);
	assert_int_equal(cage->reads[0x01], 2);
}

static void field_case_7_no_freeze_without_statistics_nor_again_after_a_timeout(void **state)
{
	struct cage *cage = *state;

	POKE(cage, 1, 142, "\x40");
	POKE(cage, 0x2f, 129, "\x27\x10");
	POKE(cage, 0x20, 128, "\x00\x0f");
	POKE(cage, 0x24, 128, "\x90\xf0");
	poll_for(cage, 30, true);
	assert_true(reading_get(&cage->reading, METRIC_MEDIA_BER, 0) == 2.4e-4);
	assert_int_equal(cage->operations[OPERATION_VDM_FREEZE], 0);

	POKE(cage, 0x20, 130, "\x00\x0b");
	reader_clear(&cage->reader);
	poll_for(cage, 60, true);
	assert_int_equal(cage->operations[OPERATION_VDM_FREEZE], 1);
	assert_true(cage->reading.length[METRIC_MEDIA_BER] &&
		    !cage->reading.length[METRIC_MEDIA_BER_MAX]);
	assert_warns(cage, "the VDM freeze failed");
}

static void field_case_8_page_14h_lags_its_selector(void **state)
{
	struct cage *cage = *state;

	POKE(cage, 1, 142, "\x20");
	POKE(cage, 0x13, 130, "\x30");
	POKE(cage, 0x14, 240, "\x90\xf0"); /* what another selector left */
	poll_for(cage, 1, true);
	assert_true(cage->operations[OPERATION_SNR_SELECT] == 1 &&
		    !cage->reading.length[METRIC_MEDIA_SNR]);
	POKE(cage, 0x14, 240, "\0\0");
	poll_for(cage, 1, true);
	assert_int_equal(cage->reading.length[METRIC_MEDIA_SNR], 0);
	POKE(cage, 0x14, 240, "\x80\x15");
	poll_for(cage, 1, true);
	assert_true(reading_get(&cage->reading, METRIC_MEDIA_SNR, 0) == 21.5);
}

static void decimal_floats(void **state)
{
	assert_true(f16_value(0x9818) == 2.4e-4 && f16_value(0x4ddc) == 1.5e-12 &&
		    f16_value(0xffff) == 2.047e10 && f16_value(1) == 1e-24);
}

static void external_calibration(void **state)
{
	/* Rx power is 2^-20 x^2 + 0.5 x + 10; bias is 1.5 x - 100; temperature is x - 256. */
	static const uint8_t constants[36] = { [8] = 0x35, 0x80,	[12] = 0x3f, [16] = 0x41,
					       0x20,	   [20] = 0x01, 0x80,	     0xff,
					       0x9c,	   [28] = 0x01, 0x00,	     0xff,
					       0x00 };
	static const uint8_t monitors[10] = { 0x1a, 0x00, 0, 0, 0x0f, 0xa0, 0, 0, 0x10, 0x00 };
	CLEANUP(image) struct image image = {};
	struct reading reading = {};

	image_put(&image, RANGE(0, 0, 1), &(uint8_t){ 0x03 });
	image_put(&image, RANGE(0, 92, 1), &(uint8_t){ 0x50 });
	image_put(&image, A2H(56, 36), constants);
	image_put(&image, A2H(96, 10), monitors);
	optic_measure(&image, &reading);
	assert_true(reading_get(&reading, METRIC_RX_POWER, 0) == 0.2074);
	assert_true(reading_get(&reading, METRIC_TX_BIAS, 0) == 11.8);
	assert_true(reading_get(&reading, METRIC_TEMPERATURE, 0) == 25);
}

/* Whatever the bytes are, decoding is sound, and a written dump reads back the same. */
static void random_memory(void **state)
{
	static const uint8_t identifiers[] = { 0x03, 0x11, 0x18, 0x19 };
	uint64_t seed = 1;

	for (int round = 0; round < 60; round++) {
		CLEANUP(image) struct image image = {};
		CLEANUP(image) struct image again = {};
		CLEANUP(json_decref) json_t *warnings = json_array();
		CLEANUP(free) char *text = NULL;
		struct reading reading = {};
		struct error error;
		size_t size;

		for (unsigned half = 0; half < 100; half++) {
			uint8_t data[HALF_PAGE];

			for (size_t at = 0; at < HALF_PAGE; at++)
				data[at] = random_below(&seed, round % 3 ? 256 : 40);
			image_put(&image,
				  half == 0    ? RANGE(0, 0, 128)
				  : half == 99 ? A2H(0, 128)
					       : BANKED(half / 50, half % 50 ? half % 50 - 1 : 0x11,
							128, 100 + half % 29 / 4 * 4),
				  data);
		}
		image_put(&image, RANGE(0, 0, 1), &identifiers[round % 4]);

		CLEANUP(json_decref) json_t *module = optic_describe(&image, warnings);
		FILE *out = must(open_memstream(&text, &size));

		optic_describe_live(&image, module);
		optic_measure(&image, &reading);
		assert_true(json_dumpb(module, NULL, 0, JSON_LINE) > 0);

		dump_write(&image, out);
		fclose(out);
		(void)dump_parse((uint8_t *)text, size, &again, &error);

		CLEANUP(json_decref) json_t *before = image_to_json(&image);
		CLEANUP(json_decref) json_t *after = image_to_json(&again);

		assert_int_equal(json_array_size(before), json_array_size(after));
		for (size_t i = 0; i < json_array_size(before); i++)
			assert_string_equal(json_get_text(json_array_get(before, i), "data"),
					    json_get_text(json_array_get(after, i), "data"));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(field_cases_1_and_6_failed_reads_with_the_link_up_are_no_removal),
		TEST(field_case_2_a_driver_answers_with_page_00h),
		TEST(field_case_3_a_refused_page_leaves_the_rest),
		TEST(field_case_4_a_passive_cable_is_asked_for_no_page),
		TEST(field_case_5_static_pages_once_and_empty_cages_seldom),
		TEST(an_empty_cage_of_bnxt_is_read_as_soon_as_its_link_is_up),
		TEST(a_driver_that_refuses_the_optic_of_a_working_link_is_seldom_asked),
		TEST(a_new_application_or_module_is_read_anew),
		TEST(field_case_7_no_freeze_without_statistics_nor_again_after_a_timeout),
		TEST(field_case_8_page_14h_lags_its_selector),
		cmocka_unit_test(decimal_floats),
		cmocka_unit_test(external_calibration),
		cmocka_unit_test(random_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
