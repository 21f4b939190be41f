// SPDX-License-Identifier: GPL-2.0-or-later
#include "bench.h"

#define LANE_3 "'rx_los':[3]"
#define SPLIT "'result':'done','mode':'4x200','capacity_mbps':600000,'full_mbps':800000"
#define assert_why(bench, part) assert_said(bench, ACTION, "why", part)
#define assert_actions(bench, expected)                                                            \
	assert_string_equal(told(bench, RECORD_ACTION, "action").message, expected)

static void split(struct bench *bench)
{
	feed(bench, 0, "port", OPTIC_UP);
	flap_on(bench, "eth0", 10, 3, LANE_3);
	assert_said(bench, ACTION, "lanes", "[3]");
	assert_said(bench, INCIDENT, "flaps", "3");
	feed(bench, 13, "link-down", "");
	feed(bench, 13, "port", "'change':'removed','link':'absent','module':{}");
	for (int i = 0; i < 4; i++)
		feed_format(bench, ((char[]){ 'c', (char)('0' + i), 0 }), 14, "port",
			    "'change':'found','parent':'eth0','media_lanes':[%d],'speed_mbps':"
			    "200000,'admin':'%s','link':'%s'",
			    i + 1, i == 2 ? "down" : "up", i == 2 ? "down" : "up");
	answer(bench, 15, SPLIT);
}

static void a_bad_lane_is_split_off_and_restored_by_a_childs_name(void **state)
{
	struct bench *bench = *state;

	split(bench);
	tick(bench, 99);
	assert_said(bench, INCIDENT, "symptom", "rx-dark");
	assert_null(strstr(said(bench, RECORD_INCIDENT, "against").message, "vanished"));
	restart(bench);
	tick(bench, 100);
	assert_contains(status_of(bench, "eth0").message,
			"\"warning\",\"reasons\":[\"degraded to 4x200 without lane 3: 600 of 800G "
			"left (rule bad-lane)\"]");
	assert_contains(status_of(bench, "eth0").message, "\"flaps_24h\":3");
	assert_contains(status_of(bench, "c0").message, "\"ok\"");
	assert_contains(status_of(bench, "c2").message, "\"unused\":true");

	feed_on(bench, "c0", 200, "command", "'command':'restore','id':'r'");
	assert_said(bench, ACTION, "undo", "degrade");
	feed(bench, 202, "port", OPTIC_UP);
	tick(bench, 204);
	answer(bench, 205, "'result':'done'");
	assert_results(bench, "requested done requested done");
	assert_contains(status_of(bench, "eth0").message, "\"ok\"");
}

static void a_child_has_failed_when_its_parents_maintenance_is_ended_early(void **state)
{
	struct bench *bench = *state;

	split(bench);
	feed_format(bench, "eth0", 100, "command", "'command':'maintenance','until':'%s'",
		    timestamp_format(START + DAY).text);
	feed_on(bench, "c0", 110, "link-down", "");
	feed(bench, 200, "command", "'command':'maintenance','end':true");
	tick(bench, 231);
	assert_contains(status_of(bench, "c0").message, "down for 30 s or more");
}

static void a_late_note_does_not_lose_the_restore_that_is_under_way(void **state)
{
	struct bench *bench = *state;

	take_down(bench);

	const char *closing = last(bench, RECORD_ACTION)->action.id;

	feed(bench, 8, "command", "'command':'restore','id':'r'");
	feed_format(bench, "eth0", 9, "outcome",
		    "'id':'%s','result':'done','note':'the wire stayed up'", closing);
	feed(bench, 10, "outcome", "'id':'r','result':'done'");
	assert_string_equal(last(bench, RECORD_ACTION)->action.id, "r");
	assert_results(bench, "requested done requested done done");
	assert_int_equal(engine_hold(bench->engine, &last(bench, RECORD_ACTION)->origin),
			 ACTION_NONE);
}

static void flaps_on_all_lanes_or_on_none_do_not_degrade(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap_on(bench, "eth0", 10, 4, "'rx_los':[1,2,3,4]");
	flap(bench, 1000, 4);
	assert_results(bench, "");
}

