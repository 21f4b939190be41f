// SPDX-License-Identifier: GPL-2.0-or-later
/* Repairs: whether a step cured the fault, and what the verdict makes of that. */
#include "bench.h"
#include "engine/diagnosis/priors.h"

#define DIM LIGHT(.lane_rx = -5, .far = true)
#define WELL LIGHT(.far = true)
#define NEW_OPTIC                                                                                  \
	"'change':'optic','link':'up','module':{'part':'DR4','serial':'B','media_lane_count':4}"

static double odds_of(const struct bench *bench, const char *side)
{
	return fmax(json_get_number(last(bench, RECORD_INCIDENT)->incident.odds, side), 0);
}

static const char *first_step(const struct bench *bench)
{
	return json_get_text(json_array_get(last(bench, RECORD_INCIDENT)->incident.steps, 0), "do")
		       ?: "";
}

/* As in "clean:failed replace-optic:cured". */
static struct error repairs(const struct bench *bench)
{
	struct error list = { "" };

	JSON_EACH(repair, last(bench, RECORD_INCIDENT)->incident.repairs)
		TEXT_APPEND(list.message, "%s%s:%s", repair_index ? " " : "",
			    json_get_text(repair, "did"), json_get_text(repair, "result"));
	return list;
}

#define assert_repairs(bench, expected) assert_string_equal(repairs(bench).message, expected)
#define repair(bench, at, step) feed(bench, at, "command", "'command':'repair','did':'" step "'")

static int lose_light(struct bench *bench)
{
	feed(bench, 0, "port", OPTIC_UP);
	return shine(bench, shine(bench, 0, 900, WELL), 1800, DIM);
}

static void an_incident_is_open_while_its_finding_lasts(void **state)
{
	struct bench *bench = *state;
	int at = lose_light(bench);

	restart(bench);
	at = shine(bench, at, 3600, DIM);
	restart_without_samples(bench);
	at = shine(bench, at, 3600, DIM);
	ARRAY_EACH(record, bench->all)
		assert_false((*record)->type == RECORD_INCIDENT && (*record)->incident.closed);
	shine(bench, at, 600, WELL);
	assert_said(bench, INCIDENT, "closed", "true");
}

static void the_worst_reading_outlives_the_optic(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);

	int at = shine(bench, 0, 900, LIGHT());

	for (int tenths = 1; tenths <= 60; tenths++)
		at = shine(bench, at, 120, LIGHT(.lane_tx = -0.1 * tenths));
	at = shine(bench, at, 60, LIGHT(.lane_tx = -5));
	feed(bench, at, "port", NEW_OPTIC);
	shine(bench, at, 600, LIGHT());
	assert_said(bench, INCIDENT, "worst",
		    "\"metric\":\"tx_power_mw\",\"lane\":4,\"value\":0.35");
	assert_said(bench, INCIDENT, "module", "\"serial\":\"A\"");
	assert_repairs(bench, "replace-optic:cured");
}

static void good_readings_show_a_cure_which_closes_the_incident(void **state)
{
	struct bench *bench = *state;
	int at = lose_light(bench);

	assert_string_equal(first_step(bench), "clean");
	repair(bench, at, "clean");
	assert_repairs(bench, "clean:pending");
	at = shine(bench, at, 120, WELL);
	restart(bench);
	assert_repairs(bench, "clean:pending");
	shine(bench, at, 600, WELL);
	assert_repairs(bench, "clean:cured");
	assert_said(bench, INCIDENT, "closed", "true");
	assert_said(bench, INCIDENT, "cured_by", "clean");
	assert_said(bench, INCIDENT, "summary", "fiber: dirty connector");
	assert_said(bench, INCIDENT, "advice", "nothing more: cleaning cured it");
	assert_string_equal(first_step(bench), "");
}

