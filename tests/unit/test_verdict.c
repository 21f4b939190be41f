// SPDX-License-Identifier: GPL-2.0-or-later
#include "bench.h"

#define DARK (-60)
#define ALL_LOST "'rx_los':[1,2,3,4],'rx_lol':[1,2,3,4]"

/* A healthy quarter of an hour, and then the link drops with the optic reading `light`. */
static void fail_with(struct bench *bench, struct light light)
{
	struct light snapshot = light;

	feed(bench, 0, "port", OPTIC_UP);
	shine(bench, 0, 900, LIGHT(.far = light.far));
	feed(bench, 890, "link-down", "");
	snapshot.far = false;
	read_light(bench, 890.01, "snapshot", snapshot);
	shine(bench, 900, 60, light);
}

static void each_cause_has_its_signature(void **state)
{
	static const struct {
		const char *summary;
		struct light light;
	} cases[] = {
		{ "far-end or fiber or optic: weak transmitter at the far end, or dirty connector, "
		  "or weak receiver, lane 4",
		  { .lane_rx = -7, .lane_snr = -7, .far = true } },
		{ "fiber: bent or damaged fiber, or dirty connector, lanes 1-4",
		  { .rx = -7, .far_rx = -6, .far = true } },
		{ "fiber: cut or unplugged fiber, lanes 1-4",
		  { .rx = DARK, .far_rx = DARK, .far = true, .flags = ALL_LOST } },
		{ "fiber: reflections (MPI), or dirty connector, lane 4",
		  { .lane_snr = -7, .flags = "'mpi':[4]" } },
		{ "optic: laser wear, lane 4", { .lane_bias = 1.5, .lane_tx = -1.5 } },
		{ "optic: sudden laser damage, lane 4",
		  { .lane_tx = -20, .flags = "'tx_fault':[4]" } },
		{ "optic: overheating", { .celsius = 31, .snr = -6, .bias = 1, .tx = -3 } },
		{ "optic: firmware fault", { .flags = ALL_LOST ",'firmware_fault':true" } },
		{ "host: electrical lanes, host lane 4",
		  { .lane_host_snr = -7, .flags = "'tx_lol':[4]" } },
		{ "host: power supply", { .volts = -0.3, .snr = -6 } },
		{ "far-end: fading laser at the far end, lane 4",
		  { .lane_rx = -7, .lane_far_tx = -7, .far = true } },
		{ "far-end: shutdown or restart of the far end, lanes 1-4",
		  { .rx = DARK, .far_tx = DARK, .far = true, .flags = ALL_LOST } },
		{ "far-end or fiber: shutdown or restart of the far end, or cut or unplugged "
		  "fiber, lanes 1-4",
		  { .rx = DARK, .flags = ALL_LOST } },
		{ "cause unknown", { .tx = DARK, .flags = "'tx_los':[1,2,3,4]" } },
		{ "cause unknown", {} },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		fail_with(*state, cases[i].light);
		assert_string_equal(last(*state, RECORD_INCIDENT)->incident.summary,
				    cases[i].summary);
		assert_int_equal(teardown(state) | setup(state), 0);
	}
}

static void a_down_without_evidence_blames_nobody(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	flap(bench, 10, 1);
	assert_said(bench, INCIDENT, "side", "unknown");
	assert_said(bench, INCIDENT, "summary", "cause unknown");
	assert_said(bench, INCIDENT, "confidence", "low");
}

static void the_drivers_reason_reaches_the_verdict(void **state)
{
	static const struct {
		const char *snapshot, *summary;
		enum confidence confidence;
	} cases[] = {
		{ "'reason':'overheated'", "optic: overheating", CONFIDENCE_HIGH },
		{ "'reason_code':'overheated'", "optic: overheating", CONFIDENCE_HIGH },
		{ "'reason':'power budget exceeded'", "host: power supply", CONFIDENCE_HIGH },
		{ "'reason':'no cable','reason_code':'power-budget'", "host: power supply",
		  CONFIDENCE_HIGH },
		{ "'reason':'no cable'", "optic: optic removed", CONFIDENCE_HIGH },
		{ "'reason':'module issue (CMIS module not ready)'",
		  "optic: firmware fault, or optic removed", CONFIDENCE_MEDIUM },
		{ "'reason':'module memory issue'", "optic: firmware fault, or optic removed",
		  CONFIDENCE_MEDIUM },
		{ "'reason':'calibration failed'",
		  "host: PCIe fault or NIC reset, or electrical lanes", CONFIDENCE_MEDIUM },
		/* An optic that has been switched off sees no light, which is not the fiber's
		   fault. */
		{ "'reason':'overheated','flags':{" ALL_LOST ",'tx_los':[1,2,3,4]}",
		  "optic: overheating", CONFIDENCE_HIGH },
		{ "'reason':'power budget exceeded','flags':{" ALL_LOST "}", "host: power supply",
		  CONFIDENCE_HIGH },
		/* Either end can be the cause of these. */
		{ "'reason':'link training failed (link inhibit timeout)'", "cause unknown",
		  CONFIDENCE_LOW },
		{ "'reason_code':'of-a-later-release'", "cause unknown", CONFIDENCE_LOW },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bench *bench = *state;

		feed(bench, 0, "port", OPTIC_UP);
		feed(bench, 10, "link-down", "");
		feed(bench, 10.01, "snapshot", cases[i].snapshot);
		assert_string_equal(last(bench, RECORD_INCIDENT)->incident.summary,
				    cases[i].summary);
		assert_int_equal(last(bench, RECORD_INCIDENT)->incident.confidence,
				 cases[i].confidence);
		assert_int_equal(teardown(state) | setup(state), 0);
	}
}

