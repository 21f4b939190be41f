// SPDX-License-Identifier: GPL-2.0-or-later
/* Odds that follow the field's figures and the medium, and the steps that follow from them. */
#include "bench.h"

#define DARK (-60)
#define MODULE(more)                                                                               \
	"'link':'up','speed_mbps':400000,'fec':'rs544','module':{'serial':'A','media_lane_count':" \
	"4,'host_lane_count':4" more "}"
#define FR4 MODULE(",'applications':[{'host':'400GAUI-4','media':'400G-FR4','media_lane_count':4}]")

static const struct incident_record *incident(const struct bench *bench)
{
	return &last(bench, RECORD_INCIDENT)->incident;
}

static double odds_of(const struct bench *bench, const char *side)
{
	return fmax(json_get_number(incident(bench)->odds, side), 0);
}

/* What the interface promises of every record. */
static void check_records(const struct bench *bench)
{
	ARRAY_EACH(each, bench->all) {
		const struct incident_record *record = &(*each)->incident;
		double sum = 0, candidates = 0, chances = 0, least = 1, most = 0;
		const char *side;
		json_t *odds;

		if ((*each)->type != RECORD_INCIDENT)
			continue;
		json_object_foreach(record->odds, side, odds) {
			sum += json_number_value(odds);
			most = fmax(most, json_number_value(odds));
		}
		JSON_EACH(name, record->candidates) {
			assert_true(json_get_number(record->odds, json_string_value(name)) <=
				    least);
			least = json_get_number(record->odds, json_string_value(name));
			candidates += least;
		}
		JSON_EACH(step, record->steps)
			chances += json_get_number(step, "chance");
		assert_true(fabs(sum - 1) < 1e-9 && candidates > 0.899 &&
			    candidates - least < 0.899 && chances < 1.001);
		assert_int_equal(record->confidence, most >= 0.9   ? CONFIDENCE_HIGH
						     : most >= 0.6 ? CONFIDENCE_MEDIUM
								   : CONFIDENCE_LOW);
		assert_int_equal(record->side == SIDE_UNKNOWN, most < 0.6);
	}
}

/* A healthy quarter of an hour, and then the optic reads `light`, with or without a flap. */
static struct bench *go_bad(void **state, const char *port, struct light light, bool flaps)
{
	check_records(*state);
	assert_int_equal(teardown(state) | setup(state), 0);

	struct bench *bench = *state;
	struct light snapshot = light;

	feed(bench, 0, "port", port);
	shine(bench, 0, 900, LIGHT(.far = light.far));
	snapshot.far = false;
	if (flaps) {
		feed(bench, 890, "link-down", "");
		read_light(bench, 890.01, "snapshot", snapshot);
		feed(bench, 892, "link-up", "");
		light.flags = NULL;
	}
	shine(bench, 900, 120, light);
	check_records(bench);
	return bench;
}

static void light_that_is_lost_between_the_monitors_may_be_either_optic_or_the_fiber(void **state)
{
	static const struct light rows[] = { { .lane_rx = DARK, .far = true },
					     { .lane_rx = -1.8, .far = true },
					     { .lane_rx = -13, .far = true },
					     { .lane_snr = -6, .far = true },
					     { .flags = "'rx_lol':[4]", .far = true } };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		struct bench *bench = go_bad(state, OPTIC_UP, rows[i / 2], i % 2);

		assert_true(incident(bench)->confidence < CONFIDENCE_HIGH);
		assert_true(odds_of(bench, "far-end") >= 0.3 && odds_of(bench, "optic") >= 0.1 &&
			    odds_of(bench, "fiber") >= 0.1);
		assert_true(incident(bench)->lanes.value == lane_bit(3));
		assert_said(bench, INCIDENT, "steps", "[{\"do\":\"clean\"");
		assert_null(strstr(incident(bench)->advice, "zfctl far-end"));
	}
}

static void the_same_fault_seen_from_the_sending_end_has_the_odds_the_other_way_round(void **state)
{
	struct bench *bench = go_bad(state, OPTIC_UP, LIGHT(.lane_far_rx = -7, .far = true), false);

	assert_said(bench, INCIDENT, "candidates", "[\"optic\",\"fiber\",\"far-end\"]");
}

