// SPDX-License-Identifier: GPL-2.0-or-later
/* Optics that serve two links, at either end, and optics whose monitors cannot be believed. */
#include "bench.h"

#define MODE                                                                                       \
	"'applications':[{'host':'400GAUI-4','media':'400G-DR4','host_lane_count':4,'media_lane_"  \
	"count':4}]"
#define MODULE(lanes, more)                                                                        \
	"'module':{'part':'P','serial':'A','kind':'optic','media_lane_count':" #lanes              \
	",'host_lane_count':" #lanes "," MODE more "}"
#define UP "'link':'up','speed_mbps':400000,'fec':'rs544',"
#define LIMITS                                                                                     \
	",'thresholds':{'temperature_c':{'low_warning':0,'low_alarm':-0.1},'voltage_v':{'low_"     \
	"warning':3.1,'low_alarm':3}}"

#define assert_verdict(bench, side, cause)                                                         \
	do {                                                                                       \
		assert_said(bench, INCIDENT, "side", side);                                        \
		assert_said(bench, INCIDENT, "cause", cause);                                      \
	} while (0)

static int receive(struct bench *bench, int from, int seconds, const char *rx)
{
	for (int at = from; at < from + seconds; at += 30)
		feed_format(bench, "eth0", at, "sample",
			    "'metrics':{'temperature_c':45,'voltage_v':3.3,'rx_power_mw':[%s],'tx_"
			    "power_mw':[1.4,1.4,1.4,1.4]},'flags':{'rx_los':[]}",
			    rx);
	return from + seconds;
}

static int lose_light(struct bench *bench, const char *rx)
{
	feed(bench, 0, "port", UP MODULE(4, LIMITS));
	return receive(bench, receive(bench, 0, 900, "1,1,1,1"), 120, rx);
}

static void ask_far_end(struct bench *bench, int at, const char *tx, const char *flags)
{
	feed_format(bench, "eth0", at, "far-end",
		    "'far':{'source':'command','metrics':{'tx_power_mw':[%s]},'flags':{%s}}", tx,
		    flags);
}

static void
a_far_laser_that_is_weak_just_where_our_light_is_shows_which_lanes_are_ours(void **state)
{
	struct bench *bench = *state;

	ask_far_end(bench, lose_light(bench, "1,0.25,1,1"), "1.4,1.4,1.4,1.4,1.4,0.35,1.4,1.4", "");
	assert_verdict(bench, "far-end", "far-laser");
	assert_said(bench, INCIDENT, "lanes", "[2]");
}

static void far_lasers_that_are_off_are_not_those_of_a_link_that_is_up(void **state)
{
	struct bench *bench = *state;

	ask_far_end(bench, lose_light(bench, "0.25,0.25,0.25,0.25"), "0,0,0,0,1.4,1.4,1.4,1.4",
		    "'tx_disabled':[1,2,3,4]");
	assert_said(bench, INCIDENT, "side", "fiber");
}

static void far_halves_that_agree_need_not_be_told_apart(void **state)
{
	struct bench *bench = *state;

	ask_far_end(bench, lose_light(bench, "1,0.25,1,1"), "1.4,1.4,1.4,1.4,1.3,1.5,1.4,1.4", "");
	assert_said(bench, INCIDENT, "evidence", "the far Tx monitor reads its usual power");
}

static void far_halves_that_differ_settle_nothing(void **state)
{
	struct bench *bench = *state;

	ask_far_end(bench, lose_light(bench, "0.25,0.25,0.25,0.25"),
		    "0.35,0.35,0.35,0.35,1.4,1.4,1.4,1.4", "");
	assert_said(bench, INCIDENT, "side", "unknown");
	assert_said(bench, INCIDENT, "evidence", "it is not known which of its lanes are ours");
	assert_said(bench, INCIDENT, "advice", "--lanes 5-8");
}

static int both_read(struct bench *bench, int from, int seconds, const char *metrics)
{
	for (int at = from; at < from + seconds; at += 30) {
		feed_format(bench, "eth0", at, "sample", "'metrics':{%s}", metrics);
		feed_format(bench, "eth1", at, "sample", "'metrics':{%s}", metrics);
	}
	return from + seconds;
}

static int settle_twins(struct bench *bench)
{
	feed_on(bench, "eth0", 0, "port", UP MODULE(8, ));
	feed_on(bench, "eth1", 0, "port", UP MODULE(8, ));
	return both_read(bench, 0, 900, "'rx_power_mw':[1,1,1,1,1,1,1,1],'media_ber':[1e-9,1e-9]");
}

