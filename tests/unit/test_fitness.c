// SPDX-License-Identifier: GPL-2.0-or-later
/* Ports that are slow or missing, whose episodes count, and what a verification may pass. */
#include "bench.h"
#include "engine/common/findings.h"

#define DAYS(days) ((days)*86400.0)
#define ALL_DARK "'rx_los':[1,2,3,4]"
#define MISSING "'change':'found','link':'absent','missing':true"

static void add_port(struct bench *bench, const char *name, int gbps, const char *firmware,
		     const char *part)
{
	feed_format(
		bench, name, 0, "port",
		"'change':'found','admin':'up','link':'up','speed_mbps':%d,'driver':'mlx5_core',"
		"'nic_firmware':'%s','module':{'part':'%s'}",
		gbps * 1000, firmware, part);
}

static void add_rails(struct bench *bench, const char *part)
{
	for (int i = 1; i < 8; i++)
		add_port(bench, finding_text("eth%d", i).text, 800, "40.1 (MT_1)", part);
}

static void a_rail_that_is_slower_than_its_peers_is_unfit(void **state)
{
	struct bench *bench = *state;

	add_port(bench, "eth0", 400, "40.0 (MT_1)", "DR8");
	add_port(bench, "other-optic", 400, "40.1 (MT_1)", "FR4");
	add_port(bench, "other-nic", 200, "28.1 (MT_2)", "DR8");
	add_port(bench, "routed", 200, "40.1 (MT_1)", "DR8");
	feed_on(bench, "routed", 0, "guard", "'default_route':true");
	add_rails(bench, "DR8");
	assert_status(bench, "eth0",
		      "\"critical\",\"reasons\":[\"it runs at 400G, and 7 ports like it at 800G\"],"
		      "\"capacity_mbps\":400000,\"full_mbps\":800000");
	assert_health(bench, "other-optic", "ok");
	assert_health(bench, "other-nic", "ok");
	assert_health(bench, "routed", "ok");

	feed(bench, 1, "command", "'command':'restore'");
	verify(bench, 2, ",'new_baseline':true", LIGHT());
	assert_said(bench, VERIFICATION, "reasons", "7 ports like it");
	assert_health(bench, "eth0", "critical");
	reconfigure(bench, "[expect:eth0]\nspeed = 400G");
	assert_health(bench, "eth0", "ok");
}

static void without_optics_to_go_by_only_a_lone_port_is_an_outlier(void **state)
{
	struct bench *bench = *state;

	add_rails(bench, "");
	add_port(bench, "eth0", 400, "40.1 (MT_1)", "");
	add_port(bench, "front0", 200, "40.1 (MT_1)", "");
	add_port(bench, "front1", 200, "40.1 (MT_1)", "");
	add_port(bench, "management", 25, "40.1 (MT_1)", "");
	assert_health(bench, "eth0", "critical");
	assert_health(bench, "front0", "ok");
	assert_health(bench, "front1", "ok");
	assert_health(bench, "management", "ok");
}

static void a_default_route_or_an_unread_optic_does_not_hide_a_slow_rail(void **state)
{
	struct bench *bench = *state;

	add_rails(bench, "DR8");
	add_port(bench, "routed", 400, "40.1 (MT_1)", "DR8");
	feed_on(bench, "routed", 0, "guard", "'default_route':true");
	assert_health(bench, "routed", "warning");
	add_port(bench, "eth0", 400, "40.1 (MT_1)", "");
	assert_health(bench, "eth0", "critical");
}

static void a_new_ring_size_does_not_choose_a_speed(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 10, "link-down", "'provisional':true");
	feed(bench, 10.1, "reconfigure", "'what':'rings','count':1");
	feed(bench, 10.5, "link-up", "");
	feed(bench, 11, "port", "'change':'mode','link':'up','speed_mbps':400000");
	assert_said(bench, HEALTH, "reasons", "used to at 800G");
}

