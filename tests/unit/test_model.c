// SPDX-License-Identifier: GPL-2.0-or-later
#include <time.h>

#include "base/map.h"
#include "base/timestamp.h"
#include "support.h"

static void typed_times(void **state)
{
	/* It is 11:00 in this zone, whose clocks go forward at the end of the month. */
	static const char *const cases[][2] = {
		{ "now", "2026-03-01T10:00:00" },
		{ "-2h", "2026-03-01T08:00:00" },
		{ "1h 30min ago", "2026-03-01T08:30:00" },
		{ "02:10", "2026-03-01T01:10:00" },
		{ "23:40", "2026-02-28T22:40:00" },
		{ "yesterday", "2026-02-27T23:00:00" },
		{ "Yesterday 2:10:05", "2026-02-28T01:10:05" },
		{ "2026-07-01", "2026-06-30T22:00:00" },
		{ "2026-03-01 02:10", "2026-03-01T01:10:00" },
		{ "2026-03-01T02:10:00-0530", "2026-03-01T07:40:00" },
		{ "2026-03-01 02:10 UTC", "2026-03-01T02:10:00" },
		{ "@1772359200", "2026-03-01T10:00:00" },
	};
	static const char *const bad[] = { "",	 "2026-02-30", "25:00",	   "01/02/2026",
					   "-2", "02:10 pm",   "-200000d", "@x" };
	int64_t time;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(timestamp_parse_typed(cases[i][0], START, &time), 0);
		assert_contains(timestamp_format(time).text, cases[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_true(timestamp_parse_typed(bad[i], START, &time) < 0);
	assert_int_equal(timestamp_parse("2026-03-01T10:00:00", &time), -EINVAL);
	assert_int_equal(timestamp_parse("2026-03-01T11:00:00.123456789+01:00", &time), 0);
	assert_int_equal(time, START + 123456);
}

static void only_printable_text_passes(void **state)
{
	char out[64], tiny[4];

	TEXT_COPY(out, "é\033[2J\xc2\x9b\xff\xe2\x80\xae\xc0\x80");
	assert_string_equal(out, "é\\x1b[2J\\xc2\\x9b\\xff\\xe2\\x80\\xae\\xc0\\x80");
	TEXT_COPY(tiny, "éé");
	assert_string_equal(tiny, "é");
}

static void a_record_keeps_what_it_does_not_know(void **state)
{
	CLEANUP(record_free)
	struct record *future =
		record_of("{'type':'weather','time':'2026-03-01T10:00:00Z','sky':[1]}");
	CLEANUP(record_free)
	struct record *sample =
		record_of("{'type':'sample','time':'2026-03-01T10:00:00Z','port':'a','metrics':{'"
			  "new':1,'rx_power_mw':[1.21,null]},'flags':{'rx_los':[]}}");
	CLEANUP(json_decref) json_t *again = record_to_json(future);
	const struct reading *reading = sample->parts[PART_LOCAL];

	assert_string_equal(json_get_text(again, "type"), "weather");
	assert_non_null(json_object_get(again, "sky"));
	assert_int_equal(reading->length[METRIC_RX_POWER], 2);
	assert_true(isnan(reading_get(reading, METRIC_RX_POWER, 1)));
	assert_true(reading->flag_read[FLAG_RX_LOS] && !reading->flag_read[FLAG_RX_LOL]);
}

static void counters_reset_and_wrap(void **state)
{
	assert_int_equal(counter_growth(40, 0, 32) + counter_growth(0, 1, 32), 1);
	assert_int_equal(counter_growth(UINT32_MAX - 1, 3, 32), 5);
	assert_int_equal(counter_growth(UINT32_MAX - 1, 3, 64), 3);
}

static void a_map_keeps_its_order_through_removals(void **state)
{
	struct map map = {};
	char order[16] = "";

	for (const char *key = "dcbae"; *key; key++)
		map_obtain(&map, (char[]){ *key, 0 })->value = must_format("%c", *key);
	for (const char *key = "dbex"; *key; key++)
		free(map_remove(&map, (char[]){ *key, 0 }));
	map_obtain(&map, "d")->value = must_format("D");
	assert_string_equal(map_obtain(&map, "c")->value, "c");
	assert_null(map_get(&map, "b"));
	MAP_EACH(entry, map)
		TEXT_APPEND(order, "%s", (char *)entry->value);
	assert_string_equal(order, "caD");
	assert_int_equal(map.count, 3);
	map_clear(&map, free);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(typed_times),
		cmocka_unit_test(only_printable_text_passes),
		cmocka_unit_test(a_record_keeps_what_it_does_not_know),
		cmocka_unit_test(counters_reset_and_wrap),
		cmocka_unit_test(a_map_keeps_its_order_through_removals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