static void a_degrade_that_is_rolled_back_goes_on_and_then_rests(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[rule:bad-lane]\nwhen = lane_flaps >= 3\nwithin = 10min\naction = "
			   "degrade, run, drain\ncommand = /bin/page\n"
			   "[rule:flapping]\naction = none\n[rule:repeated]\naction = none");
	feed(bench, 0, "port", OPTIC_UP);
	flap_on(bench, "eth0", 10, 3, LANE_3);
	answer(bench, 40, "'result':'rolled-back','why':'the far end did not follow'");
	assert_said(bench, ACTION, "command", "/bin/page");
	assert_said(bench, ACTION, "incident", "\"lanes\":[3]");
	assert_state(bench, "warning");
	answer(bench, 41, "'result':'failed'");
	assert_state(bench, "critical");
	flap_on(bench, "eth0", 200, 1, LANE_3);
	assert_actions(bench, "degrade degrade run run degrade run");
	assert_results(bench, "requested rolled-back requested failed refused requested");
}

static void an_unfinished_degrade_is_handed_back_after_a_restart(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap_on(bench, "eth0", 10, 3, LANE_3);
	restart(bench);
	feed(bench, 20, "port", "'change':'found','link':'absent'");
	tick(bench, 22);
	assert_said(bench, ACTION, "resume", "true");
	answer(bench, 30, "'result':'rolled-back'");
	assert_results(bench, "requested requested rolled-back");
}

static void guard_the_default_route_which_only_force_passes(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 0, "guard", "'default_route':true");
	flap(bench, 1, 5);
	assert_why(bench, "default route");
	feed(bench, 9, "command", "'command':'degrade'");
	assert_why(bench, "default route; --force overrides that");
	feed(bench, 10, "command", "'command':'degrade','force':true");
	assert_results(bench, "refused refused requested");
}

static void guard_the_last_working_port(void **state)
{
	struct bench *bench = *state;

	feed_on(bench, "spare", 0, "link-down", "'planned':true");
	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 1, 5);
	assert_why(bench, "last working port");
}

static void guard_how_many_are_isolated_also_in_a_dry_run(void **state)
{
	for (int enforce = 0; enforce < 2; enforce++) {
		struct bench *bench = *state;

		reconfigure(bench,
			    enforce ? "[daemon]\nmode = enforce" : "[daemon]\nmode = observe");
		for (int i = 0; i < 3; i++) {
			char name[] = { 'p', (char)('0' + i), 0 };

			feed_on(bench, name, 20 * i, "port", OPTIC_UP);
			flap_on(bench, name, 20 * i + 1, 5, NULL);
		}
		assert_results(bench,
			       enforce ? "requested requested refused" : "dry-run dry-run refused");
		assert_why(bench, "2 other ports are isolated already");
		assert_int_equal(teardown(state) | setup(state), 0);
	}
}

static void guard_a_common_cause_even_on_the_first_flap(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench,
		    "[rule:flapping]\nwhen = flaps >= 1\nwithin = 10min\naction = admin-down");
	feed(bench, 0, "port", OPTIC_UP);
	feed_on(bench, "eth1", 0, "port", OPTIC_UP);
	flap(bench, 10, 1);
	flap_on(bench, "eth1", 11, 1, NULL);
	tick(bench, 20);
	assert_results(bench, "refused refused");
	assert_why(bench, "common cause");
}

static void guard_rdma_by_draining_and_waiting_unless_the_rule_says_not_to(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 0, "guard", "'rdma_queue_pairs':12");
	flap_on(bench, "eth0", 1, 3, LANE_3);
	assert_why(bench, "12 RDMA queue pairs are active; draining");
	assert_state(bench, "critical");
	restart(bench);
	feed(bench, 7200, "guard", "'rdma_queue_pairs':0");
	assert_results(bench, "refused requested");
	assert_said(bench, ACTION, "lanes", "[3]");

	reconfigure(bench, "[rule:flapping]\nwhen = flaps >= 5\nwithin = 10min\naction = "
			   "admin-down\nignore_rdma = yes");
	feed_on(bench, "eth1", 7300, "port", OPTIC_UP);
	feed_on(bench, "eth1", 7300, "guard", "'rdma_queue_pairs':12");
	flap_on(bench, "eth1", 7301, 5, NULL);
	assert_results(bench, "refused requested requested");
}

static void field_case_13_training_after_a_boot_drains_nothing(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\nstartup_grace = 10min");
	feed(bench, 0, "port", OPTIC_UP);
	for (int i = 0; i < 5; i++)
		flap_on(bench, "eth0", 10 + 100 * i, 4, LANE_3);
	tick(bench, 3600);
	assert_null(strstr(told(bench, RECORD_HEALTH, "state").message, "critical"));
	assert_null(strstr(told(bench, RECORD_ACTION, "result").message, "requested"));
	assert_contains(status_of(bench, "eth0").message, "\"flaps_24h\":20");
}

