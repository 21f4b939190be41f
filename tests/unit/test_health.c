// SPDX-License-Identifier: GPL-2.0-or-later
#include "bench.h"

static int settle_in(struct bench *bench)
{
	feed(bench, 0, "port", OPTIC_UP);
	return shine(bench, 0, 900, LIGHT());
}

static void a_slow_fault_is_never_learnt_away_even_across_a_restart(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);

	for (int day = 1; day <= 30; day++)
		shine(bench, at + day * 86400, 300, LIGHT(.lane_rx = -0.06 * day));
	assert_states(bench, "ok warning");
	assert_said(bench, HEALTH, "reasons",
		    "on lane 4, 1.5 dB below its baseline; the other lanes are steady");

	restart_without_samples(bench);
	at = shine(bench, at + 31 * 86400, 600, LIGHT(.lane_rx = -2));
	assert_said(bench, HEALTH, "reasons", "2.0 dB below its baseline");

	feed(bench, at, "port", "'change':'optic','link':'up','module':{'serial':'B'}");
	shine(bench, at, 1200, LIGHT(.lane_rx = -2));
	assert_said(bench, HEALTH, "reasons", "on lane 4, 2.0 dB below the other lanes");
}

static void temperature_is_allowed_for_but_hides_no_single_lane(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);

	at = shine(bench, at, 600, LIGHT(.celsius = 14, .bias = 0.8, .tx = -0.5, .snr = -0.9));
	assert_states(bench, "ok");
	shine(bench, at, 60, LIGHT(.celsius = 14, .bias = 0.4, .lane_bias = 0.7));
	assert_said(bench, HEALTH, "reasons", "Laser bias is");
	assert_said(bench, INCIDENT, "cause", "laser-wear");
}

static void a_torn_reading_and_a_hovering_one_do_not_flicker(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);

	at = shine(bench, at, 30, LIGHT(.lane_rx = -12, .celsius = 30));
	at = shine(bench, at, 300, LIGHT());
	assert_states(bench, "ok");
	for (int i = 0; i < 6; i++) {
		at = shine(bench, at, 90, LIGHT(.lane_rx = -1.6));
		at = shine(bench, at, 600, LIGHT(.lane_rx = -1.3));
	}
	shine(bench, at, 600, LIGHT());
	assert_states(bench, "ok warning ok");
}

static void the_forecast_comes_and_goes_with_the_trend(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);

	for (int i = 1; i <= 40; i++)
		at = shine(bench, at, 30, LIGHT(.lane_rx = -0.1 * i));

	CLEANUP(json_decref) json_t *status = must(json_object());

	engine_describe(bench->engine, &last(bench, RECORD_HEALTH)->origin, status);
	assert_contains(json_string_value(json_array_get(json_object_get(status, "reasons"), 0)),
			"warning level is -10.00 dBm, about 30 min away");
	shine(bench, at, 600, LIGHT(.lane_rx = -4));
	assert_null(strstr(said(bench, RECORD_HEALTH, "reasons").message, "away"));
}

static void ber_is_judged_over_five_minutes_and_by_part(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);

	at = shine(bench, at, 30, LIGHT(.more_metrics = "'media_ber':[1e-4]"));
	at = shine(bench, at, 900, LIGHT(.more_metrics = "'media_ber':[8e-7]"));
	assert_states(bench, "ok");
	at = shine(bench, at, 600, LIGHT(.more_metrics = "'media_ber':[3e-6]"));
	at = shine(bench, at, 600, LIGHT(.more_metrics = "'media_ber':[3e-5]"));
	assert_states(bench, "ok warning critical");

	reconfigure(bench, "[part:DR?]\nber_warning = 1e-4\nber_critical = 2e-4");
	shine(bench, at, 60, LIGHT(.more_metrics = "'media_ber':[3e-5]"));
	assert_state(bench, "ok");
}

static void coherent_parts_and_other_codes_go_by_their_own_thresholds(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port",
	     "'link':'up','module':{'kind':'coherent','thresholds':{'media_ber':{'high_warning':0."
	     "01}}}");
	shine(bench, 0, 900, LIGHT(.more_metrics = "'media_ber':[2e-3]"));
	feed(bench, 900, "port",
	     "'link':'up','fec':'rs528','module':{'thresholds':{'media_ber':{'high_warning':0.01}}"
	     "}");
	shine(bench, 900, 900, LIGHT(.more_metrics = "'media_ber':[2e-3]"));
	assert_states(bench, "ok");
	shine(bench, 1800, 60, LIGHT(.more_metrics = "'media_ber':[2e-2]"));
	assert_states(bench, "ok warning");
}

static void the_nics_counter_alone_gives_the_ber_and_a_reset_nothing(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", "'link':'up','speed_mbps':800000");
	for (int i = 0; i < 40; i++)
		feed_format(bench, "eth0", 30 * i, "sample",
			    "'metrics':{'fec_corrected_bits':%g,'fec_uncorrectable_blocks':%d}",
			    i < 20 ? 9e12 : 4e9, i < 20 ? 40 : 0);
	assert_states(bench, "ok");
	for (int i = 1; i < 12; i++)
		feed_format(bench, "eth0", 1170 + 30 * i, "sample",
			    "'metrics':{'fec_corrected_bits':%.0f}", 4e9 + 2e-6 * 850e9 * 30 * i);
	assert_said(bench, HEALTH, "reasons", "pre-FEC BER at the NIC is");

	/* Field case 15: 40, 0, 1 is a reset and one event. */
	feed(bench, 1600, "sample", "'metrics':{'fec_uncorrectable_blocks':1}");
	assert_said(bench, HEALTH, "reasons", "1 uncorrectable FEC block with");
}