static void each_port_on_one_optic_has_its_own_lanes_and_ber(void **state)
{
	struct bench *bench = *state;

	both_read(bench, settle_twins(bench), 300,
		  "'rx_power_mw':[1,1,1,1,1,0.2,1,1],'media_ber':[1e-9,1e-4]");
	assert_health(bench, "eth0", "ok");
	assert_health(bench, "eth1", "critical");
	assert_status(bench, "eth1", "lane 6");
}

static void a_cut_of_one_twins_fiber_darkens_a_whole_link(void **state)
{
	struct bench *bench = *state;
	int at = settle_twins(bench);

	feed_on(bench, "eth1", at, "link-down", "");
	feed_on(bench, "eth1", at + 0.01, "snapshot",
		"'metrics':{'rx_power_mw':[1,1,1,1,0,0,0,0]},'flags':{'rx_los':[5,6,7,8]}");
	both_read(bench, at + 1, 60, "'rx_power_mw':[1,1,1,1,0,0,0,0]");
	assert_health(bench, "eth0", "ok");
	assert_said(bench, INCIDENT, "summary", "cut");
	assert_said(bench, INCIDENT, "symptom", "rx-dark-all");
	assert_said(bench, INCIDENT, "causes", "fiber-cut");
}

static void twins_that_drop_together_do_not_excuse_each_other(void **state)
{
	struct bench *bench = *state;
	int at = settle_twins(bench);

	for (int i = 0; i < 2; i++, at += 7200) {
		flap_on(bench, "eth0", at, 1, NULL);
		flap_on(bench, "eth1", at + 0.1, 1, NULL);
	}
	tick(bench, at);
	assert_health(bench, "eth1", "critical");
}

static void an_optic_in_low_power_is_not_blamed_on_the_fiber(void **state)
{
	struct bench *bench = *state;
	int at = lose_light(bench, "1,1,1,1");

	feed(bench, at, "link-down", "");
	feed(bench, at + 0.01, "port",
	     "'change':'optic','link':'down'," MODULE(4, LIMITS ",'state':'low-power'"));
	/* As 0.1.0 recorded such an optic. */
	for (int i = 0; i < 8; i++)
		feed(bench, at + 0.02 + i, i ? "sample" : "snapshot",
		     "'metrics':{'temperature_c':-0.45,'voltage_v':3.3,'rx_power_mw':[0.0001,0."
		     "0001,0.0001,0.0001],'tx_power_mw':[0.0001,0.0001,0.0001,0.0001]}");
	assert_said(bench, INCIDENT, "summary", "low power");
	assert_string_equal(said(bench, RECORD_INCIDENT, "candidates").message,
			    "[\"host\",\"optic\"]");
	assert_null(strstr(status_of(bench, "eth0").message, "Temperature"));
}

static void monitors_that_cannot_be_true_are_no_finding(void **state)
{
	struct bench *bench = *state;
	int at = lose_light(bench, "1,1,1,1");

	for (int i = 0; i < 20; i++)
		feed(bench, at + i, "sample",
		     "'metrics':{'temperature_c':-20,'voltage_v':0.23,'rx_power_mw':[0,0,0,0]}");
	assert_states(bench, "ok");
	/* A supply that sags is another matter. */
	for (int i = 20; i < 40; i++)
		feed(bench, at + i, "sample", "'metrics':{'voltage_v':2.9}");
	assert_state(bench, "critical");
}

static void an_optic_that_shut_itself_down_is_not_at_fault_for_that(void **state)
{
	struct bench *bench = *state;
	int at = lose_light(bench, "1,0.25,1,1");

	feed(bench, at, "link-down", "");
	feed(bench, at + 0.01, "port",
	     "'change':'optic','link':'down'," MODULE(4,
						      ",'state':'fault','fault_cause':'it shut "
						      "itself down','fault_code':'self-shutdown'"));
	feed(bench, at + 1, "sample",
	     "'metrics':{'voltage_v':3.3,'rx_power_mw':[0,0,0,0],'tx_power_mw':[0,0,0,0]}");
	assert_said(bench, HEALTH, "reasons", "it shut itself down");
	assert_state(bench, "critical");
	assert_said(bench, INCIDENT, "candidates", "fiber");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_far_laser_that_is_weak_just_where_our_light_is_shows_which_lanes_are_ours),
		TEST(far_lasers_that_are_off_are_not_those_of_a_link_that_is_up),
		TEST(far_halves_that_agree_need_not_be_told_apart),
		TEST(far_halves_that_differ_settle_nothing),
		TEST(each_port_on_one_optic_has_its_own_lanes_and_ber),
		TEST(a_cut_of_one_twins_fiber_darkens_a_whole_link),
		TEST(twins_that_drop_together_do_not_excuse_each_other),
		TEST(an_optic_in_low_power_is_not_blamed_on_the_fiber),
		TEST(monitors_that_cannot_be_true_are_no_finding),
		TEST(an_optic_that_shut_itself_down_is_not_at_fault_for_that),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