static void field_cases_14_and_15_a_drain_clears_when_quiet_and_comes_again(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 100, 1);
	flap(bench, 2 * 86400, 1);
	flap(bench, 2.9 * 86400, 1);
	tick(bench, 3.8 * 86400);
	assert_state(bench, "critical");
	restart(bench);
	tick(bench, 3.95 * 86400);
	assert_state(bench, "ok");
	restart(bench);
	feed(bench, 4 * 86400, "sample", "");
	assert_state(bench, "ok");
	flap(bench, 5 * 86400, 1);
	tick(bench, 5 * 86400 + 2);
	assert_said(bench, HEALTH, "reasons", "4 episodes of flapping in 7 days");
	assert_state(bench, "critical");
}

static void field_cases_16_and_17_state_follows_the_id_and_not_the_name(void **state)
{
	struct bench *bench = *state;

	take_down(bench);
	for (int i = 0; i < 2; i++) {
		CLEANUP(record_free)
		struct record *record =
			record_of("{'type':'port','time':'%s','port':'net1','port_id':'%s','admin':"
				  "'%s','link':'%s'}",
				  timestamp_format(START + 1010 * SECOND).text, i ? "pod" : "eth0",
				  i ? "up" : "down", i ? "up" : "down");

		assert_int_equal(engine_feed(bench->engine, record), 0);
	}
	assert_contains(status_of(bench, "eth0").message, "\"critical\"");
	assert_contains(status_of(bench, "pod").message, "\"ok\"");
}

static void field_case_19_a_wire_that_stays_up_is_told(void **state)
{
	struct bench *bench = *state;

	take_down(bench);
	feed_format(bench, "eth0", 11, "outcome",
		    "'id':'%s','result':'done','note':'the wire stays up'",
		    last(bench, RECORD_ACTION)->action.id);
	assert_said(bench, ACTION, "note", "the wire stays up");
	assert_said(bench, HEALTH, "reasons", "the wire stays up");
}

static void lost_blocks_in_three_minutes_drain_until_a_quiet_day(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	for (int i = 0; i < 50; i++)
		feed_format(bench, "eth0", 10 + i, "sample",
			    "'metrics':{'fec_uncorrectable_blocks':%d}", i);
	feed(bench, 600, "sample", "'metrics':{'fec_uncorrectable_blocks':60}");
	restart_without_samples(bench);
	feed(bench, 1100, "sample", "'metrics':{'fec_uncorrectable_blocks':60}");
	assert_state(bench, "warning");
	feed(bench, 1200, "sample", "'metrics':{'fec_uncorrectable_blocks':61}");
	feed(bench, 80000, "sample", "");
	assert_said(bench, HEALTH, "reasons",
		    "drained until it has been quiet for 24 h (rule losing)");
	feed(bench, 88000, "sample", "");
	assert_state(bench, "ok");
}

/* The figures of SONiC's damping: downs at 3, 10 and 17 s give 1000, 1723 and 2247. */
static void the_penalty_decays_and_releases(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[rule:flapped]\nwhen = penalty >= 2000\nhalf_life = 15s\nrelease = "
			   "1000\naction = warn");
	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 3, 1);
	flap(bench, 10, 1);
	assert_state(bench, "ok");
	flap(bench, 17, 1);
	assert_said(bench, HEALTH, "reasons", "a damping penalty of 2247");
	tick(bench, 34);
	assert_state(bench, "warning");
	tick(bench, 35);
	assert_state(bench, "ok");
}