static void each_step_that_fails_revises_the_odds_and_is_not_advised_again(void **state)
{
	struct bench *bench = *state;
	int at = lose_light(bench);
	double fiber = odds_of(bench, "fiber");

	repair(bench, at, "clean");
	at = shine(bench, at, 90, DIM);
	assert_repairs(bench, "clean:failed");
	assert_true(odds_of(bench, "fiber") < fiber / 2);
	assert_string_equal(first_step(bench), "replace-far-optic");
	assert_string_equal(said(bench, RECORD_INCIDENT, "closed").message, "");

	restart_without_samples(bench);
	feed(bench, at, "far-end", "'recabled':'another optic','module':{'serial':'G'}");
	at = shine(bench, at, 180, DIM);
	assert_repairs(bench, "clean:failed replace-far-optic:failed");
	assert_string_equal(first_step(bench), "replace-optic");

	feed(bench, at, "port", NEW_OPTIC);
	repair(bench, at + 1, "replace-optic");
	at = shine(bench, at + 2, 180, DIM);
	assert_repairs(bench, "clean:failed replace-far-optic:failed replace-optic:failed");
	assert_said(bench, INCIDENT, "module", "\"serial\":\"B\"");
	assert_string_equal(first_step(bench), "replace-fiber");
	assert_said(bench, INCIDENT, "side", "fiber");

	repair(bench, at, "replace-fiber");
	verify(bench, at, "", WELL);
	assert_said(bench, INCIDENT, "cured_by", "replace-fiber");
}

static void a_fault_that_only_flaps_needs_a_quiet_day(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, shine(bench, 0, 900, LIGHT()), 2);
	repair(bench, 4000, "clean");
	shine(bench, 4000, 900, LIGHT());
	assert_repairs(bench, "clean:pending");

	struct error first = said(bench, RECORD_INCIDENT, "id");

	restart(bench);
	flap(bench, 30000, 1);
	tick(bench, 30005);
	assert_repairs(bench, "clean:failed");
	assert_said(bench, INCIDENT, "case", first.message);
	assert_null(strstr(said(bench, RECORD_INCIDENT, "steps").message, "clean"));

	restart(bench);
	repair(bench, 40000, "reseat");
	repair(bench, 40010, "replace-fiber");
	tick(bench, 40000 + 86000);
	assert_repairs(bench, "clean:failed reseat:pending replace-fiber:pending");
	tick(bench, 40000 + 87000);
	assert_repairs(bench, "clean:failed reseat:unclear replace-fiber:cured");
}

static void a_cure_is_taken_back_if_the_trouble_soon_returns(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, shine(bench, 0, 900, LIGHT()), 1);
	repair(bench, 2000, "clean");
	verify(bench, 2000, "", LIGHT());
	assert_repairs(bench, "clean:cured");
	flap(bench, 20000, 1);
	tick(bench, 20005);
	assert_repairs(bench, "clean:failed");
}

static void unplug(struct bench *bench, int at, int seconds)
{
	feed(bench, at, "link-down", "");
	read_light(bench, at + 0.01, "snapshot", LIGHT(.rx = -60, .flags = "'rx_los':[1,2,3,4]"));
	feed(bench, at + seconds, "link-up", "");
}

static void the_downs_of_the_work_itself_are_not_what_was_repaired(void **state)
{
	for (int recorded_first = 0; recorded_first < 2; recorded_first++) {
		struct bench *bench = *state;
		int at = lose_light(bench);
		struct error id = said(bench, RECORD_INCIDENT, "id");

		if (recorded_first)
			repair(bench, at, "clean");
		unplug(bench, at + 1, 20);
		at = shine(bench, at + 30, 60, WELL);
		if (!recorded_first)
			repair(bench, at, "clean");
		at = shine(bench, at, 120, WELL);
		restart(bench);
		shine(bench, at, 600, WELL);
		assert_said(bench, INCIDENT, "id", id.message);
		assert_repairs(bench, "clean:cured");
		assert_int_equal(teardown(state) | setup(state), 0);
	}
}