static void a_port_that_comes_back_slower_is_unfit_until_that_is_accepted(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 10, 1);
	feed(bench, 11, "port", "'change':'mode','link':'up','speed_mbps':400000");
	assert_said(bench, HEALTH, "reasons", "it runs at 400G, and used to at 800G");

	/* After a week, no more than the latest of each type is recalled. */
	struct record_list latest = {};

	record_list_add(&latest, record_copy(last(bench, RECORD_PORT)));
	record_list_add(&latest, record_copy(last(bench, RECORD_HEALTH)));
	record_list_clear(&bench->all);
	bench->all = latest;
	restart(bench);
	assert_health(bench, "eth0", "critical");
	feed(bench, 20, "command", "'command':'restore'");
	restart(bench);
	assert_status(bench, "eth0",
		      "\"ok\",\"reasons\":[],\"capacity_mbps\":400000,\"full_mbps\":400000");
}

static void a_speed_that_somebody_set_is_the_new_normal(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 10, "link-down", "'planned':true");
	feed(bench, 10.5, "link-up", "");
	feed(bench, 11, "port", "'change':'mode','link':'up','speed_mbps':400000");
	assert_never(bench, "critical");
	feed(bench, 20, "port", "'change':'found','link':'up','speed_mbps':200000");
	assert_state(bench, "critical");
}

static void degrade_to_half(struct bench *bench)
{
	feed(bench, 0, "port", OPTIC_UP);
	shine(bench, 0, 900, LIGHT());
	feed(bench, 900, "command", "'command':'degrade','id':'d','lanes':[4]");
	feed(bench, 901, "port", "'change':'mode','link':'up','speed_mbps':400000");
	answer(bench, 902,
	       "'result':'done','mode':'1x400','capacity_mbps':400000,'full_mbps':800000");
}

static void a_port_that_is_degraded_to_half_is_unfit_and_cannot_pass(void **state)
{
	struct bench *bench = *state;

	degrade_to_half(bench);
	assert_state(bench, "critical");
	assert_said(bench, HEALTH, "reasons", "400 of 800G left");

	int at = verify(bench, 910, "", LIGHT(.lane_rx = -9));

	assert_said(bench, VERIFICATION, "result", "not-enough-data");
	assert_said(bench, VERIFICATION, "reasons", "run \\\"zfctl restore\\\" first");
	assert_int_equal(
		json_array_size(last(bench, RECORD_VERIFICATION)->verification.lane_results), 4);

	feed(bench, at, "command", "'command':'restore','id':'r'");
	feed(bench, at + 1, "port", "'change':'mode','link':'up','speed_mbps':800000");
	answer(bench, at + 2, "'result':'done'");
	verify(bench, at + 10, "", LIGHT());
	assert_said(bench, VERIFICATION, "result", "pass");
	assert_state(bench, "ok");
}

static void a_pass_ends_the_maintenance_that_is_going_on(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed_format(bench, "eth0", 1, "command", "'command':'maintenance','until':'%s'",
		    timestamp_format(START + DAY).text);
	feed_format(bench, "eth0", 2, "command",
		    "'command':'maintenance','since':'%s','until':'%s'",
		    timestamp_format(START + 2 * DAY).text, timestamp_format(START + 3 * DAY).text);

	int at = verify(bench, 10, "", LIGHT());

	restart(bench);
	flap(bench, at, 1);
	flap(bench, DAYS(2.5), 1);
	assert_int_equal(last(bench, RECORD_INCIDENT)->incident.since.value,
			 START + (1000 + at) * SECOND);
}