static void count_codewords(struct bench *bench, double second, double bins[16], double ber,
			    double burst)
{
	double error = 1 - pow(1 - ber, 10), count = 4.7e9 * pow(1 - error, 544);
	struct error list = { "" };

	for (int bin = 0; bin < 16; bin++) {
		bins[bin] += floor(count + (bin ? 1e4 * pow(burst, bin) : 0));
		count *= (544.0 - bin) / (bin + 1) * error / (1 - error);
		TEXT_APPEND(list.message, "%s%.0f", bin ? "," : "", bins[bin]);
	}
	feed_format(bench, "eth0", second, "sample", "'metrics':{'fec_bins':[%s]}", list.message);
}

static void only_a_tail_heavier_than_chance_is_a_finding(void **state)
{
	struct bench *bench = *state;
	double bins[16] = {};

	feed(bench, 0, "port", "'link':'up','speed_mbps':800000");
	for (int i = 0; i < 60; i++)
		count_codewords(bench, 30 * i, bins, i % 7 ? 1e-8 : 2e-4, 0);
	assert_states(bench, "ok");
	for (int i = 60; i < 400; i++)
		count_codewords(bench, 30 * i, bins, 1e-8, i < 380 ? 0 : 0.4);
	assert_states(bench, "ok warning");
	assert_said(bench, HEALTH, "reasons",
		    "as common as random errors explain; projected loss: one codeword in");
}

static void sustained_pauses_are_congestion_while_the_optic_is_clean(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);
	char pauses[64];

	for (int i = 0; i < 40; i++) {
		snprintf(pauses, sizeof(pauses), "'pfc_rx_pauses':%d",
			 (i > 2) * 9000000 + MAX(i - 20, 0) * 60000);
		at = shine(bench, at, 30,
			   LIGHT(.more_metrics = pauses, .lane_snr = i > 35 ? -3 : 0));
		if (i == 20)
			assert_states(bench, "ok");
		if (i != 35)
			continue;
		assert_said(bench, HEALTH, "reasons", "congestion:");
		assert_string_equal(told(bench, RECORD_INCIDENT, "id").message, "");
	}
	assert_said(bench, HEALTH, "reasons", "PFC pauses");
	assert_null(strstr(said(bench, RECORD_HEALTH, "reasons").message, "congestion"));
}

static void verify_fails_the_bad_lane_and_a_pass_pins_and_clears(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);

	at = shine(bench, at, 120, LIGHT(.lane_rx = -5));
	flap(bench, at, 1);
	flap(bench, at + 100, 1);
	feed(bench, at + 102, "sample", "");
	assert_state(bench, "critical");
	feed(bench, at + 120, "command", "'command':'verify','id':'a','for_s':300");
	at = shine(bench, at + 120, 330, LIGHT(.lane_rx = -5));
	assert_said(bench, VERIFICATION, "lane_results", "{\"lane\":1,\"result\":\"pass\"");
	assert_string_equal(
		json_get_text(
			json_array_get(last(bench, RECORD_VERIFICATION)->verification.lane_results,
				       3),
			"result"),
		"fail");

	feed(bench, at, "command", "'command':'verify','id':'b','for_s':300");
	shine(bench, at, 60, LIGHT());
	feed(bench, at + 400, "command", "'command':'verify','id':'c','for_s':300");
	shine(bench, at + 400, 330, LIGHT(.lane_rx = -0.5));
	assert_string_equal(told(bench, RECORD_VERIFICATION, "result").message,
			    "fail not-enough-data pass");

	const json_t *lane =
		json_array_get(last(bench, RECORD_VERIFICATION)->verification.lane_results, 3);

	assert_true(fabs(json_get_number(json_object_get(lane, "before"), "rx_power_mw") - 0.3162) <
		    1e-3);
	assert_true(fabs(json_get_number(json_object_get(lane, "after"), "rx_power_mw") - 0.8913) <
		    1e-3);
	assert_said(bench, BASELINE, "metrics", "0.891");
	assert_said(bench, BASELINE, "pinned", "true");
	assert_state(bench, "ok");
	restart(bench);
	shine(bench, at + 800, 90, LIGHT(.lane_rx = -0.5));
	assert_state(bench, "ok");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_slow_fault_is_never_learnt_away_even_across_a_restart),
		TEST(temperature_is_allowed_for_but_hides_no_single_lane),
		TEST(a_torn_reading_and_a_hovering_one_do_not_flicker),
		TEST(the_forecast_comes_and_goes_with_the_trend),
		TEST(ber_is_judged_over_five_minutes_and_by_part),
		TEST(coherent_parts_and_other_codes_go_by_their_own_thresholds),
		TEST(the_nics_counter_alone_gives_the_ber_and_a_reset_nothing),
		TEST(only_a_tail_heavier_than_chance_is_a_finding),
		TEST(sustained_pauses_are_congestion_while_the_optic_is_clean),
		TEST(verify_fails_the_bad_lane_and_a_pass_pins_and_clears),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