static void a_lane_that_is_weak_both_ways_may_still_be_an_optics(void **state)
{
	struct bench *bench = go_bad(state, OPTIC_UP,
				     LIGHT(.lane_rx = -7, .lane_far_rx = -7, .far = true), false);

	assert_true(incident(bench)->side == SIDE_FIBER &&
		    incident(bench)->confidence == CONFIDENCE_MEDIUM);
}

static void a_remote_fault_with_a_clean_receiver_points_outward(void **state)
{
	struct bench *bench = go_bad(state, OPTIC_UP, LIGHT(), true);

	flap(bench, 2000, 1);
	feed(bench, 2000.1, "snapshot",
	     "'reason':'link training failed (remote "
	     "fault)','metrics':{'rx_power_mw':[1,1,1,1],'media_snr_db':[23,23,23,23]},'flags':{'"
	     "rx_los':[]}");
	assert_said(bench, INCIDENT, "causes", "[\"transmitter\",\"far-receiver\"");
	assert_said(bench, INCIDENT, "candidates", "[\"optic\",\"far-end\",\"fiber\"]");
}

static void flags_that_any_retrain_latches_leave_the_cause_unknown(void **state)
{
	static const char *const flags[] = { NULL, "'rx_lol':[1,2,3,4],'tx_lol':[1,2,3,4]",
					     "'tx_los':[1,2,3,4],'tx_lol':[1,2,3,4]",
					     "'rx_los':[1,2,3,4],'rx_lol':[1,2,3,4]" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct bench *bench = go_bad(state, OPTIC_UP, LIGHT(.flags = flags[i]), true);

		assert_string_equal(incident(bench)->summary, "cause unknown");
		assert_true(incident(bench)->side == SIDE_UNKNOWN &&
			    !json_array_size(incident(bench)->causes) &&
			    !incident(bench)->lanes.value);
	}
}

static void two_faults_are_both_named(void **state)
{
	struct bench *bench = go_bad(state, OPTIC_UP, LIGHT(.rx = -5, .lane_tx = -8), false);

	assert_contains(incident(bench)->summary, "optic: sudden laser damage, lane 4; and fiber");
	assert_contains(incident(bench)->summary, "lanes 1-4");
}

static void loss_on_all_lanes_is_not_blamed_on_one(void **state)
{
	struct bench *bench = go_bad(state, OPTIC_UP, LIGHT(.rx = -1, .lane_rx = -2), false);

	shine(bench, 1020, 120, LIGHT(.rx = -5, .lane_rx = -2));
	assert_said(bench, INCIDENT, "lanes", "[1,2,3,4]");
}

static void a_dim_lane_that_flaps_is_still_a_dim_lane(void **state)
{
	struct bench *bench = go_bad(state, OPTIC_UP, LIGHT(.lane_rx = -5), false);

	feed(bench, 1020, "link-down", "");
	read_light(bench, 1020.01, "snapshot", LIGHT(.lane_rx = DARK, .flags = "'rx_los':[4]"));
	assert_said(bench, INCIDENT, "symptom", "rx-low");
}

static void one_fiber_cannot_lose_a_single_wavelength(void **state)
{
	assert_true(odds_of(go_bad(state, FR4, LIGHT(.lane_rx = -5, .far = true), false), "fiber") <
		    0.05);
	assert_said(*state, INCIDENT, "medium", "wdm");
	assert_true(odds_of(go_bad(state, FR4, LIGHT(.rx = -5, .far = true), false), "fiber") >
		    0.8);
	assert_said(*state, INCIDENT, "cause", "dirty-connector");
}

static struct bench *lose_blocks(void **state, const char *port)
{
	assert_int_equal(teardown(state) | setup(state), 0);
	feed(*state, 0, "port", port);
	for (int at = 0; at < 300; at += 30)
		feed_format(*state, "eth0", at, "sample",
			    "'metrics':{'fec_uncorrectable_blocks':%d}", at);
	check_records(*state);
	return *state;
}