static void a_missing_nic_is_critical_after_the_grace_until_it_is_dismissed(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\nstartup_grace = 10min");
	feed(bench, 0, "port", OPTIC_UP);
	restart(bench);
	feed(bench, 1000, "port", MISSING);
	tick(bench, 1599);
	assert_never(bench, "critical");
	assert_state(bench, "unknown");
	assert_false(last(bench, RECORD_HEALTH)->health.unused);
	tick(bench, 1600);
	assert_said(bench, HEALTH, "reasons", "the NIC is missing");

	restart(bench);
	feed(bench, 2000, "port", MISSING);
	assert_state(bench, "critical");
	assert_false(engine_forget(bench->engine, &last(bench, RECORD_HEALTH)->origin));
	feed(bench, 2001, "command", "'command':'restore'");
	restart(bench);
	feed(bench, 2002, "port", MISSING);
	assert_status(bench, "eth0", "\"unused\":true");
}

static void only_a_port_that_was_in_use_is_missed(void **state)
{
	struct bench *bench = *state;

	feed_on(bench, "never-up", 0, "port", "'admin':'up','link':'down'");
	feed_on(bench, "closed", 0, "port", OPTIC_UP);
	feed_on(bench, "closed", 1, "port", "'change':'admin','admin':'down','link':'down'");
	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 99, "port", "'change':'admin','admin':'down','link':'down'");
	feed(bench, 100, "port", "'change':'removed','link':'absent','missing':true");
	feed_on(bench, "never-up", 100, "port", MISSING);
	feed_on(bench, "closed", 100, "port", MISSING);
	assert_status(bench, "never-up", "\"unused\":true");
	assert_status(bench, "closed", "\"unused\":true");
	assert_health(bench, "eth0", "critical");
	feed(bench, 200, "port", OPTIC_UP);
	assert_health(bench, "eth0", "ok");
}

/* `later` is from the start, on the wall clock. */
static void boot_again(struct bench *bench, const char *port, int64_t later)
{
	struct record *found =
		record_of("{'type':'port','time':'%s','port':'%s','port_id':'%s','boot_id':'c','"
			  "boot_us':9,%s}",
			  timestamp_format(START + later).text, port, port, OPTIC_UP);

	record_list_add(&bench->all, found);
	assert_int_equal(engine_feed(bench->engine, found), 0);
	engine_advance(bench->engine, "c", (struct moment_us){ START + later + MINUTE, MINUTE });
}

static void a_file_shows_a_missing_nic_by_its_silence_in_the_next_boot(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	boot_again(bench, "spare", HOUR);
	assert_status(bench, "eth0", "\"critical\",\"reasons\":[\"the NIC is missing");
	assert_health(bench, "spare", "ok");
}

static void a_boot_with_the_clock_years_ahead_ends_no_drain(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 10, 1);
	flap(bench, 200, 1);
	tick(bench, 300);
	restart(bench);
	boot_again(bench, "eth0", 3650 * DAY);
	assert_status(bench, "eth0", "2 episodes of flapping in 7 days");
}

static void a_port_whose_state_was_lost_is_never_fit(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 0, "gap", "'lost':'policy state'");
	flap(bench, 100, 1);
	restart(bench);
	tick(bench, DAYS(1));
	assert_health(bench, "eth0", "unknown");
	tick(bench, DAYS(1.1));
	assert_health(bench, "eth0", "ok");

	feed(bench, DAYS(2), "gap", "'lost':'policy state'");
	assert_said(bench, HEALTH, "reasons", "its history was lost");
	verify(bench, DAYS(2), "", LIGHT());
	assert_state(bench, "ok");
}

static void a_storm_drains_in_observe_mode(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\nmode = observe");
	feed(bench, 0, "port", OPTIC_UP);
	for (int i = 0; i < 2880; i++) {
		flap(bench, 10 + 10 * i, 1);
		assert_state(bench, i < 9 ? "warning" : "critical");
	}
	assert_status(bench, "eth0", "at least 256 flaps in 60 min (rule storm)");
}

static void outage(struct bench *bench, double at, double seconds, const char *flags)
{
	feed(bench, at, "link-down", "");
	if (flags)
		feed_format(bench, "eth0", at + 0.01, "snapshot", "'flags':{%s}", flags);
	feed(bench, at + seconds, "link-up", "");
}

