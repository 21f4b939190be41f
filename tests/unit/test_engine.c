// SPDX-License-Identifier: GPL-2.0-or-later
#include "bench.h"

static void a_breach_acts_once_and_again_after_it_has_passed(void **state)
{
	struct bench *bench = *state;

	bench->policy.enforce = false;
	restart(bench);
	feed(bench, 0, "port", PORT_UP);
	flap(bench, 1, 4);
	flap(bench, 700, 4);
	assert_results(bench, "");
	flap(bench, 710, 9);
	assert_results(bench, "dry-run");
	feed(bench, 2000, "link-down", "'timing':'counter','count':5");
	engine_conclude(bench->engine);
	assert_results(bench, "dry-run dry-run");
}

static void planned_downs_and_reconfigurations_never_count(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	for (int i = 1; i < 20; i++) {
		feed(bench, i, "link-down", i % 2 ? "'planned':true" : "'provisional':true");
		feed(bench, i + 0.1, "link-up", "");
		feed(bench, i + 0.2, "reconfigure", "'what':'rings'");
		feed(bench, i + 0.3, "snapshot", "");
	}
	assert_states(bench, "ok");
	feed(bench, 30, "link-down", "'provisional':true");
	feed(bench, 30.1, "snapshot", "");
	assert_states(bench, "ok warning");
}

static void the_grace_records_but_does_not_act(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\nstartup_grace = 10min");
	feed(bench, 0, "port", PORT_UP);
	flap(bench, 580, 8);
	flap(bench, 601, 4);
	assert_string_equal(told(bench, RECORD_ACTION, "rule").message, "flapping storm");
	assert_results(bench, "refused refused");
	flap(bench, 610, 1);
	assert_results(bench, "refused refused requested");
}

static void a_clock_step_changes_nothing(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	flap(bench, 1, 2);
	bench->wall_step = 3 * DAY;
	flap(bench, 3, 2);
	bench->wall_step = -3 * DAY;
	flap(bench, 5, 1);
	assert_results(bench, "requested");
}

static void a_long_outage_is_critical_until_the_link_has_been_up_a_while(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	feed(bench, 10, "link-down", "");
	assert_int_equal(engine_deadline(bench->engine), 1011 * SECOND);
	feed(bench, 100, "link-up", "");
	assert_int_equal(last(bench, RECORD_HEALTH)->at.boot, 1040 * SECOND);
	feed(bench, 699, "sample", "");
	assert_states(bench, "ok warning critical");
	feed(bench, 2 * 86400, "sample", "");
	assert_states(bench, "ok warning critical warning ok");
}

static void an_unused_port_is_no_fault(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", "'change':'found','admin':'up','link':'down'");
	feed(bench, 9000, "sample", "'metrics':{'rx_power_mw':[0]}");
	assert_states(bench, "unknown");
}

static void a_threshold_needs_three_samples_and_passes_over_idle_lanes(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	for (int i = 1; i < 12; i++)
		feed(bench, i, "sample",
		     i % 3 ? "'metrics':{'rx_power_mw':[0.15,0]}"
			   : "'metrics':{'rx_power_mw':[1,0]}");
	assert_states(bench, "ok");
	feed(bench, 12, "sample", "'metrics':{'rx_power_mw':[0.15,0]}");
	assert_states(bench, "ok warning");

	/* Still bad after a restart: no moment of "ok", and no second incident. */
	restart(bench);
	feed(bench, 200, "port", "'change':'found','admin':'up','link':'up','module':{}");
	assert_states(bench, "ok warning");
	assert_string_equal(told(bench, RECORD_INCIDENT, "side").message, "unknown unknown");

	feed(bench, 201, "port",
	     "'change':'optic','admin':'up','link':'up','module':{'serial':'B'}");
	assert_states(bench, "ok warning ok");
}

