// SPDX-License-Identifier: GPL-2.0-or-later
/* Links that were never good, and trouble that comes and goes. */
#include "bench.h"

#define APPLICATION(host, media, lanes)                                                            \
	"'applications':[{'host':'" host "','media':'" media "','media_lane_count':" #lanes "}]"
#define DR4                                                                                        \
	"'link':'up','speed_mbps':400000,'module':{'part':'DR4','serial':'A','media_lane_count':"  \
	"4,"                                                                                       \
	"'host_lane_count':4," APPLICATION("400GAUI-4", "400G-DR4", 4) "}"
#define TWIN(speed)                                                                                \
	"'link':'up','speed_mbps':" #speed                                                         \
	",'module':{'media_lane_count':8," APPLICATION("400GAUI-4", "400G-FR4", 4) "}"
/* It has eight electrical lanes, and in this mode uses four of them and all of its wavelengths. */
#define GEARED                                                                                     \
	"'link':'up','speed_mbps':200000,'lane_count':4,'module':{'media_lane_count':4,'host_"     \
	"lane_count':8,'applications':[{'host':'200GAUI-4','host_lane_count':4,'media_lane_count'" \
	":4}]}"
#define NEW_OPTIC                                                                                  \
	"'change':'optic','link':'up','module':{'part':'DR4','serial':'B','media_lane_count':4}"

/* The same sample every 30 s. Returns the time of the next. */
static int repeat(struct bench *bench, const char *port, int from, int seconds, const char *metrics)
{
	for (int at = from; at < from + seconds; at += 30)
		feed_format(bench, port, at, "sample", "'metrics':{%s}", metrics);
	return from + seconds;
}

static int settle_in(struct bench *bench)
{
	feed(bench, 0, "port", OPTIC_UP);
	return shine(bench, 0, 900, LIGHT());
}