static void restarts_of_the_far_end_are_no_episodes(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	for (int day = 1; day <= 5; day += 2) {
		outage(bench, DAYS(day), 180, ALL_DARK);
		assert_said(bench, INCIDENT, "far_restart", "true");
		/* The switch applies its configuration. */
		flap(bench, DAYS(day) + (day == 1 ? 220 : 330), 1);
		restart(bench);
		tick(bench, DAYS(day) + 960);
		assert_health(bench, "eth0", "ok");
	}

	/* No switch restarts so often. */
	outage(bench, DAYS(5.1), 180, ALL_DARK);
	outage(bench, DAYS(5.2), 180, ALL_DARK);
	tick(bench, DAYS(5.3));
	assert_status(bench, "eth0", "2 episodes of flapping in 7 days (rule repeated)");
}

static void what_is_not_like_a_restart_still_drains(void **state)
{
	static const struct {
		const char *port;
		double seconds;
		const char *flags, *state;
	} cases[] = {
		{ OPTIC_UP, 3, ALL_DARK, "critical" },
		{ OPTIC_UP, 3600, ALL_DARK, "critical" },
		{ OPTIC_UP, 180, "'rx_los':[2]", "critical" },
		{ OPTIC_UP, 180, "'rx_los':[],'tx_fault':[2]", "critical" },
		{ OPTIC_UP, 180, NULL, "critical" },
		{ OPTIC_UP, 180, "'rx_los':[],'tx_los':[]", "ok" },
		{ OPTIC_UP, 180, "'rx_los':[],'tx_los':[],'rx_lol':[1,2,3,4]", "ok" },
		{ OPTIC_UP, 180, "'rx_los':[],'tx_los':[],'rx_lol':[3]", "critical" },
		{ OPTIC_UP, 5, "'rx_los':[],'tx_los':[],'rx_lol':[1,2,3,4]", "critical" },
		{ "'link':'up'", 180, NULL, "ok" },
		{ "'link':'up'", 5, NULL, "critical" },
		{ "'link':'up','module':{'kind':'passive-copper'}", 5, NULL, "critical" },
		{ "'link':'up','module':{'kind':'passive-copper'}", 180, NULL, "ok" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		(void)teardown(state);
		(void)setup(state);

		struct bench *bench = *state;

		feed(bench, 0, "port", cases[i].port);
		outage(bench, DAYS(1), cases[i].seconds, cases[i].flags);
		outage(bench, DAYS(3), cases[i].seconds, cases[i].flags);
		tick(bench, DAYS(3.5));
		assert_state(bench, cases[i].state);
	}
}

static void flapping_that_goes_on_after_a_restart_is_the_links_own(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 10, 1);
	outage(bench, DAYS(1), 180, ALL_DARK);
	for (int i = 1; i <= 4; i++)
		flap(bench, DAYS(1) + 180 + 50 * i, 1);
	tick(bench, DAYS(1.5));
	assert_state(bench, "critical");
}

static void a_restart_of_the_far_end_does_not_prolong_a_drain(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 10, 1);
	flap(bench, 200, 1);
	outage(bench, DAYS(0.5), 180, ALL_DARK);
	tick(bench, DAYS(0.9));
	assert_state(bench, "critical");
	tick(bench, DAYS(1.1));
	assert_state(bench, "ok");
}

static void a_common_cause_warns_but_drains_only_if_it_is_the_hosts(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed_on(bench, "eth1", 0, "port", OPTIC_UP);
	for (int day = 1; day <= 4; day++) {
		const char *flags = day <= 2 ? ALL_DARK : "'rx_los':[],'voltage_low_alarm':true";

		assert_never(bench, "critical");
		flap_on(bench, "eth0", DAYS(day), 1, flags);
		flap_on(bench, "eth1", DAYS(day) + 1, 1, flags);
		tick(bench, DAYS(day) + 100);
		restart(bench);
		assert_status(bench, "eth0", day < 4 ? "\"warning\"" : "\"critical\"");
	}
}

