// SPDX-License-Identifier: GPL-2.0-or-later
/* What the engine makes of an InfiniBand port's states, rates and counters. */
#include "bench.h"
#include "model/infiniband.h"

#define IB "'admin':'up','layer':'infiniband','driver':'mlx5_core','nic_firmware':'1 (A)',"
#define NDR "'speed_mbps':400000,'lane_count':4"

static void describe(struct bench *bench, double second, const char *keys)
{
	feed_format(bench, "mlx5_0/1", second, "port", IB "'change':'%s',%s",
		    second ? "mode" : "found", keys);
}

/* A sample each second, with a counter that rises by `step` in each. Returns the next time. */
static int count_up(struct bench *bench, int from, int seconds, const char *metric, double step)
{
	for (int i = 0; i < seconds; i++)
		feed_format(bench, "mlx5_0/1", from + i, "sample", "'metrics':{'%s':%.0f}", metric,
			    floor(step * i));
	return from + seconds;
}

static void states_and_rates_are_read_as_sysfs_and_ibstat_spell_them(void **state)
{
	static const struct {
		const char *logical, *physical;
		enum ib_condition condition;
	} cases[] = {
		{ "4: ACTIVE", "5: LinkUp", IB_ACTIVE },
		{ "Active", "LinkErrorRecovery", IB_ACTIVE },
		{ "5: ACTIVE_DEFER", "6: LinkErrorRecovery", IB_ACTIVE },
		{ "Initializing", "LinkUp", IB_NO_MANAGER },
		{ "3: ARMED", "0: <unknown>", IB_NO_MANAGER },
		{ "1: DOWN", "5: LinkUp", IB_DOWN },
		{ "Down", "PortConfigurationTraining", IB_DOWN },
		{ "Active", "Polling", IB_DOWN },
		{ "1: DOWN", "7: Phy Test", IB_DOWN },
		{ "Down", "Disabled", IB_DISABLED },
		{ "", "55", IB_UNSTATED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(ib_condition_of(ib_logical_by_name(cases[i].logical),
						 ib_physical_by_name(cases[i].physical)),
				 cases[i].condition);
	assert_int_equal(ib_rate_parse("2.5 Gb/sec (1X SDR)").mbps, 2500);
	assert_int_equal(ib_rate_parse("168 Gb/sec (12X FDR)").lanes, 12);
	assert_int_equal(ib_rate_parse("400").lanes, 0);
	assert_int_equal(ib_rate_parse("nan (4X)").mbps + ib_rate_parse("1e99").mbps, 0);
}

static void errors_are_a_warning_until_they_pass_the_standards_limit(void **state)
{
	static const struct {
		const char *metric;
		double step;
		int seconds;
		const char *health;
	} cases[] = {
		{ "rx_symbol_errors", 0, 70, "ok" },
		{ "rx_symbol_errors", 0.2, 70, "warning" },
		{ "rx_symbol_errors", 5000, 2, "warning" },
		{ "rx_symbol_errors", 42000, 2, "critical" },
		{ "rx_symbol_errors", 600, 3, "critical" },
		{ "rx_symbol_errors", 3, 70, "critical" },
		{ "rx_crc_errors", 0.2, 70, "warning" },
		{ "rx_crc_errors", 100, 5, "critical" },
		{ "ib_link_recoveries", 1, 2, "warning" },
		{ "ib_link_recoveries", 3, 5, "critical" },
		{ "ib_link_recoveries", 1 / 60.0, 200, "critical" },
		{ "ib_integrity_errors", 1, 12, "critical" },
		{ "ib_effective_errors", 1000, 200, "ok" },
		{ "fec_uncorrectable_blocks", 1000, 200, "ok" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		void *bench;

		setup(&bench);
		describe(bench, 0, "'link':'up'," NDR);
		count_up(bench, 1, cases[i].seconds, cases[i].metric, cases[i].step);
		assert_state((struct bench *)bench, cases[i].health);
		teardown(&bench);
	}
}

static void a_flood_drains_for_as_long_as_its_counter_is_stuck(void **state)
{
	struct bench *bench = *state;

	describe(bench, 0, "'link':'up'," NDR);
	count_up(bench, 1, 5, "rx_symbol_errors", 16000);
	assert_results(bench, "");
	describe(bench, 6, "'link':'up','stuck_counters':['rx_symbol_errors']," NDR);
	restart_without_samples(bench);
	tick(bench, 3 * 86400);
	assert_health(bench, "mlx5_0/1", "critical");
	assert_status(bench, "mlx5_0/1", "symbol_error is stuck at 65535");
	describe(bench, 3 * 86400, "'link':'up'," NDR);
	tick(bench, 4 * 86400 + 1);
	assert_health(bench, "mlx5_0/1", "ok");
}

static void errors_of_a_down_or_a_maintenance_do_not_count(void **state)
{
	struct bench *bench = *state;

	describe(bench, 0, "'link':'up'," NDR);
	count_up(bench, 1, 1, "rx_symbol_errors", 0);
	flap_on(bench, "mlx5_0/1", 1.5, 1, NULL);
	feed_on(bench, "mlx5_0/1", 2, "sample", "'metrics':{'rx_symbol_errors':60000}");
	feed_format(bench, "mlx5_0/1", 10, "command", "'command':'maintenance','until':'%s'",
		    timestamp_format(START + 2000 * SECOND).text);
	count_up(bench, 11, 5, "rx_symbol_errors", 10000);
	assert_never(bench, "critical");
}

static void a_port_that_waits_long_after_a_flap_names_the_fabric(void **state)
{
	struct bench *bench = *state;

	describe(bench, 0, "'link':'up'," NDR);
	feed_on(bench, "mlx5_0/1", 10, "link-down", "");
	describe(bench, 15, "'link':'down','ib_state':'no-manager'," NDR);
	count_up(bench, 16, 10, "rx_symbol_errors", 0);
	assert_health(bench, "mlx5_0/1", "unknown");
	assert_null(strstr(said(bench, RECORD_INCIDENT, "cause").message, "subnet"));
	count_up(bench, 26, 25, "rx_symbol_errors", 0);
	assert_said(bench, INCIDENT, "cause", "subnet-manager");
	assert_said(bench, INCIDENT, "advice", "leave the link alone");
	restart(bench);
	tick(bench, 60);
	assert_health(bench, "mlx5_0/1", "critical");
	assert_status(bench, "mlx5_0/1", "the fault is the fabric's");
}

static void the_subnet_manager_and_a_silent_nic_get_the_grace(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\nstartup_grace = 10min\n");
	describe(bench, 0, "'link':'down','ib_state':'no-manager'," NDR);
	feed_on(bench, "mlx5_1/1", 0, "port",
		IB "'change':'found','link':'up','ib_state':'unreadable'");
	tick(bench, 599);
	assert_states(bench, "unknown unknown");
	tick(bench, 601);
	assert_states(bench, "unknown unknown critical critical");
}

static void outages_of_the_subnet_manager_count_for_no_rule(void **state)
{
	struct bench *bench = *state;

	describe(bench, 0, "'link':'up'," NDR);
	for (int at = 100; at < 2000; at += 100) {
		feed_on(bench, "mlx5_0/1", at, "link-down", "'provisional':true");
		feed_on(bench, "mlx5_0/1", at, "host-cause", "'by':'fabric'");
		feed_on(bench, "mlx5_0/1", at + 5, "link-up", "");
	}
	assert_never(bench, "critical");
	assert_said(bench, INCIDENT, "side", "far-end");
	assert_status(bench, "mlx5_0/1", "\"flaps_24h\":0");
}

static void a_lower_speed_is_nobodys_choice_until_it_is_accepted(void **state)
{
	struct bench *bench = *state;

	describe(bench, 0, "'link':'up'," NDR);
	describe(bench, 10, "'link':'up','speed_mbps':200000,'lane_count':2");
	restart(bench);
	tick(bench, 20);
	assert_health(bench, "mlx5_0/1", "critical");
	feed_on(bench, "mlx5_0/1", 30, "command", "'command':'restore'");
	assert_health(bench, "mlx5_0/1", "ok");
}

static void one_lane_is_critical_by_itself_unless_it_is_xdr(void **state)
{
	struct bench *bench = *state;

	describe(bench, 0, "'link':'up','speed_mbps':100000,'lane_count':1");
	assert_said(bench, HEALTH, "reasons", "only one lane");
	assert_state(bench, "critical");
	describe(bench, 10, "'link':'up','speed_mbps':200000,'lane_count':1");
	assert_state(bench, "ok");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(states_and_rates_are_read_as_sysfs_and_ibstat_spell_them),
		cmocka_unit_test(errors_are_a_warning_until_they_pass_the_standards_limit),
		TEST(a_flood_drains_for_as_long_as_its_counter_is_stuck),
		TEST(errors_of_a_down_or_a_maintenance_do_not_count),
		TEST(a_port_that_waits_long_after_a_flap_names_the_fabric),
		TEST(the_subnet_manager_and_a_silent_nic_get_the_grace),
		TEST(outages_of_the_subnet_manager_count_for_no_rule),
		TEST(a_lower_speed_is_nobodys_choice_until_it_is_accepted),
		TEST(one_lane_is_critical_by_itself_unless_it_is_xdr),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