static void a_reason_that_only_the_second_snapshot_has_counts(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 10, "link-down", "");
	feed(bench, 10.01, "snapshot", "'reason':'autonegotiation failed (no partner detected)'");
	feed(bench, 10.26, "snapshot", "'reason':'overheated'");
	assert_said(bench, INCIDENT, "cause", "overheating");
}

static void an_optics_fault_goes_by_its_code_or_else_by_its_released_words(void **state)
{
	static const char *const cases[][2] = {
		{ "'fault_code':'transmitter'", "laser-damage" },
		{ "'fault_cause':'transmitter fault'", "laser-damage" },
		{ "'fault_cause':'TEC runaway'", "overheating" },
		{ "'fault_cause':'other words','fault_code':'temperature'", "overheating" },
		{ "'fault_cause':'code 77'", "firmware-fault" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		feed(*state, 0, "port", PORT_UP);
		feed_format(*state, "eth0", 10, "port",
			    "'module':{'serial':'A','state':'fault',%s}", cases[i][0]);
		assert_string_equal(last(*state, RECORD_INCIDENT)->incident.cause, cases[i][1]);
		assert_int_equal(teardown(state) | setup(state), 0);
	}
}

static void read_wide(struct bench *bench, int second, const char *type, unsigned count,
		      unsigned dim)
{
	char powers[1024] = "";

	for (unsigned lane = 1; lane <= count; lane++)
		TEXT_APPEND(powers, "%s%s", lane > 1 ? "," : "", lane == dim ? "0.2" : "1");
	feed_format(bench, "eth0", second, type,
		    "'metrics':{'temperature_c':50,'rx_power_mw':[%s]}", powers);
}

static void any_of_64_lanes_is_blamed_verified_and_taken_out(void **state)
{
	static const unsigned cases[][2] = { { 32, 17 }, { 32, 32 }, { 64, 33 }, { 64, 64 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unsigned count = cases[i][0], dim = cases[i][1];
		struct bench *bench = *state;

		feed_format(bench, "eth0", 0, "port",
			    "'link':'up','module':{'serial':'A','media_lane_count':%u}", count);
		for (int at = 0; at < 900; at += 30)
			read_wide(bench, at, "sample", count, 0);
		restart_without_samples(bench);
		feed(bench, 900, "command", "'command':'verify','for_s':120");
		for (int at = 900; at < 1080; at += 30)
			read_wide(bench, at, "sample", count, dim);
		assert_said(bench, HEALTH, "reasons", text_lanes(lane_bit(dim - 1)).text);
		assert_true(last(bench, RECORD_INCIDENT)->incident.lanes.value ==
			    lane_bit(dim - 1));

		const json_t *results = last(bench, RECORD_VERIFICATION)->verification.lane_results;

		assert_int_equal(json_array_size(results), count);
		for (unsigned lane = 1; lane <= count; lane++)
			assert_string_equal(
				json_get_text(json_array_get(results, lane - 1), "result"),
				lane == dim ? "fail" : "pass");
		flap(bench, 1100, 3);
		assert_int_equal(last(bench, RECORD_ACTION)->action.action, ACTION_DEGRADE);
		assert_true(last(bench, RECORD_ACTION)->action.lanes.value == lane_bit(dim - 1));
		assert_int_equal(teardown(state) | setup(state), 0);
	}
}

static void a_far_reading_from_before_the_loss_clears_nobody(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	shine(bench, 0, 900, LIGHT(.far = true));
	shine(bench, 900, 90, LIGHT(.lane_rx = -7));
	feed(bench, 965, "far-end",
	     "'far':{'source':'command','age_s':80,'metrics':{'tx_power_mw':[1.4,1.4,1.4,1.4]}}");
	assert_said(bench, INCIDENT, "side", "unknown");
	assert_said(bench, INCIDENT, "advice", "zfctl far-end eth0");
}

static void a_pasted_dump_revises_an_old_incident_even_over_crossed_lanes(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	shine(bench, 0, 900, LIGHT());
	shine(bench, 900, 3600, LIGHT(.lane_rx = -7));
	restart(bench);
	feed(bench, 4490, "far-end",
	     "'module':{'serial':'F'},'far':{'source':'pasted','metrics':{'tx_power_mw':[0.3,1.5,1."
	     "3,1.4]}}");
	assert_string_equal(told(bench, RECORD_INCIDENT, "side").message, "unknown far-end");
	assert_said(bench, INCIDENT, "lanes", "[4]");
	assert_said(bench, INCIDENT, "far_module", "\"F\"");
}

static void a_removal_is_a_cause_but_a_repair_is_not(void **state)
{
	struct bench *bench = *state;

	fail_with(bench, LIGHT(.lane_tx = -20));
	feed(bench, 4000, "port", "'change':'optic','link':'down','module':{}");
	feed(bench, 4060, "port", "'change':'optic','link':'down','module':{'serial':'B'}");
	feed(bench, 4070, "link-up", "");
	assert_said(bench, INCIDENT, "cause", "laser-damage");
	assert_said(bench, INCIDENT, "module", "\"serial\":\"A\"");
	assert_state(bench, "ok");

	feed(bench, 5000, "link-down", "");
	feed(bench, 5001, "port", "'change':'optic','link':'down','module':{}");
	assert_said(bench, INCIDENT, "cause", "removal");
}

static void ports_that_fail_together_share_a_cause(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed_on(bench, "eth1", 0, "port", OPTIC_UP);
	for (int i = 0; i < 2; i++) {
		feed_on(bench, i ? "eth0" : "eth1", 10 + i, "link-down", "");
		feed_on(bench, i ? "eth0" : "eth1", 10 + i, "snapshot", "'flags':{" ALL_LOST "}");
	}
	assert_said(bench, INCIDENT, "ports", "[\"eth0\",\"eth1\"]");

	struct error common = said(bench, RECORD_INCIDENT, "common_cause");

	feed(bench, 130, "link-up", "");
	feed_on(bench, "eth1", 131, "link-up", "");
	assert_string_equal(last(bench, RECORD_INCIDENT)->origin.port, "eth1");
	assert_said(bench, INCIDENT, "common_cause", common.message);
	assert_said(bench, INCIDENT, "cause", "far-shutdown");
}

static double estimate(const struct bench *bench, const char *key)
{
	CLEANUP(json_decref) json_t *object = record_to_json(last(bench, RECORD_OUTAGE));

	return json_get_number(object, key);
}

static void the_outage_estimate_learns_and_grows_as_it_lasts(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	for (int i = 1; i <= 41; i++) {
		if (i == 41)
			restart(bench);
		feed(bench, 700 * i, "link-down", "");
		feed(bench, 700 * i, "snapshot", "'flags':{'firmware_fault':true}");
		assert_said(bench, OUTAGE, "basis", i == 1 ? "defaults" : "history");
		if (i < 41)
			feed(bench, 700 * i + 45 + i % 10, "link-up", "");
	}
	assert_true(estimate(bench, "observed") == 40 &&
		    estimate(bench, "chance_within_timeout") < 0.2);
	assert_in_range(estimate(bench, "median_s"), 40, 60);
	feed(bench, 700 * 41 + 900, "sample", "");
	assert_true(estimate(bench, "elapsed_s") > 800 && estimate(bench, "median_s") > 900);
	assert_true(estimate(bench, "chance_within_timeout") == 0);
}

static void a_replug_or_a_retrain_between_two_samples_blames_no_single_side(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	for (int dark = 0; dark < 2; dark++) {
		int at = shine(bench, 1000 * dark, 900, LIGHT(.far = true));

		feed(bench, at - 25, "link-down", "");
		read_light(bench, at - 25, "snapshot",
			   LIGHT(.rx = dark * DARK, .flags = "'rx_lol':[1,2,3,4]"));
		feed(bench, at - 5, "link-up", "");
		shine(bench, at, 90, LIGHT(.far = true));
		assert_said(bench, INCIDENT, "side", "unknown");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_cause_has_its_signature),
		TEST(a_down_without_evidence_blames_nobody),
		TEST(the_drivers_reason_reaches_the_verdict),
		TEST(a_reason_that_only_the_second_snapshot_has_counts),
		TEST(an_optics_fault_goes_by_its_code_or_else_by_its_released_words),
		TEST(any_of_64_lanes_is_blamed_verified_and_taken_out),
		TEST(a_far_reading_from_before_the_loss_clears_nobody),
		TEST(a_pasted_dump_revises_an_old_incident_even_over_crossed_lanes),
		TEST(a_removal_is_a_cause_but_a_repair_is_not),
		TEST(ports_that_fail_together_share_a_cause),
		TEST(the_outage_estimate_learns_and_grows_as_it_lasts),
		TEST(a_replug_or_a_retrain_between_two_samples_blames_no_single_side),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
