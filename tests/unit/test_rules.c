// SPDX-License-Identifier: GPL-2.0-or-later
/* Rules with several conditions, or with a hook beside their action. */
#include "bench.h"

static void all_conditions_must_hold(void **state)
{
	struct bench *bench = *state;

	reconfigure(
		bench,
		"[rule:hot]\nwhen = temperature_c > 60 AND flaps >= 2\nwithin = 1h\nfor = 1min\n"
		"action = drain");
	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 1, 1);

	int at = shine(bench, 10, 30, LIGHT(.celsius = 11));

	flap(bench, at, 1);
	tick(bench, 69);
	assert_state(bench, "warning");
	tick(bench, 70);
	assert_said(bench, HEALTH, "reasons",
		    "2 flaps in 60 min, and Temperature is 61.00 C, for 60 s (rule hot)");
}

static void two_counts_share_the_window(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[rule:both]\nwhen = flaps >= 1 and lossy_minutes >= 1\nwithin = "
			   "10min\naction = drain");
	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 1, 1);
	for (int i = 0; i < 2; i++)
		feed_format(bench, "eth0", 700 + i, "sample",
			    "'metrics':{'fec_uncorrectable_blocks':%d}", i);
	assert_never(bench, "critical");
	flap(bench, 800, 1);
	assert_status(bench, "eth0",
		      "1 flap in 10 min, and 1 minute with uncorrectable blocks in 10 min");
}

static void a_rule_goes_by_the_side_at_fault(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[rule:repeated]\naction = none\n"
			   "[rule:ours]\nwhen = side = host or optic and flaps >= 2\nwithin = "
			   "1h\naction = drain");
	feed(bench, 0, "port", OPTIC_UP);
	flap_on(bench, "eth0", 1, 3, "'rx_los':[1,2,3,4]");
	assert_never(bench, "critical");
	flap_on(bench, "eth0", 100, 1, "'rx_los':[],'tx_fault':[1]");
	assert_said(bench, HEALTH, "reasons", "4 flaps in 60 min, and the verdict is optic:");
}

static void a_rule_goes_by_the_lane_spread_and_blames_the_lane(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench,
		    "[rule:uneven]\nwhen = lane_spread > 2.5 dB\nfor = 1min\naction = degrade");
	feed(bench, 0, "port", OPTIC_UP);

	int at = shine(bench, 0, 300, LIGHT(.rx = -4, .lane_rx = -2));

	assert_results(bench, "");
	shine(bench, at, 90, LIGHT(.rx = -4, .lane_rx = -3));
	assert_said(bench, ACTION, "why", "the lane spread is 3.0 dB on lane 4");
	assert_said(bench, ACTION, "lanes", "[4]");
}

static void a_rule_goes_by_capacity_but_not_by_an_outage(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[rule:share]\nwhen = capacity < 90%\naction = drain\n"
			   "[rule:speed]\nwhen = capacity <= 600G\naction = warn");
	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 10, "link-down", "");
	feed(bench, 20, "link-up", "");
	assert_never(bench, "critical");
	feed(bench, 20, "port", "'link':'up','speed_mbps':600000");
	assert_said(bench, HEALTH, "reasons", "the capacity is 600 of 800G (rule share)");
	assert_said(bench, HEALTH, "reasons", "(rule speed)");
}

static void one_rule_drains_and_runs_its_hook_once(void **state)
{
	static const char *const spellings[] = { "drain and run", "run and drain", "drain, run" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		(void)teardown(state);
		(void)setup(state);

		struct bench *bench = *state;
		char text[200] =
			"[rule:page]\nwhen = flaps >= 1\nwithin = 1h\ncommand = /bin/true\n";

		TEXT_APPEND(text, "action = %s", spellings[i]);
		reconfigure(bench, text);
		feed(bench, 0, "port", OPTIC_UP);
		flap(bench, 1, 1);
		assert_state(bench, "critical");
		assert_said(bench, ACTION, "command", "/bin/true");
		answer(bench, 2, "'result':'failed'");
		restart(bench);
		flap(bench, 100, 1);
		assert_results(bench, "requested failed");
		assert_health(bench, "eth0", "critical");
	}
}

static void a_hook_runs_beside_a_list_of_actions(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[rule:page]\nwhen = flaps >= 2\nwithin = 1h\ncommand = /bin/true\n"
			   "action = degrade, drain and run");
	feed(bench, 0, "port", OPTIC_UP);
	flap(bench, 1, 2);
	assert_string_equal(told(bench, RECORD_ACTION, "action").message, "run degrade");
	assert_results(bench, "requested refused");
	assert_state(bench, "critical");
}

static void mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "[rule:a]\nwhen = flaps >= 1 and", "needs a condition on each side" },
		{ "[rule:a]\nwhen = flaps>1 and flaps>2 and flaps>3 and flaps>4 and flaps>5",
		  "at most 4" },
		{ "[rule:a]\nwhen = penalty > 1 and flaps > 1", "a penalty goes with no other" },
		{ "[rule:a]\nwhen = side = laser-wear",
		  "is not one of host, optic, fiber, far-end" },
		{ "[rule:a]\nwhen = capacity > 75%", "expected < or <=" },
		{ "[rule:a]\nwhen = capacity < 400", "not a speed with a unit" },
		{ "[rule:a]\nwhen = lane_spread > 2 mW", "not a number of dB" },
		{ "[rule:a]\nwhen = flaps > 1\nwithin = 1h\nfor = 1h\naction = warn",
		  "takes within instead" },
		{ "[rule:a]\naction = drain and degrade", "joins run to another action" },
		{ "[rule:a]\naction = drain and run and run", "run is listed twice" },
		{ "[rule:a]\nwhen = capacity < 1T\naction = drain and run",
		  "command: this key is missing" },
		{ "[expect]\nspeed = 800G", "ports: this key is missing from [expect]" },
		{ "[expect:eth0 eth1]", "is not one pattern" },
		{ "[daemon]\nspeed = 800G", "unknown key" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(fclose)
		FILE *file = must(fmemopen((void *)cases[i][0], strlen(cases[i][0]), "r"));
		struct config config = config_default();
		struct error error;

		assert_true(config_read(&config, file, "test", &error) < 0);
		assert_contains(error.message, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(all_conditions_must_hold),
		TEST(two_counts_share_the_window),
		TEST(a_rule_goes_by_the_side_at_fault),
		TEST(a_rule_goes_by_the_lane_spread_and_blames_the_lane),
		TEST(a_rule_goes_by_capacity_but_not_by_an_outage),
		TEST(one_rule_drains_and_runs_its_hook_once),
		TEST(a_hook_runs_beside_a_list_of_actions),
		TEST(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