static void a_lane_is_held_to_its_siblings_from_the_start(void **state)
{
	static const struct {
		const char *port, *metrics, *reason;
	} cases[] = {
		{ DR4, "'rx_power_mw':[0.9886,1.1092,0.4909,0.9397]",
		  "Rx power is -3.09 dBm on lane 3, 3.0 dB below the other lanes" },
		{ DR4, "'rx_power_mw':[1,0.645,1,1]", "on lane 2, 1.9 dB below" },
		{ DR4, "'rx_power_mw':[1,0.741,1,1]", NULL },
		{ DR4, "'rx_power_mw':[0.5,1,0.52,1]",
		  "on lane 1, 3.0 dB below the other lanes; lane 3 too" },
		{ DR4, "'rx_power_mw':[0.3,0.3,0.3,1]", "lanes 2, 3 too" },
		{ DR4, "'tx_power_mw':[1,1,1,0.6]", "Tx power is -2.22 dBm on lane 4" },
		{ DR4, "'tx_bias_ma':[70,110,70,70]", "57% above the other lanes" },
		{ DR4, "'tx_bias_ma':[70,84,70,70]", NULL },
		{ DR4, "'media_snr_db':[22,22,18,22]", "SNR is 18.00 dB on lane 3" },
		{ DR4, "'media_snr_db':[22,0,22,22]",
		  "light arrives on lane 2, but it has no SNR" },
		{ DR4, "'media_snr_db':[22,22,null,22]",
		  "light arrives on lane 3, but it has no SNR" },
		{ DR4, "'media_snr_db':[22,null,null,null]", NULL },
		{ DR4, "'media_snr_db':[0,0,0,0]", NULL },
		{ DR4, "'rx_power_mw':[1,1,1,1]},'flags':{'rx_lol':[3]",
		  "on lane 3, but the receiver keeps losing its lock" },
		{ TWIN(400000), "'media_snr_db':[22,22,null,22,22,22,22,22]",
		  "on lane 3, but it has no SNR" },
		{ TWIN(400000), "'media_snr_db':[22,22,22,22,0,0,0,0]", NULL },
		{ GEARED, "'rx_power_mw':[1,1,0,0]", "the signal is lost on lanes 3, 4" },
		{ GEARED, "'rx_power_mw':[1,1,0.5,0.51]", "on lane 3, 3.0 dB below" },
		{ "'link':'up','speed_mbps':800000,'module':{'media_lane_count':8," APPLICATION(
			  "100GAUI-1", "100G-FR", 1) "}",
		  "'rx_power_mw':[1,1,1,1,0.6,0.6,0.6,0.6]", NULL },
		{ DR4, "'host_snr_db':[23,23,23,17]", "Host SNR is 17.00 dB on lane 4" },
		{ DR4, "'rx_power_mw':[1,1,0.0001,1]", "the signal is lost on lane 3" },
		{ DR4, "'rx_power_mw':[1,1,0,0]", "the signal is lost on lanes 3, 4" },
		{ DR4, "'temperature_c':40,'rx_power_mw':[0,0,0,0]", NULL },
		{ DR4 ",'lane_count':2", "'rx_power_mw':[1,1,0,0]", NULL },
		{ "'link':'up'", "'rx_power_mw':[1,0,0,0]", NULL },
		{ "'link':'up'", "'rx_power_mw':[1,1,1,0]", "the signal is lost on lane 4" },
		{ TWIN(400000), "'rx_power_mw':[1,1,1,1,0,0,0,0]", NULL },
		{ TWIN(800000), "'rx_power_mw':[1,1,1,1,0,0,0,0]", "lost on lanes 5-8" },
		{ TWIN(800000), "'rx_power_mw':[1,1,1,1,0.6,0.6,0.6,0.6]", NULL },
		{ TWIN(800000), "'rx_power_mw':[1,1,1,1,0.3,0.3,0.3,0.3]", "lanes 6-8 too" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		(void)teardown(state);
		(void)setup(state);

		struct bench *bench = *state;

		feed(bench, 0, "port", cases[i].port);
		/* Long enough for a baseline, which must change nothing. */
		repeat(bench, "eth0", 0, 1200, cases[i].metrics);
		if (cases[i].reason)
			assert_said(bench, HEALTH, "reasons", cases[i].reason);
		assert_states(bench, cases[i].reason ? "ok warning" : "ok");
	}
}

static void no_baseline_blesses_an_outlier(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);

	int at = shine(bench, 0, 900, LIGHT(.lane_rx = -3));

	assert_said(bench, INCIDENT, "lanes", "[4]");
	assert_status(bench, "eth0", "\"audit\":[\"Rx power is -3.00 dBm on lane 4");
	at = verify(bench, at, "", LIGHT(.lane_rx = -3));
	at = verify(bench, at, ",'new_baseline':true", LIGHT(.lane_rx = -3));
	assert_said(bench, VERIFICATION, "reasons", "lane 4 did not pass");
	verify(bench, at, "", LIGHT());
	assert_string_equal(told(bench, RECORD_VERIFICATION, "result").message, "fail fail pass");
	assert_state(bench, "ok");
}

static void a_port_is_held_to_its_peers_with_the_same_optic(void **state)
{
	static const char *const ports[] = { "eth0", "eth1", "eth2", "front" };
	struct bench *bench = *state;

	for (size_t i = 0; i < 4; i++)
		feed_on(bench, ports[i], 0, "port",
			i < 3 ? DR4 : "'link':'up','module':{'part':'LR4'}");
	for (int at = 0; at < 300; at += 30)
		for (size_t i = 0; i < 4; i++)
			repeat(bench, ports[i], at, 30,
			       i % 3 ? "'rx_power_mw':[1,1,1,1]"
				     : "'rx_power_mw':[0.4,0.4,0.4,0.4]");
	assert_status(bench, "eth0", "4.0 dB below the host's other ports with this optic");
	assert_health(bench, "eth1", "ok");
	assert_health(bench, "front", "ok");
}

