// SPDX-License-Identifier: GPL-2.0-or-later
/* In-band telemetry against replies that are written out byte by byte. */
#include "optics/dump.h"
#include "optics/in_band.h"
#include "support.h"

#define INTERVAL (30 * SECOND)

struct pair {
	struct image memory;
	struct in_band in_band;
	struct reading sample;
	uint8_t reply[256], status;
	uint32_t silent_lanes;
	bool bad_check_code, dark;
	int error;
	unsigned asked[2];
	int64_t now;
};

static void put(struct pair *pair, uint8_t page, uint8_t offset, const char *bytes, size_t length)
{
	image_put(&pair->memory, RANGE(page, offset, length), (const uint8_t *)bytes);
}
#define PUT(pair, page, offset, literal) put(pair, page, offset, literal, sizeof(literal) - 1)
#define REPLY(pair, offset, literal) memcpy((pair)->reply + (offset), literal, sizeof(literal) - 1)

static int ask_lane(void *context, bool remote, unsigned lane, struct image *reply)
{
	struct pair *pair = context;
	uint8_t sum = pair->bad_check_code;

	pair->asked[remote]++;
	for (unsigned at = 136; at < 248; at++)
		sum += pair->reply[at];
	pair->reply[134] = 112;
	pair->reply[135] = ~sum;
	image_put(reply, RANGE(0, 37, 1),
		  &(uint8_t){ remote && pair->silent_lanes >> lane & 1 ? 0x40 : pair->status });
	image_put(reply, RANGE(0x9f, 134, 122), pair->reply + 134);
	return pair->error;
}

/* Returns the far reading of one interval, if there is one. */
static json_t *sweep(struct pair *pair)
{
	struct bus bus = { .ask_lane = ask_lane, .context = pair };

	pair->sample = (struct reading){};
	reading_raise(&pair->sample, FLAG_RX_LOS, pair->dark ? 0x0f : 0);
	for (int64_t until = pair->now + INTERVAL; pair->now < until; pair->now += SECOND)
		in_band_run(&pair->in_band, &bus, &pair->memory, pair->now, INTERVAL,
			    &pair->sample);

	struct in_band_news news = in_band_take(&pair->in_band);
	json_t *far = TAKE(news.far);

	in_band_news_clear(&news);
	return far;
}

static void assert_sweep_has(struct pair *pair, const char *const *parts)
{
	CLEANUP(json_decref) json_t *far = sweep(pair);
	CLEANUP(free) char *text = json_dumps(far, JSON_LINE);

	assert_non_null(text);
	for (; *parts; parts++)
		assert_contains(text, *parts);
}
#define ASSERT_SWEEP_HAS(pair, ...)                                                                \
	assert_sweep_has(pair, (const char *const[]){ __VA_ARGS__, NULL })

/* A DR4 with CDB, whose partner sends 1.5 mW. */
static int setup(void **state)
{
	static const uint8_t zeros[HALF_PAGE];
	struct pair *pair = *state = must_calloc(1, sizeof(*pair));

	image_put(&pair->memory, RANGE(0, 0, 128), zeros);
	image_put(&pair->memory, RANGE(0, 128, 128), zeros);
	image_put(&pair->memory, RANGE(1, 128, 128), zeros);
	PUT(pair, 0, 0, "\x18\x50\x00\x07");
	PUT(pair, 0, 36, "\x21");
	PUT(pair, 0, 85, "\x02\x11\x1c\x84\x01\xff");
	PUT(pair, 0, 129, "Credo           ");
	PUT(pair, 1, 163, "\x60");
	REPLY(pair, 136,
	      "\x01\x00\x7f\x05"
	      "FAR1            "
	      "\x01\x02");
	REPLY(pair, 165,
	      "\x01\x15\x80\x2d\x00\x00\x0a\x00\x0b\x00\x0c\xfb\x00\x80\xe8\x27\x10\x27\x10");
	REPLY(pair, 190, "\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x07");
	REPLY(pair, 222, "\x00\x00\x00\x03\x00\x02");
	REPLY(pair, 240, "\x00\x01\x00\x00\x3a\x98\x3a\x98");
	pair->status = 0x01;
	pair->now = SECOND;
	return 0;
}

static int teardown(void **state)
{
	struct pair *pair = *state;

	in_band_clear(&pair->in_band);
	image_clear(&pair->memory);
	free(pair);
	return 0;
}