static void bounces_within_a_minute_are_one_incident(void **state)
{
	struct bench *bench = *state;
	char first[32];

	feed(bench, 0, "port", PORT_UP);
	flap(bench, 10, 1);
	TEXT_COPY(first, last(bench, RECORD_INCIDENT)->incident.id);
	restart(bench);
	flap(bench, 69, 1);
	flap(bench, 128, 1);
	feed(bench, 189, "sample", "");

	const struct incident_record *closed = &last(bench, RECORD_INCIDENT)->incident;

	assert_string_equal(closed->id, first);
	assert_true(closed->closed && closed->flaps.value == 3);
	flap(bench, 190, 1);
	assert_string_not_equal(last(bench, RECORD_INCIDENT)->incident.id, first);
}

static void a_persons_link_up_wins(void **state)
{
	struct bench *bench = *state;

	take_down(bench);
	assert_states(bench, "ok warning warning critical");
	restart(bench);
	feed(bench, 20, "port", "'change':'admin','admin':'up','link':'down'");
	feed(bench, 21, "link-up", "'planned':true");
	assert_state(bench, "ok");
	flap(bench, 22, 4);
	assert_results(bench, "requested done");
	assert_said(bench, HEALTH, "reasons", "2 episodes of flapping in 7 days (rule repeated)");
}

static void restore_undoes_only_our_own_change(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", "'change':'found','admin':'down','link':'down'");
	feed(bench, 1, "command", "'command':'restore'");
	assert_results(bench, "refused");
}

static void a_request_is_reconciled_after_a_crash(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	flap(bench, 1, 5);
	restart(bench);
	feed(bench, 10, "port", PORT_UP);
	feed(bench, 12, "sample", "");
	assert_results(bench, "requested interrupted requested");
	restart(bench);
	feed(bench, 20, "port", PORT_UP);
	feed(bench, 13, "port", "'change':'admin','admin':'down','link':'down'");
	feed(bench, 22, "sample", "");
	assert_results(bench, "requested interrupted requested done");
	assert_state(bench, "critical");
}

static void a_stop_in_mid_flap_is_no_long_outage(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	feed(bench, 10, "link-down", "");
	restart(bench);
	feed(bench, 100, "gap", "'why':'daemon stopped'");
	feed(bench, 100, "port", "'change':'found','admin':'up','link':'down'");
	feed(bench, 10.02, "link-up", "");
	feed(bench, 200, "sample", "");
	assert_states(bench, "ok warning");
}

static void a_refused_action_is_tried_again_while_the_link_flaps_on(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP ",'netns':7");
	flap(bench, 1, 30);
	feed(bench, 40, "port", "'change':'moved','admin':'up','link':'up'");
	assert_results(bench, "refused");
	flap(bench, 70, 2);
	assert_results(bench, "refused requested");
}

static void times_that_leap_by_centuries_do_no_harm(void **state)
{
	struct bench *bench = *state;

	for (int i = 0; i < 3000; i++) {
		CLEANUP(record_free)
		struct record *down =
			record_of("{'type':'link-down','time':'%d-01-01T00:00:00Z','port':'a'}",
				  i % 2 ? 2199 : 1971);

		assert_int_equal(engine_feed(bench->engine, down), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_breach_acts_once_and_again_after_it_has_passed),
		TEST(planned_downs_and_reconfigurations_never_count),
		TEST(the_grace_records_but_does_not_act),
		TEST(a_clock_step_changes_nothing),
		TEST(a_long_outage_is_critical_until_the_link_has_been_up_a_while),
		TEST(an_unused_port_is_no_fault),
		TEST(a_threshold_needs_three_samples_and_passes_over_idle_lanes),
		TEST(bounces_within_a_minute_are_one_incident),
		TEST(a_persons_link_up_wins),
		TEST(restore_undoes_only_our_own_change),
		TEST(a_request_is_reconciled_after_a_crash),
		TEST(a_stop_in_mid_flap_is_no_long_outage),
		TEST(a_refused_action_is_tried_again_while_the_link_flaps_on),
		TEST(times_that_leap_by_centuries_do_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