static void pulling_the_optic_of_a_link_in_a_storm_is_not_its_cause(void **state)
{
	struct bench *bench = *state;
	int at = lose_light(bench);

	for (int end = at + 600; at < end; at += 30)
		flap(bench, at, 1);
	feed(bench, at, "link-down", "");
	feed(bench, at + 1, "port", "'change':'optic','link':'down','module':{}");
	feed(bench, at + 40, "port", NEW_OPTIC);
	assert_repairs(bench, "replace-optic:pending");
	assert_said(bench, INCIDENT, "symptom", "rx-low");
}

static void a_new_far_optic_is_not_held_to_the_old_ones_power(void **state)
{
	struct bench *bench = *state;
	int at = lose_light(bench);

	repair(bench, at, "replace-far-optic");
	shine(bench, at, 900, LIGHT(.far = true, .far_tx = -2.2, .rx = -1.5));
	assert_repairs(bench, "replace-far-optic:cured");
}

static void a_restart_of_the_far_end_does_not_fail_a_step(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, shine(bench, 0, 900, LIGHT()), 1);
	repair(bench, 2000, "clean");
	unplug(bench, 10000, 180);
	tick(bench, 11000);
	assert_repairs(bench, "clean:pending");
	tick(bench, 100000);
	assert_repairs(bench, "clean:cured");
}

static void a_link_that_stays_down_is_not_cured(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, shine(bench, 0, 900, LIGHT()), "link-down", "");
	read_light(bench, 900.01, "snapshot", LIGHT(.rx = -60, .flags = "'rx_los':[1,2,3,4]"));
	assert_string_equal(first_step(bench), "check-switch");
	repair(bench, 5000, "check-switch");
	tick(bench, 5400);
	assert_repairs(bench, "check-switch:failed");
	assert_said(bench, INCIDENT, "side", "fiber");
}

static void a_sites_priors_change_the_odds_and_the_steps(void **state)
{
	struct bench *bench = *state;
	CLEANUP(json_decref) json_t *priors = NULL;
	CLEANUP(json_decref)
	json_t *file = json_pack("{si s[{s{sf}} {ss ss ss s{sf}}]}", "version", 1, "priors",
				 "weights", "dirty-connector", 50., "symptom", "rx-low", "medium",
				 "parallel", "part", "DR4", "weights", "receiver", 80.);
	struct error error;

	assert_int_equal(priors_from_json(file, &priors, &error), 0);
	engine_set_priors(bench->engine, priors);
	lose_light(bench);
	assert_said(bench, INCIDENT, "cause", "receiver");
	assert_string_equal(first_step(bench), "replace-optic");
	assert_true(json_get_number(last(bench, RECORD_INCIDENT)->incident.default_odds,
				    "receiver") < 0.2);

	feed_on(bench, "eth1", 3000, "port", OPTIC_UP);
	flap_on(bench, "eth1", 3010, 1, NULL);
	assert_said(bench, INCIDENT, "side", "fiber");
	assert_said(bench, INCIDENT, "summary", "cause unknown");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_incident_is_open_while_its_finding_lasts),
		TEST(the_worst_reading_outlives_the_optic),
		TEST(good_readings_show_a_cure_which_closes_the_incident),
		TEST(each_step_that_fails_revises_the_odds_and_is_not_advised_again),
		TEST(a_fault_that_only_flaps_needs_a_quiet_day),
		TEST(a_cure_is_taken_back_if_the_trouble_soon_returns),
		TEST(the_downs_of_the_work_itself_are_not_what_was_repaired),
		TEST(pulling_the_optic_of_a_link_in_a_storm_is_not_its_cause),
		TEST(a_new_far_optic_is_not_held_to_the_old_ones_power),
		TEST(a_restart_of_the_far_end_does_not_fail_a_step),
		TEST(a_link_that_stays_down_is_not_cured),
		TEST(a_sites_priors_change_the_odds_and_the_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