static void rules_on_a_metric_a_verdict_and_health_by_port_and_part(void **state)
{
	struct bench *bench = *state;

	reconfigure(
		bench,
		"[daemon]\nmode = observe\n"
		"[rule:dim]\nwhen = rx_power_dbm < -6\nfor = 5min\naction = degrade\npart = DR*\n"
		"[rule:other-part]\nwhen = rx_power_mw < -6 dBm\naction = admin-down\npart = FR*\n"
		"[rule:other-port]\nwhen = health >= warning\naction = admin-down\nports = ib*\n"
		"[rule:other-side]\nwhen = verdict = optic, far-end\naction = admin-down\n"
		"[rule:fiber]\nwhen = verdict = fiber, far-end\naction = run\ncommand = "
		"/bin/ticket\n"
		"[rule:ailing]\nwhen = health >= warning\nfor = 10min\naction = drain\nquiet_time "
		"= 1h");
	feed(bench, 0, "port", OPTIC_UP);
	shine(bench, 0, 900, LIGHT(.far = true));
	shine(bench, 900, 270, LIGHT(.lane_rx = -7, .far = true));
	assert_actions(bench, "run");
	shine(bench, 1170, 300, LIGHT(.lane_rx = -7, .far = true));
	assert_actions(bench, "run degrade");
	assert_said(bench, ACTION, "lanes", "[4]");
	assert_state(bench, "warning");
	shine(bench, 1470, 120, LIGHT(.lane_rx = -7, .far = true));
	shine(bench, 1590, 3000, LIGHT(.far = true));
	assert_state(bench, "critical");
	shine(bench, 4590, 1200, LIGHT(.far = true));
	assert_state(bench, "ok");
}

static void maintenance_plans_downs_ahead_and_in_retrospect(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 100, 1);
	feed(bench, 200, "link-down", "");
	tick(bench, 300);
	assert_state(bench, "critical");
	feed_format(bench, "eth0", 300, "command",
		    "'command':'maintenance','since':'%s','until':'%s','reason':'cleaning'",
		    timestamp_format(START + 1050 * SECOND).text,
		    timestamp_format(START + 2000 * SECOND).text);
	assert_said(bench, HEALTH, "reasons", "[\"down for maintenance: cleaning\"]");
	assert_said(bench, INCIDENT, "planned", "true");
	restart(bench);
	feed(bench, 400, "link-up", "");
	flap(bench, 500, 9);
	assert_contains(status_of(bench, "eth0").message, "\"flaps_24h\":0");
	assert_state(bench, "ok");

	/* What is still down when the time is up has failed. */
	feed(bench, 900, "link-down", "");
	tick(bench, 1029);
	assert_state(bench, "warning");
	tick(bench, 1031);
	assert_state(bench, "critical");
	assert_actions(bench, "maintenance");
}

static void booking_a_later_maintenance_leaves_the_running_one(void **state)
{
	struct bench *bench = *state;

	for (int i = 0; i < 2; i++)
		feed_format(bench, "eth0", 10 + i, "command",
			    "'command':'maintenance','since':'%s','until':'%s','reason':'cleaning'",
			    timestamp_format(START + (1100 + 1000 * i) * SECOND).text,
			    timestamp_format(START + (1500 + 1000 * i) * SECOND).text);
	flap(bench, 200, 1);
	flap(bench, 1200, 1);
	assert_contains(status_of(bench, "eth0").message, "\"flaps_24h\":0");
	flap(bench, 1600, 1);
	assert_contains(status_of(bench, "eth0").message, "\"flaps_24h\":1");
}

static void open_port(struct bench *bench, double second)
{
	feed(bench, second, "port", "'change':'admin','admin':'up','link':'down'," OPTIC);
	answer(bench, second, "'result':'done'");
	feed(bench, second + 1, "link-up", "");
}

static void trials_back_off_and_must_pass_verify(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\ntrial_after = 1h\ntrial_length = 10min");
	take_down(bench);
	tick(bench, 3607);
	open_port(bench, 3607);
	assert_said(bench, HEALTH, "reasons", "on trial");
	flap(bench, 3700, 1);
	assert_why(bench, "trial 1 did not pass");
	close_port(bench, "eth0", 3701);

	restart(bench);
	tick(bench, 3701 + 7199);
	assert_said(bench, ACTION, "result", "done");
	tick(bench, 3701 + 7201);
	open_port(bench, 10902);
	shine(bench, 10905, 570, LIGHT());
	assert_state(bench, "critical");
	shine(bench, 10905 + 570, 60, LIGHT());
	assert_string_equal(told(bench, RECORD_VERIFICATION, "result").message, "fail pass");
	assert_state(bench, "ok");
}

static void a_new_optic_gets_a_fresh_start(void **state)
{
	struct bench *bench = *state;

	take_down(bench);
	feed(bench, 100, "port",
	     "'change':'optic','admin':'down','link':'down','module':{'serial':'B'}");
	assert_why(bench, "new optic");
	answer(bench, 101, "'result':'done'");
	feed(bench, 102, "link-up", "");
	flap(bench, 200, 1);
	assert_state(bench, "warning");
}

