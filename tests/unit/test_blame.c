// SPDX-License-Identifier: GPL-2.0-or-later
/* Which direction of a link is bad, by the NIC's firmware and by the far port's counters. */
#include "bench.h"

#define IB_UP "'change':'found','admin':'up','link':'up','layer':'infiniband','speed_mbps':400000"
#define BLAME(code) "'from_firmware':true,'last_down':'its words','last_down_code':'" code "'"

static double odds_of(const struct bench *bench, const char *cause)
{
	return fmax(json_get_number(last(bench, RECORD_INCIDENT)->incident.default_odds, cause), 0);
}

static double inbound(const struct bench *bench)
{
	return odds_of(bench, "receiver") + odds_of(bench, "far-transmitter");
}

static double outbound(const struct bench *bench)
{
	return odds_of(bench, "transmitter") + odds_of(bench, "far-receiver");
}

static void flap_and_hear(struct bench *bench, const char *snapshot)
{
	feed(bench, 0, "port", IB_UP);
	flap(bench, 10, 1);
	assert_true(fabs(inbound(bench) - outbound(bench)) < 0.01);
	feed(bench, 12, "snapshot", snapshot);
}

static void our_receiver_gave_up(void **state)
{
	flap_and_hear(*state, BLAME("inbound"));
	assert_true(inbound(*state) > 5 * outbound(*state));
	assert_said(*state, INCIDENT, "evidence", "firmware said of the last down: its words");
}

static void the_far_receiver_gave_up(void **state)
{
	flap_and_hear(*state, BLAME("outbound"));
	assert_true(outbound(*state) > 5 * inbound(*state));
}

static void a_status_code_is_evidence_beside_the_drivers_reason(void **state)
{
	flap_and_hear(*state, "'reason':'polling'");
	feed(*state, 13, "snapshot",
	     "'from_firmware':true,'reason':'Too hot (status 1030)','reason_code':'overheated'");
	assert_said(*state, INCIDENT, "cause", "overheating");
	assert_said(*state, INCIDENT, "evidence", "the driver said: polling");
	assert_said(*state, INCIDENT, "evidence", "firmware said: Too hot (status 1030)");
}

static void the_far_ends_reason_counts_after_a_long_outage(void **state)
{
	feed(*state, 0, "port", IB_UP);
	feed(*state, 10, "link-down", "");
	feed(*state, 3610, "link-up", "");
	assert_said(*state, INCIDENT, "cause", "unknown");
	feed(*state, 3612, "snapshot", BLAME("far-closed"));
	assert_said(*state, INCIDENT, "cause", "far-shutdown");
}

static void what_a_technician_unplugs_later_is_no_symptom(void **state)
{
	feed(*state, 0, "port", IB_UP);
	feed(*state, 10, "link-down", "");
	feed(*state, 3000, "snapshot",
	     "'from_firmware':true,'reason':'Cable is unplugged','reason_code':'no-cable'");
	assert_said(*state, INCIDENT, "cause", "unknown");
}

static void the_blame_is_of_an_older_down_if_the_wire_stayed_up(void **state)
{
	feed(*state, 0, "port", PORT_UP);
	feed(*state, 10, "link-down", "'provisional':true");
	feed(*state, 10.1, "host-cause", "'by':'driver','count':1");
	feed(*state, 10.2, "link-up", "");
	feed(*state, 12, "snapshot", BLAME("unplugged"));
	assert_said(*state, INCIDENT, "cause", "host-software");
	assert_null(strstr(said(*state, RECORD_INCIDENT, "evidence").message, "firmware"));
}

static void the_firmware_neither_settles_a_down_nor_silences_the_optic(void **state)
{
	feed(*state, 0, "port", OPTIC_UP);
	read_light(*state, 1, "sample", LIGHT());
	feed(*state, 10, "link-down", "'provisional':true");
	feed(*state, 10.1, "snapshot", BLAME("closed"));
	feed(*state, 10.2, "reconfigure", "'what':'the MTU','count':1");
	feed(*state, 10.3, "link-up", "'planned':true");
	assert_status(*state, "eth0", "\"flaps_24h\":0");

	feed(*state, 100, "link-down", "");
	feed(*state, 101, "snapshot", BLAME("inbound"));
	assert_null(strstr(said(*state, RECORD_INCIDENT, "evidence").message, "did not answer"));
}

