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
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