static void a_link_that_never_returns_from_a_planned_down_has_failed(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 100, "link-down", "'planned':true");
	tick(bench, 399);
	assert_state(bench, "unknown");
	tick(bench, 431);
	assert_state(bench, "critical");

	/* Nor does a maintenance that is over excuse it. */
	feed_format(bench, "eth0", 3000, "command",
		    "'command':'maintenance','since':'%s','until':'%s'",
		    timestamp_format(START + 1050 * SECOND).text,
		    timestamp_format(START + 2000 * SECOND).text);
	tick(bench, 3031);
	assert_state(bench, "critical");
}

static void a_trial_takes_nothing_down_once_the_daemon_only_observes(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\ntrial_after = 1h");
	take_down(bench);
	tick(bench, 3607);
	open_port(bench, 3607);
	reconfigure(bench, "[daemon]\nmode = observe\n[rule:flapping]\naction = none");
	flap(bench, 3700, 60);
	assert_results(bench, "requested done requested done dry-run");
}

static void a_dry_run_does_not_bind_an_enforcing_restart(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\nmode = observe");
	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 1, 5);
	bench->policy.enforce = true;
	restart(bench);
	flap(bench, 100, 1);
	assert_results(bench, "dry-run requested");
}

static void a_held_port_that_is_gone_can_be_released(void **state)
{
	struct bench *bench = *state;

	take_down(bench);
	feed(bench, 50, "port", "'change':'removed','link':'absent'");
	feed(bench, 60, "command", "'command':'restore'");
	assert_results(bench, "requested done done");
	assert_state(bench, "unknown");
}

static void a_drained_port_that_vanishes_stays_critical(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 10, "link-down", "");
	feed(bench, 100, "port", "'change':'removed','link':'absent'");
	assert_state(bench, "critical");
	feed(bench, 200, "command", "'command':'restore'");
	tick(bench, 300);
	assert_state(bench, "unknown");
}

static void a_maintenance_hides_no_flap_from_verify(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed_format(bench, "eth0", 0, "command", "'command':'maintenance','until':'%s'",
		    timestamp_format(START + DAY).text);
	feed(bench, 0, "command", "'command':'verify','for_s':300");
	shine(bench, 0, 150, LIGHT());
	flap(bench, 140, 1);
	shine(bench, 150, 180, LIGHT());
	assert_said(bench, VERIFICATION, "reasons", "1 unplanned down");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_bad_lane_is_split_off_and_restored_by_a_childs_name),
		TEST(a_child_has_failed_when_its_parents_maintenance_is_ended_early),
		TEST(a_late_note_does_not_lose_the_restore_that_is_under_way),
		TEST(flaps_on_all_lanes_or_on_none_do_not_degrade),
		TEST(a_degrade_that_is_rolled_back_goes_on_and_then_rests),
		TEST(an_unfinished_degrade_is_handed_back_after_a_restart),
		TEST(guard_the_default_route_which_only_force_passes),
		TEST(guard_the_last_working_port),
		TEST(guard_how_many_are_isolated_also_in_a_dry_run),
		TEST(guard_a_common_cause_even_on_the_first_flap),
		TEST(guard_rdma_by_draining_and_waiting_unless_the_rule_says_not_to),
		TEST(field_case_13_training_after_a_boot_drains_nothing),
		TEST(field_cases_14_and_15_a_drain_clears_when_quiet_and_comes_again),
		TEST(field_cases_16_and_17_state_follows_the_id_and_not_the_name),
		TEST(field_case_19_a_wire_that_stays_up_is_told),
		TEST(lost_blocks_in_three_minutes_drain_until_a_quiet_day),
		TEST(the_penalty_decays_and_releases),
		TEST(rules_on_a_metric_a_verdict_and_health_by_port_and_part),
		TEST(maintenance_plans_downs_ahead_and_in_retrospect),
		TEST(booking_a_later_maintenance_leaves_the_running_one),
		TEST(trials_back_off_and_must_pass_verify),
		TEST(a_new_optic_gets_a_fresh_start),
		TEST(a_link_that_never_returns_from_a_planned_down_has_failed),
		TEST(a_trial_takes_nothing_down_once_the_daemon_only_observes),
		TEST(a_dry_run_does_not_bind_an_enforcing_restart),
		TEST(a_held_port_that_is_gone_can_be_released),
		TEST(a_drained_port_that_vanishes_stays_critical),
		TEST(a_maintenance_hides_no_flap_from_verify),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