static void every_field_is_where_the_format_puts_it(void **state)
{
	struct pair *pair = *state;

	ASSERT_SWEEP_HAS(pair, "\"module\":{\"serial\":\"FAR1\"}", "\"temperature_c\":-5,",
			 "\"voltage_v\":3.3,", "\"tx_power_mw\":[1.5,1.5,1.5,1.5]",
			 "\"rx_power_mw\":[1,1,1,1]", "\"media_snr_db\":[21.5,",
			 "\"mpi\":[1,2,3,4]", "\"link_downs\":258,", "\"score_raw\":5,",
			 "\"eye_heights_raw\":[10,11,12]",
			 "\"fec_bins\":[4294967296,7,0,0,0,0,0,3,2,0,0,0,0,0,0,1]");
	assert_int_equal(pair->sample.flags[FLAG_MPI], 0x0f);
	assert_int_equal(pair->asked[true], 4);
	assert_int_equal(pair->asked[false], 4);
}

static void what_is_not_measured_or_not_answered_is_unknown(void **state)
{
	struct pair *pair = *state;

	REPLY(pair, 138, "\x00");
	pair->silent_lanes = 0x09;
	ASSERT_SWEEP_HAS(pair, "\"tx_power_mw\":[null,1.5,1.5,null],\"rx_power_mw\":[null,1,1,null]"
			       "},\"flags\":{}");
	assert_false(pair->sample.flag_read[FLAG_MPI]);

	pair->bad_check_code = true;
	assert_null(sweep(pair));
	pair->bad_check_code = false;
	pair->dark = true;
	assert_null(sweep(pair));
	assert_int_equal(pair->asked[true], 8);
}

static void an_old_dip_does_not_pass_for_the_present_power(void **state)
{
	struct pair *pair = *state;

	json_decref(sweep(pair));
	REPLY(pair, 244, "\x07\xd0");
	ASSERT_SWEEP_HAS(pair, "\"tx_power_mw\":[0.2,0.2,0.2,0.2]");
	ASSERT_SWEEP_HAS(pair, "\"voltage_v\":3.3,\"rx_power_mw\"", "\"tx_power_min_mw\":0.2,");
}

static void nobody_else_is_sent_the_command(void **state)
{
	struct pair *pair = *state;

	PUT(pair, 0, 129, "Credos");
	assert_null(sweep(pair));
	PUT(pair, 0, 129, "Other ");
	assert_null(sweep(pair));
	PUT(pair, 0, 129, "CREDO ");
	PUT(pair, 0, 36, "\x00");
	assert_null(sweep(pair));
	PUT(pair, 0, 36, "\x21");
	PUT(pair, 0, 3, "\x03");
	assert_null(sweep(pair));
	PUT(pair, 0, 3, "\x07");
	/* To OCP's version 2, and perhaps to later ones, the command means something else. */
	PUT(pair, 1, 191, "\x02");
	assert_null(sweep(pair));
	PUT(pair, 1, 191, "\x03");
	assert_null(sweep(pair));
	assert_int_equal(pair->asked[true] + pair->asked[false], 0);
	PUT(pair, 1, 191, "\x01");
	ASSERT_SWEEP_HAS(pair, "FAR1");
}

static void a_module_that_hangs_or_refuses_is_left_alone(void **state)
{
	struct pair *pair = *state;

	pair->error = -ETIMEDOUT;
	assert_null(sweep(pair));
	assert_null(sweep(pair));
	assert_int_equal(pair->asked[true], 1);
	pair->error = 0;
	pair->status = 0x41;
	for (int i = 0; i < 10; i++)
		assert_null(sweep(pair));
	assert_int_equal(pair->asked[true] + pair->asked[false], 2);
}

static void any_reply_makes_valid_json(void **state)
{
	struct pair *pair = *state;
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		for (unsigned at = 136; at < 256; at++)
			pair->reply[at] = random_below(&seed, 256);
		ASSERT_SWEEP_HAS(pair, "\"lane\":4");
	}
}

static void a_reading_may_be_json(void **state)
{
	static const char *const cases[][2] = {
		{ "\xef\xbb\xbf{\"metrics\": {\"tx_power_mw\": [1]}}\r\n", NULL },
		{ "{\"metrics\": {\"tx_power_mw\": \"1\"}}", "array of numbers" },
		{ "{\"tx_power_mw\": [1]}", "no \"metrics\"" },
		{ "Permission denied\n", "no rows" },
		{ "", "empty" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(json_decref) json_t *decoded = NULL;
		struct error error = {};
		int r = dump_decode(cases[i][0], strlen(cases[i][0]), &decoded, &error);

		assert_int_equal(r < 0, cases[i][1] != NULL);
		if (cases[i][1])
			assert_contains(error.message, cases[i][1]);
		else
			assert_non_null(json_object_get(decoded, "metrics"));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_field_is_where_the_format_puts_it),
		TEST(what_is_not_measured_or_not_answered_is_unknown),
		TEST(an_old_dip_does_not_pass_for_the_present_power),
		TEST(nobody_else_is_sent_the_command),
		TEST(a_module_that_hangs_or_refuses_is_left_alone),
		TEST(any_reply_makes_valid_json),
		cmocka_unit_test(a_reading_may_be_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