/* A sample each second, and the far port's count in every fifth. Returns the time of the next. */
static int count_errors(struct bench *bench, int from, int seconds, int here, int recoveries,
			int far)
{
	for (int at = from; at < from + seconds; at++) {
		char theirs[64] = "";

		if (at % 5 == 0 && far >= 0)
			TEXT_APPEND(theirs, ",'far_rx_symbol_errors':%d", 900 + far * at);
		feed_format(bench, "eth0", at, "sample",
			    "'metrics':{'rx_symbol_errors':%d,'ib_link_recoveries':%d%s}",
			    here * at, recoveries * at / 10, theirs);
	}
	return from + seconds;
}

static void errors_at_the_switch_alone_are_on_the_way_out(void **state)
{
	feed(*state, 0, "port", IB_UP);
	count_errors(*state, 1, 30, 0, 1, 1);
	assert_health(*state, "eth0", "warning");
	assert_true(outbound(*state) > 10 * inbound(*state));
	assert_said(*state, INCIDENT, "evidence", "symbol errors at the far end");
	assert_said(*state, INCIDENT, "symptom", "far-errors");
}

static void many_errors_at_the_switch_are_critical(void **state)
{
	feed(*state, 0, "port", IB_UP);
	count_errors(*state, 1, 30, 0, 0, 100);
	assert_health(*state, "eth0", "critical");
	assert_status(*state, "eth0", "symbol errors at the far end in");
}

static void a_clean_switch_port_makes_one_way_faults_likelier(void **state)
{
	feed(*state, 0, "port", IB_UP);

	int at = count_errors(*state, 1, 30, 1, 0, -1);
	double before = inbound(*state);

	count_errors(*state, at, 30, 1, 0, 0);
	assert_true(inbound(*state) > before + 0.1);
	assert_said(*state, INCIDENT, "evidence", "the far port counts no errors");
}

static void errors_both_ways_point_between_the_ends(void **state)
{
	feed(*state, 0, "port", IB_UP);
	count_errors(*state, 1, 30, 1, 0, 1);
	assert_true(inbound(*state) + outbound(*state) < 0.1);
	assert_true(odds_of(*state, "fiber-damage") > odds_of(*state, "far-transmitter"));
}

static void old_errors_and_those_of_a_down_are_not_the_switchs_word(void **state)
{
	feed(*state, 0, "port", IB_UP);
	count_errors(*state, 1, 30, 0, 0, 0);
	assert_health(*state, "eth0", "ok");
	flap(*state, 32, 1);
	feed(*state, 40, "sample", "'metrics':{'far_rx_symbol_errors':5000}");
	feed(*state, 45, "sample", "'metrics':{'far_rx_symbol_errors':0}");
	assert_said(*state, INCIDENT, "summary", "cause unknown");
	assert_null(strstr(status_of(*state, "eth0").message, "far end"));
}

static void a_tool_that_rounds_to_whole_dbm_raises_no_false_warning(void **state)
{
	feed(*state, 0, "port",
	     IB_UP ",'module':{'serial':'A','media_lane_count':4,'power_step_db':1}");

	int at = shine(*state, 0, 900, LIGHT());

	at = shine(*state, at, 600, LIGHT(.lane_tx = -1.001, .rx = 1, .lane_rx = -2));
	assert_never(*state, "warning");
	shine(*state, at, 120, LIGHT(.lane_rx = -4));
	assert_health(*state, "eth0", "warning");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(our_receiver_gave_up),
		TEST(the_far_receiver_gave_up),
		TEST(a_status_code_is_evidence_beside_the_drivers_reason),
		TEST(the_far_ends_reason_counts_after_a_long_outage),
		TEST(what_a_technician_unplugs_later_is_no_symptom),
		TEST(the_blame_is_of_an_older_down_if_the_wire_stayed_up),
		TEST(the_firmware_neither_settles_a_down_nor_silences_the_optic),
		TEST(errors_at_the_switch_alone_are_on_the_way_out),
		TEST(many_errors_at_the_switch_are_critical),
		TEST(a_clean_switch_port_makes_one_way_faults_likelier),
		TEST(errors_both_ways_point_between_the_ends),
		TEST(old_errors_and_those_of_a_down_are_not_the_switchs_word),
		TEST(a_tool_that_rounds_to_whole_dbm_raises_no_false_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