static void a_cable_is_one_part_with_nothing_to_clean(void **state)
{
	static const char *const ports[] = { MODULE(",'kind':'passive-copper'"),
					     MODULE(",'kind':'aec'"), MODULE(",'kind':'aoc'") };

	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		struct bench *bench = lose_blocks(state, ports[i]);
		CLEANUP(json_decref) json_t *all = record_to_json(last(bench, RECORD_INCIDENT));

		json_object_del(all, "default_odds");

		CLEANUP(free) char *text = json_dumps(all, 0);

		assert_int_equal(incident(bench)->side, SIDE_CABLE);
		assert_contains(text, "replace-cable");
		assert_false(strstr(text, "clean") || (i < 2 && strstr(text, "fiber")) ||
			     strstr(text, "optic") || strstr(text, "reflections"));
	}
	assert_int_equal(incident(go_bad(state, ports[2], LIGHT(.lane_rx = -5), false))->side,
			 SIDE_CABLE);
}

static void a_linear_optic_leaves_more_to_the_boards(void **state)
{
	double retimed = odds_of(lose_blocks(state, MODULE(",'kind':'optic'")), "host");

	assert_true(odds_of(lose_blocks(state, MODULE(",'kind':'lpo'")), "host") > 1.8 * retimed);
}

static void a_monitor_that_never_showed_light_shows_no_cut(void **state)
{
	struct bench *bench = *state;
	const char *zeros =
		"'metrics':{'temperature_c':40,'rx_power_mw':[0,0,0,0],'tx_power_mw':[0,0,0,0]}";

	feed(bench, 0, "port", MODULE(",'kind':'aoc'"));
	feed(bench, 1, "sample", zeros);
	feed(bench, 10, "link-down", "");
	feed(bench, 10.01, "snapshot", zeros);
	assert_string_equal(incident(bench)->summary, "cause unknown");
}

static void a_far_dump_is_asked_for_only_while_it_can_tell_something(void **state)
{
	struct bench *bench = go_bad(state, OPTIC_UP, LIGHT(.lane_rx = -5), false);

	assert_contains(incident(bench)->advice, "zfctl far-end eth0 FILE");
	feed(bench, 1030, "far-end",
	     "'far':{'source':'pasted','metrics':{'temperature_c':40,'tx_power_mw':[1.4,1.4,1.4,1."
	     "4]}}");
	assert_null(strstr(incident(bench)->advice, "zfctl far-end"));

	feed_on(bench, "eth1", 2000, "port", OPTIC_UP);
	flap_on(bench, "eth1", 2010, 1, "'rx_los':[2]");
	assert_null(strstr(incident(bench)->advice, "zfctl far-end"));
}

static void a_rule_can_go_by_the_cable(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[rule:cables]\nwhen = side = cable\naction = drain");
	feed(bench, 0, "port", MODULE(",'kind':'aoc'"));
	shine(bench, shine(bench, 0, 900, LIGHT()), 120, LIGHT(.lane_rx = -5));
	assert_status(bench, "eth0", "(rule cables)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(light_that_is_lost_between_the_monitors_may_be_either_optic_or_the_fiber),
		TEST(the_same_fault_seen_from_the_sending_end_has_the_odds_the_other_way_round),
		TEST(a_lane_that_is_weak_both_ways_may_still_be_an_optics),
		TEST(a_remote_fault_with_a_clean_receiver_points_outward),
		TEST(flags_that_any_retrain_latches_leave_the_cause_unknown),
		TEST(two_faults_are_both_named),
		TEST(loss_on_all_lanes_is_not_blamed_on_one),
		TEST(a_dim_lane_that_flaps_is_still_a_dim_lane),
		TEST(one_fiber_cannot_lose_a_single_wavelength),
		TEST(a_cable_is_one_part_with_nothing_to_clean),
		TEST(a_linear_optic_leaves_more_to_the_boards),
		TEST(a_monitor_that_never_showed_light_shows_no_cut),
		TEST(a_far_dump_is_asked_for_only_while_it_can_tell_something),
		TEST(a_rule_can_go_by_the_cable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
