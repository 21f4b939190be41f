// SPDX-License-Identifier: GPL-2.0-or-later
/* What real drivers say of a NIC, and what the engine makes of downs that are the host's. */
#include <rdma/rdma_netlink.h>

#include "bench.h"
#include "kernel/named_counters.h"
#include "kernel/queue_pairs.h"

static void disown(struct bench *bench, double since, double second, const char *by, int count)
{
	feed_format(bench, "eth0", second, "host-cause", "'by':'%s','count':%d,'since':'%s'", by,
		    count, timestamp_format(START + llround((since + 1000) * SECOND)).text);
}

static void bounce(struct bench *bench, double second, bool provisional)
{
	feed(bench, second, "link-down", provisional ? "'provisional':true" : "");
	feed(bench, second + 0.05, "link-up", "");
	disown(bench, second, second + (provisional ? 0.06 : 3), "driver", 1);
	if (provisional)
		feed(bench, second + 0.07, "snapshot", "'flags':{'rx_los':[],'tx_los':[]}");
}

static void bounces_are_the_hosts_incidents_and_count_for_no_rule(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	for (int burst = 0; burst < 3; burst++)
		for (int i = 0; i < 10; i++)
			bounce(bench, 10 + 610 * burst + i, true);
	assert_results(bench, "");
	assert_said(bench, INCIDENT, "side", "host");
	assert_said(bench, INCIDENT, "cause", "host-software");
	assert_said(bench, INCIDENT, "evidence", "the wire stayed up");
	for (int restarts = 0; restarts < 2; restarts++, restart(bench)) {
		tick(bench, 1300 + restarts);
		assert_health(bench, "eth0", "ok");
		assert_status(bench, "eth0", "\"flaps_24h\":0");
	}

	/* A flap of the link is another matter, however soon it follows. */
	bounce(bench, 2000, true);
	flap_on(bench, "eth0", 2001, 1, "'rx_los':[2]");
	assert_null(strstr(said(bench, RECORD_INCIDENT, "candidates").message, "host"));
	assert_status(bench, "eth0", "\"flaps_24h\":1");
}

static void a_flap_that_turns_out_to_be_the_hosts_is_taken_back(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	for (int i = 0; i < 8; i++)
		bounce(bench, 10 + 70 * i, false);
	assert_said(bench, INCIDENT, "cause", "host-software");
	assert_null(strstr(told(bench, RECORD_ACTION, "action").message, "drain"));
	assert_health(bench, "eth0", "ok");
	assert_status(bench, "eth0", "\"flaps_24h\":0");

	/* No more than it names, and none from before its time. */
	flap(bench, 1000, 1);
	feed(bench, 1010, "link-down", "'count':3,'timing':'counter'");
	feed(bench, 1010, "link-up", "'count':3,'timing':'counter'");
	disown(bench, 1010, 1011, "driver", 2);
	assert_status(bench, "eth0", "\"flaps_24h\":2");
	disown(bench, 1010, 1012, "driver", 9);
	assert_status(bench, "eth0", "\"flaps_24h\":1");
	assert_null(strstr(said(bench, RECORD_INCIDENT, "cause").message, "host-software"));
}

static void reset_nic(struct bench *bench, double second)
{
	feed(bench, second, "link-down", "'provisional':true");
	disown(bench, second, second + 0.01, "reset", 1);
	feed(bench, second + 0.01, "snapshot", "'error':'the NIC is out of service'");
	feed(bench, second + 12, "link-up", "");
}

static void a_reset_is_no_flap_but_a_nic_that_keeps_resetting_is_drained(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	reset_nic(bench, 10);
	assert_said(bench, INCIDENT, "cause", "nic-reset");
	assert_said(bench, INCIDENT, "confidence", "high");
	assert_status(bench, "eth0", "\"flaps_24h\":0");
	assert_health(bench, "eth0", "warning");
	reset_nic(bench, 3600);
	assert_health(bench, "eth0", "critical");
}

static void a_reset_fails_a_burn_in(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 1, "command", "'command':'verify','id':'v','for_s':300");
	shine(bench, 2, 90, LIGHT());
	reset_nic(bench, 100);
	shine(bench, 120, 300, LIGHT());
	assert_said(bench, VERIFICATION, "result", "fail");
}

/* Bins of 0, 1, 2, 3, 4 to 5, 6 to 7, 8 to 11 and 12 to 15 bad symbols. */
static void count_merged(struct bench *bench, double second, double bins[16], double ber,
			 double burst)
{
	static const int lowest[16] = { 0, 1, 2, 3, 4, 4, 6, 6, 8, 8, 8, 8, 12, 12, 12, 12 };
	double error = 1 - pow(1 - ber, 10), count = 4.7e9 * pow(1 - error, 544);
	struct error list = { "" };

	for (int bin = 0; bin < 16; bin++) {
		bins[lowest[bin]] += floor(count + (bin ? 1e4 * pow(burst, bin) : 0));
		count *= (544.0 - bin) / (bin + 1) * error / (1 - error);
	}
	for (int bin = 0; bin < 16; bin++)
		if (lowest[bin] == bin)
			TEXT_APPEND(list.message, "%s%.0f", bin ? "," : "", bins[bin]);
		else
			TEXT_APPEND(list.message, ",null");
	feed_format(bench, "eth0", second, "sample", "'metrics':{'fec_bins':[%s]}", list.message);
}