static void loss_is_held_to_the_budget_where_the_far_end_is_known(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", DR4);

	int at = shine(bench, 0, 300, LIGHT(.rx = -2, .far = true));

	assert_states(bench, "ok");
	feed(bench, at, "far-end", "'far':{'source':'pasted','metrics':{'tx_power_mw':[2,2,2,2]}}");
	assert_said(bench, HEALTH, "reasons",
		    "5.0 dB of light is lost on the way in, on lanes 1-4; 400G-DR4 allows 3.0 dB");
	/* Four of these eight lanes are another port's. */
	feed(bench, at + 1, "far-end",
	     "'far':{'source':'pasted','metrics':{'rx_power_mw':[0.1,0.1,0.1,0.1,1,1,1,1]}}");
	assert_state(bench, "ok");
	feed(bench, at + 2, "far-end",
	     "'far':{'source':'pasted','metrics':{'rx_power_mw':[1,0.3,1,1]}}");
	assert_said(bench, HEALTH, "reasons", "on the way out, on the far end's lane 2");
	feed(bench, at + 3, "far-end",
	     "'far':{'source':'pasted','metrics':{'rx_power_mw':[1,1,0,1]}}");
	assert_status(bench, "eth0", "on the way out, on the far end's lane 3");
}

static void the_path_keeps_its_baseline_when_the_optic_is_swapped(void **state)
{
	struct bench *bench = *state;
	int at = shine(bench, settle_in(bench), 300, LIGHT(.rx = -5));

	feed(bench, at, "port", "'change':'optic','link':'up','module':{}");
	feed(bench, at, "port", NEW_OPTIC);
	assert_said(bench, HEALTH, "reasons", "the new optic has not been read yet");
	at = shine(bench, at, 30, LIGHT(.rx = -5));
	assert_said(bench, HEALTH, "reasons", "the swap did not help");
	assert_said(bench, INCIDENT, "module", "\"serial\":\"B\"");

	at = shine(bench, at, 1200, LIGHT(.rx = -5));
	restart_without_samples(bench);
	at = verify(bench, at, "", LIGHT(.rx = -5));
	assert_said(bench, VERIFICATION, "result", "fail");
	assert_said(bench, HEALTH, "reasons", "the swap did not help");
	shine(bench, at, 1200, LIGHT());
	assert_state(bench, "ok");
	assert_string_equal(said(bench, RECORD_BASELINE, "inherited").message, "");
}

static void a_new_optic_may_read_the_same_light_a_little_lower(void **state)
{
	struct bench *bench = *state;
	int at = shine(bench, settle_in(bench), 300, LIGHT(.lane_rx = -5));

	feed(bench, at, "port", NEW_OPTIC);
	at = shine(bench, at, 30, LIGHT(.rx = -2.5));
	assert_state(bench, "ok");
	at = shine(bench, at, 1200, LIGHT(.rx = -2.5));
	assert_state(bench, "ok");

	/* But not one whose connector was soiled on the way. */
	feed(bench, at, "port", OPTIC_UP);
	shine(bench, at, 120, LIGHT(.rx = -7));
	assert_said(bench, HEALTH, "reasons", "4.5 dB below its baseline");
	assert_null(strstr(said(bench, RECORD_HEALTH, "reasons").message, "swap"));
}

static void a_lane_that_goes_dark_is_a_finding_unless_the_mode_explains_it(void **state)
{
	struct bench *bench = *state;
	int at = shine(bench, settle_in(bench), 120, LIGHT(.lane_rx = -40));

	assert_said(bench, HEALTH, "reasons",
		    "the signal is lost on lane 4, although the link is up");
	at = verify(bench, at, ",'new_baseline':true", LIGHT(.lane_rx = -40));
	assert_said(bench, VERIFICATION, "reasons", "lane 4 did not pass");

	at = repeat(bench, "eth0", at, 600, "'rx_power_mw':[1,1,0,0]");
	assert_status(bench, "eth0", "lost on lanes 3, 4");
	feed(bench, at, "port", "'change':'mode','link':'up','speed_mbps':400000");
	repeat(bench, "eth0", at, 600, "'rx_power_mw':[1,1,0,0]");
	assert_state(bench, "ok");
}