static void a_common_cause_is_excused_only_four_times_a_day(void **state)
{
	struct bench *bench = *state;

	feed_on(bench, "eth0", 0, "port", "'link':'up'");
	feed_on(bench, "eth1", 0, "port", "'link':'up'");
	for (int hour = 1; hour <= 6; hour++) {
		flap_on(bench, "eth0", hour * 3600, 1, NULL);
		flap_on(bench, "eth1", hour * 3600 + 0.1, 1, NULL);
		tick(bench, hour * 3600 + 1800);
		if (hour < 6)
			assert_never(bench, "critical");
	}
	assert_health(bench, "eth0", "critical");
}

static void a_port_that_is_slower_than_the_site_expects_cannot_pass(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[expect]\nports = 1\nspeed = 1600G");
	feed(bench, 0, "port", OPTIC_UP);
	verify(bench, 0, "", LIGHT());
	assert_said(bench, VERIFICATION, "reasons", "the 1600G that the site expects");
}

static struct error expectations(const struct bench *bench)
{
	CLEANUP(json_decref) json_t *list = engine_describe_expectations(bench->engine, "");
	struct error text = { "" };

	JSON_EACH(each, list)
		TEXT_APPEND(text.message, "%s: %s. ", json_get_text(each, "state"),
			    json_get_text(each, "reason"));
	return text;
}

static void a_site_can_say_what_it_expects(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\nstartup_grace = 10min\n[expect]\nports = 8\nspeed = 800G\n"
			   "[expect:front*]\nports = 1\nspeed = 200 Gb/s");
	add_rails(bench, "DR8");
	add_port(bench, "front0", 100, "", "LR4");
	feed(bench, 0, "port", "'admin':'up','link':'down'");
	assert_contains(expectations(bench).message,
			"unknown: 7 of 8 expected ports in use at 800G.");
	tick(bench, 600);
	assert_contains(expectations(bench).message, "critical: 7 of 8");
	assert_status(bench, "front0", "it runs at 100G, and the site expects 200G");
	feed(bench, 601, "port", OPTIC_UP);
	assert_string_equal(expectations(bench).message,
			    "ok: 8 of 8 expected ports in use at 800G. "
			    "critical: 0 of 1 expected port front* in use at 200G. ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_rail_that_is_slower_than_its_peers_is_unfit),
		TEST(without_optics_to_go_by_only_a_lone_port_is_an_outlier),
		TEST(a_port_that_comes_back_slower_is_unfit_until_that_is_accepted),
		TEST(a_speed_that_somebody_set_is_the_new_normal),
		TEST(a_port_that_is_degraded_to_half_is_unfit_and_cannot_pass),
		TEST(a_pass_ends_the_maintenance_that_is_going_on),
		TEST(a_missing_nic_is_critical_after_the_grace_until_it_is_dismissed),
		TEST(only_a_port_that_was_in_use_is_missed),
		TEST(a_file_shows_a_missing_nic_by_its_silence_in_the_next_boot),
		TEST(a_boot_with_the_clock_years_ahead_ends_no_drain),
		TEST(a_port_whose_state_was_lost_is_never_fit),
		TEST(a_storm_drains_in_observe_mode),
		TEST(restarts_of_the_far_end_are_no_episodes),
		TEST(what_is_not_like_a_restart_still_drains),
		TEST(flapping_that_goes_on_after_a_restart_is_the_links_own),
		TEST(a_restart_of_the_far_end_does_not_prolong_a_drain),
		TEST(a_common_cause_warns_but_drains_only_if_it_is_the_hosts),
		TEST(a_default_route_or_an_unread_optic_does_not_hide_a_slow_rail),
		TEST(a_new_ring_size_does_not_choose_a_speed),
		TEST(a_common_cause_is_excused_only_four_times_a_day),
		TEST(a_port_that_is_slower_than_the_site_expects_cannot_pass),
		TEST(a_site_can_say_what_it_expects),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