static void bins_that_span_several_counts_still_show_a_heavy_tail(void **state)
{
	struct bench *bench = *state;
	double bins[16] = {};

	feed(bench, 0, "port", "'link':'up','speed_mbps':800000");
	for (int i = 0; i < 60; i++)
		count_merged(bench, 30 * i, bins, i % 7 ? 1e-8 : 2e-4, 0);
	assert_states(bench, "ok");
	for (int i = 60; i < 400; i++)
		count_merged(bench, 30 * i, bins, 1e-8, i < 380 ? 0 : 0.4);
	assert_said(bench, HEALTH, "reasons", "errors come in bursts");
}

static void counters_are_found_by_their_drivers_names(void **state)
{
	static const char names[][32] = {
		"rx_prio3_pause",	 "rx_prio3_pause_duration",    "rx_prio6_pause",
		"tx_prio3_pause",	 "total_success_recovery_phy", "frames_rx_bad_fcs",
		"mac_remote_faults.nic", "rx_corrected_bits_phy_more",
	};
	static const uint64_t values[] = { 5, 1000, 2, 0, 3, 4, 6, 9 };
	struct reading reading = {};

	assert_false(named_counters_pick((const uint8_t *)names[7], NULL, 1, &reading));
	assert_true(
		named_counters_pick((const uint8_t *)names, values, ARRAY_SIZE(names), &reading));

	CLEANUP(json_decref) json_t *found = reading_metrics_to_json(&reading);
	CLEANUP(free) char *text = json_dumps(found, JSON_COMPACT | JSON_SORT_KEYS);

	assert_string_equal(text,
			    "{\"mac_remote_faults\":6,\"pfc_rx_pauses\":7,\"pfc_tx_pauses\":0,"
			    "\"phy_recoveries\":3,\"rx_crc_errors\":4}");
}

enum {
	GSI = 1,
	RC = 2,
	UD = 4,
	DOMAIN = -1,
	INIT = 1,
	RTS = 3
};

static void list_resource(struct rdma_users *users, int type, int qp_state, bool of_kernel)
{
	char buffer[256] __attribute__((aligned(8))) = {};
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct nlattr *table = mnl_attr_nest_start(
		message, type == DOMAIN ? RDMA_NLDEV_ATTR_RES_PD : RDMA_NLDEV_ATTR_RES_QP);
	struct nlattr *entry =
		mnl_attr_nest_start(message, type == DOMAIN ? RDMA_NLDEV_ATTR_RES_PD_ENTRY
							    : RDMA_NLDEV_ATTR_RES_QP_ENTRY);

	if (type != DOMAIN) {
		mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, type);
		mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_STATE, qp_state);
	}
	if (of_kernel)
		mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_KERN_NAME, "mlx5_ib");
	mnl_attr_nest_end(message, entry);
	mnl_attr_nest_end(message, table);
	rdma_users_add(message, users);
}

static void a_roce_bond_is_idle_and_a_program_without_listed_queue_pairs_is_not(void **state)
{
	struct rdma_users bond = {};

	list_resource(&bond, DOMAIN, 0, true);
	list_resource(&bond, GSI, RTS, true);
	list_resource(&bond, UD, RTS, true);
	list_resource(&bond, UD, RTS, true);
	list_resource(&bond, RC, INIT, true);
	assert_int_equal(rdma_users_count(bond), 0);

	struct rdma_users devx = bond, storage = bond;

	list_resource(&devx, DOMAIN, 0, false);
	assert_int_equal(rdma_users_count(devx), 1);
	list_resource(&devx, UD, RTS, false);
	list_resource(&devx, RC, RTS, false);
	assert_int_equal(rdma_users_count(devx), 2);
	list_resource(&storage, RC, RTS, true);
	assert_int_equal(rdma_users_count(storage), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(bounces_are_the_hosts_incidents_and_count_for_no_rule),
		TEST(a_flap_that_turns_out_to_be_the_hosts_is_taken_back),
		TEST(a_reset_is_no_flap_but_a_nic_that_keeps_resetting_is_drained),
		TEST(a_reset_fails_a_burn_in),
		TEST(bins_that_span_several_counts_still_show_a_heavy_tail),
		cmocka_unit_test(counters_are_found_by_their_drivers_names),
		cmocka_unit_test(
			a_roce_bond_is_idle_and_a_program_without_listed_queue_pairs_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