static void a_lane_can_have_light_and_no_signal(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);

	for (int i = 0; i < 6; i++)
		feed_format(bench, "eth0", at + 30 * i, "sample",
			    "'metrics':{'rx_power_mw':[1,1,1,1]},'flags':{'rx_los':[%s]}",
			    i < 3 ? "1,2,3,4" : "2");
	assert_states(bench, "ok warning");
	assert_said(bench, HEALTH, "reasons", "the signal is lost on lane 2");
}

static void an_electrical_lane_that_loses_its_snr_is_a_finding(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", DR4);
	repeat(bench, "eth0", repeat(bench, "eth0", 0, 900, "'host_snr_db':[23,23,23,23]"), 120,
	       "'host_snr_db':[23,null,23,23]");
	assert_said(bench, HEALTH, "reasons", "has no SNR on host lane 2");
}

static void a_new_monitor_that_reads_a_little_higher_is_no_cure(void **state)
{
	struct bench *bench = *state;
	int at = shine(bench, settle_in(bench), 300, LIGHT(.rx = -3));

	feed(bench, at, "port", NEW_OPTIC);
	shine(bench, at, 900, LIGHT(.rx = -1.9));
	assert_status(bench, "eth0", "the swap did not help");
}

static void a_verification_fails_for_trouble_in_any_part_of_it(void **state)
{
	static const struct {
		struct light light;
		const char *reason;
	} cases[] = {
		{ { .rx = -2.6 }, "lanes 1-4 did not pass" },
		{ { .celsius = 22 }, "above the module's warning level" },
		{ { .more_metrics = "'media_ber':[3e-6]" },
		  "BER was 3.0e-06 for part of the time" },
		{ { .more_metrics = "'media_ber':[4e-7]" },
		  "BER was 4.0e-07 for part of the time" },
		{ { .flags = "'firmware_fault':true" }, "firmware fault" },
	};
	const struct light well = { .more_metrics = "'media_ber':[4e-9]" };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		(void)teardown(state);
		(void)setup(state);

		struct bench *bench = *state;

		feed(bench, 0, "port", OPTIC_UP);
		feed(bench, shine(bench, 0, 900, well), "command",
		     "'command':'verify','for_s':7200");

		int at = shine(bench, shine(bench, 900, 3000, well), 300, cases[i].light);

		at = shine(bench, at, 4200, well);
		assert_said(bench, VERIFICATION, "reasons", cases[i].reason);
		verify(bench, at, "", well);
		assert_string_equal(told(bench, RECORD_VERIFICATION, "result").message,
				    "fail pass");
	}
}

static void a_verification_fails_for_pcie_errors(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	feed(bench, 0, "command", "'command':'verify','for_s':600");
	for (int at = 0; at <= 630; at += 30)
		feed_format(bench, "eth0", at, "sample",
			    "'metrics':{'rx_power_mw':[1,1,1,1],'pcie_correctable_errors':%d}",
			    5 * at);
	assert_said(bench, VERIFICATION, "reasons", "PCIe link had errors");
}

static void an_idle_half_of_a_twin_optic_does_not_fail_a_verification(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", TWIN(400000));
	repeat(bench, "eth0", 0, 900, "'rx_power_mw':[1,1,1,1,1,1,1,1]");
	feed(bench, 900, "command", "'command':'verify','for_s':300");
	repeat(bench, "eth0", 900, 360, "'rx_power_mw':[1,1,1,1,0,0,0,0]");
	assert_said(bench, VERIFICATION, "result", "pass");
}

static void warmth_excuses_a_rise_of_the_ber_only_if_it_may_be_the_cause(void **state)
{
	static const struct {
		double at_first, before, after;
		const char *states;
	} cases[] = { { 0, 0, 3, "ok warning" },
		      { -17, 0, 0, "ok warning" },
		      { 0, 12, 12, "ok warning" },
		      { 0, 0, 12, "ok" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		(void)teardown(state);
		(void)setup(state);

		struct bench *bench = *state;
		const char *good = "'media_ber':[4e-9]";

		feed(bench, 0, "port", OPTIC_UP);
		shine(bench, 0, 90, LIGHT(.celsius = cases[i].at_first, .more_metrics = good));
		shine(bench, 90, 810, LIGHT(.more_metrics = good));
		shine(bench, 900, 600, LIGHT(.celsius = cases[i].before, .more_metrics = good));
		shine(bench, 1500, 600,
		      LIGHT(.celsius = cases[i].after, .more_metrics = "'media_ber':[4e-7]"));
		assert_states(bench, cases[i].states);
	}
}

static void steady_errors_under_fec_are_not_stray(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", "'link':'up','speed_mbps':400000,'fec':'rs544'");
	for (int at = 0; at < 300; at += 30)
		feed_format(bench, "eth0", at, "sample", "'metrics':{'rx_crc_errors':%d}", at / 30);
	assert_said(bench, HEALTH, "reasons", "lost to CRC errors");
}

static void a_steady_ber_on_an_unknown_medium_is_only_a_warning(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", "'link':'up','speed_mbps':400000,'fec':'rs544'");
	repeat(bench, "eth0", 0, 3600, "'fec_ber':2e-5");
	assert_states(bench, "ok warning");
}

static void dips_are_a_finding_once_they_repeat(void **state)
{
	struct bench *bench = *state;
	int at = settle_in(bench);

	for (int i = 0; i < 3; i++) {
		assert_states(bench, "ok");
		read_light(bench, at - 1, "sample", LIGHT(.lane_rx = -4));
		at = shine(bench, at, 1800, LIGHT());
	}
	assert_said(bench, HEALTH, "reasons",
		    "Rx power keeps dipping on lane 4: 3 times in 6 h, lately by 4.0 dB");
	assert_said(bench, INCIDENT, "lanes", "[4]");

	feed(bench, at, "command", "'command':'verify','for_s':300");
	read_light(bench, at + 1, "sample", LIGHT(.lane_rx = -4));
	at = shine(bench, at + 2, 330, LIGHT());
	assert_said(bench, VERIFICATION, "reasons", "lane 4 did not pass");
	shine(bench, at + 6 * 3600, 30, LIGHT());
	assert_states(bench, "ok warning ok");
}

/* Samples of a counter every second. It grows by `rate` for `seconds` out of `every`. */
static void count_in_bursts(struct bench *bench, const char *counter, double rate, int seconds,
			    int every, int until)
{
	double total = 0;

	for (int at = 0; at < until; at++) {
		total += at % every >= every - seconds ? rate : 0;
		feed_format(bench, "eth0", at, "sample", "'metrics':{'%s':%.0f}", counter,
			    floor(total));
	}
}

static void pauses_in_bursts_are_congestion(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	count_in_bursts(bench, "pfc_rx_pauses", 50 * 240 * 60 / 5.0, 5, 60, 600);
	assert_states(bench, "ok warning");
	assert_said(bench, HEALTH, "reasons", "congestion:");
}

static void one_burst_of_pauses_is_not(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	count_in_bursts(bench, "pfc_rx_pauses", 1e6, 5, 400, 700);
	assert_states(bench, "ok");
}

static void errors_without_fec_are_lost_frames(void **state)
{
	static const struct {
		const char *fec, *counter;
		double rate;
		const char *states, *reason;
	} cases[] = {
		{ "none", "rx_crc_errors", 14, "critical",
		  "frames lost to CRC errors with the link up" },
		{ "none", "rx_symbol_errors", 14, "critical",
		  "FEC is off, and this cable needs it" },
		{ "none", "rx_crc_errors", 0.003, "ok", "[]" },
		{ "none", "fec_uncorrectable_blocks':0,'rx_crc_errors", 14, "critical",
		  "lost frames" },
		{ "rs528", "fec_uncorrectable_blocks':0,'rx_crc_errors", 14, "warning",
		  "before this link" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		(void)teardown(state);
		(void)setup(state);

		struct bench *bench = *state;

		feed_format(bench, "eth0", 0, "port",
			    "'link':'up','speed_mbps':100000,'fec':'%s','module':{'kind':'passive-"
			    "copper'}",
			    cases[i].fec);
		count_in_bursts(bench, cases[i].counter, cases[i].rate, 1, 1, 400);
		assert_state(bench, cases[i].states);
		assert_said(bench, HEALTH, "reasons", cases[i].reason);
	}
}

static void a_ber_is_held_to_its_own_past(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);

	int at = shine(bench, 0, 900, LIGHT(.more_metrics = "'media_ber':[2e-9]"));

	at = shine(bench, at, 900, LIGHT(.more_metrics = "'media_ber':[2e-8]"));
	at = shine(bench, at, 900, LIGHT(.celsius = 12, .more_metrics = "'media_ber':[2e-7]"));
	assert_states(bench, "ok");
	restart_without_samples(bench);
	flap(bench, at, 1);
	at = shine(bench, at + 30, 600, LIGHT(.more_metrics = "'media_ber':[2e-7]"));
	assert_status(bench, "eth0",
		      "pre-FEC BER has risen to 2.0e-07, from 2.0e-09: 100 times worse");
	at = verify(bench, at, "", LIGHT(.more_metrics = "'media_ber':[2e-7]"));
	at = verify(bench, at, ",'new_baseline':true", LIGHT(.more_metrics = "'media_ber':[2e-7]"));
	assert_string_equal(told(bench, RECORD_VERIFICATION, "result").message, "fail pass");
	shine(bench, at, 900, LIGHT(.more_metrics = "'media_ber':[2e-7]"));
	assert_state(bench, "ok");
}

#define COPPER "'module':{'kind':'passive-copper'}"
#define RATED(ber) "'module':{'kind':'aec'," APPLICATION("", "active cable, BER " ber, 8) "}"
#define STEADY(metrics) metrics, metrics

static void ber_levels_go_by_the_medium_its_rating_and_its_code(void **state)
{
	static const struct {
		const char *port, *before, *after, *state;
	} cases[] = {
		{ COPPER, STEADY("'fec_ber':2e-5"), "ok" },
		{ COPPER, STEADY("'fec_ber':1e-4"), "warning" },
		{ COPPER, STEADY("'fec_ber':3e-4"), "critical" },
		{ COPPER, "'fec_ber':2e-5,'fec_uncorrectable_blocks':0",
		  "'fec_ber':2e-5,'fec_uncorrectable_blocks':1", "critical" },
		{ COPPER, "'fec_ber':1e-7", "'fec_ber':2e-5", "critical" },
		{ COPPER, "'fec_ber':2e-5", "'fec_ber':2e-4", "critical" },
		{ COPPER ",'fec':'rs528'", STEADY("'fec_ber':6e-5"), "critical" },
		{ "'module':{'kind':'lpo'}", STEADY("'fec_ber':2e-5"), "ok" },
		{ "'module':{'kind':'optic'}", STEADY("'fec_ber':2e-5"), "critical" },
		{ RATED("2.6e-4"), STEADY("'fec_ber':1e-4"), "ok" },
		{ RATED("5e-5"), STEADY("'fec_ber':1e-4"), "warning" },
		{ RATED("1e-6"), STEADY("'fec_ber':2e-5"), "critical" },
		{ "'module':{" APPLICATION("", "800G-FR4", 4) "}",
		  STEADY("'media_ber':[1e-4],'fec_ber':1e-10"), "ok" },
		{ "'module':{" APPLICATION("", "800G-FR4", 4) "}", STEADY("'fec_ber':2e-5"),
		  "critical" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		(void)teardown(state);
		(void)setup(state);

		struct bench *bench = *state;

		feed_format(bench, "eth0", 0, "port", "'link':'up',%s", cases[i].port);
		repeat(bench, "eth0", repeat(bench, "eth0", 0, 900, cases[i].before), 600,
		       cases[i].after);
		if (!text_equal(code_name(&health_codes, last(bench, RECORD_HEALTH)->health.state),
				cases[i].state))
			fail_msg("case %zu: %s", i, status_of(bench, "eth0").message);
	}
}

static void a_pcie_link_is_held_to_what_the_nic_and_its_slot_can_do(void **state)
{
	struct bench *bench = *state;
	const char *format =
		"'link':'up','speed_mbps':%d,'pcie':{'width':%d,'max_width':16,'slot_width':%d,"
		"'speed_gts':%d,'max_speed_gts':32,'slot_speed_gts':%d}";

	feed_format(bench, "eth0", 0, "port", format, 100000, 8, 8, 16, 16);
	assert_states(bench, "ok");
	feed_format(bench, "eth0", 1, "port", format, 100000, 8, 16, 16, 32);
	assert_said(bench, HEALTH, "reasons", "PCIe link runs at x8 of x16 and 16 of 32 GT/s\"");
	assert_said(bench, INCIDENT, "side", "host");
	feed_format(bench, "eth0", 2, "port", format, 400000, 16, 16, 16, 16);
	assert_status(bench, "eth0", "16 of 32 GT/s; its slot offers less than the port needs");
	verify(bench, 10, "", LIGHT());
	assert_said(bench, VERIFICATION, "reasons", "PCIe");

	/* It is not why a link flaps. */
	flap_on(bench, "eth0", 1000, 1, "'rx_los':[2]");
	assert_said(bench, INCIDENT, "candidates", "fiber");
	assert_null(strstr(said(bench, RECORD_INCIDENT, "candidates").message, "host"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_lane_is_held_to_its_siblings_from_the_start),
		TEST(no_baseline_blesses_an_outlier),
		TEST(a_port_is_held_to_its_peers_with_the_same_optic),
		TEST(loss_is_held_to_the_budget_where_the_far_end_is_known),
		TEST(the_path_keeps_its_baseline_when_the_optic_is_swapped),
		TEST(a_new_optic_may_read_the_same_light_a_little_lower),
		TEST(a_lane_that_goes_dark_is_a_finding_unless_the_mode_explains_it),
		TEST(a_lane_can_have_light_and_no_signal),
		TEST(an_electrical_lane_that_loses_its_snr_is_a_finding),
		TEST(a_new_monitor_that_reads_a_little_higher_is_no_cure),
		TEST(a_verification_fails_for_trouble_in_any_part_of_it),
		TEST(a_verification_fails_for_pcie_errors),
		TEST(an_idle_half_of_a_twin_optic_does_not_fail_a_verification),
		TEST(warmth_excuses_a_rise_of_the_ber_only_if_it_may_be_the_cause),
		TEST(steady_errors_under_fec_are_not_stray),
		TEST(a_steady_ber_on_an_unknown_medium_is_only_a_warning),
		TEST(dips_are_a_finding_once_they_repeat),
		TEST(pauses_in_bursts_are_congestion),
		TEST(one_burst_of_pauses_is_not),
		TEST(errors_without_fec_are_lost_frames),
		TEST(a_ber_is_held_to_its_own_past),
		TEST(ber_levels_go_by_the_medium_its_rating_and_its_code),
		TEST(a_pcie_link_is_held_to_what_the_nic_and_its_slot_can_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
