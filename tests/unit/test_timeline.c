// SPDX-License-Identifier: GPL-2.0-or-later
/* lib/timeline on records that are written out here. Times are seconds from START. */
#include "base/timestamp.h"
#include "support.h"
#include "timeline/review.h"
#include "timeline/walk.h"

#define AT(seconds) (START + (int64_t)((seconds) * (double)SECOND))
#define TIME(seconds) timestamp_format(AT(seconds)).text
#define END 10000

struct story {
	struct record_list records;
	struct timeline timeline;
	struct map texts;
	struct review review;
};

/* `port` is "p0" or a child such as "p0s1". */
#define TELL_OF(port, seconds, type, format, ...)                                                  \
	record_list_add(&((struct story *)*state)->records,                                        \
			record_of("{'type':'%s','time':'%s','port':'%s','port_id':'pci/%s'" format \
				  "}",                                                             \
				  type, TIME(seconds), port, port, ##__VA_ARGS__))
#define TELL(...) TELL_OF("p0", __VA_ARGS__)
#define COUNT(seconds, type, value) TELL(seconds, type, ",'metrics':{'rx_crc_errors':%d}", value)

static int setup(void **state)
{
	*state = must_calloc(1, sizeof(struct story));
	TELL(0, "port", ",'change':'found','link':'up','admin':'up','module':{'serial':'A'}");
	return 0;
}

static void forget_answer(struct story *story)
{
	review_cleanup(&story->review);
	timeline_clear(&story->timeline);
}

static int teardown(void **state)
{
	CLEANUP(free) struct story *story = *state;

	forget_answer(story);
	record_list_clear(&story->records);
	map_clear(&story->texts, NULL);
	return 0;
}

/* The story then has the timeline and the review that gave the answer. */
static enum answer ask(void **state, double since, double until)
{
	struct story *story = *state;
	struct loss_meter meter = {};
	struct timeline_walk walk;
	struct loss loss;

	forget_answer(story);
	story->timeline = (struct timeline){ .watched = { AT(0), AT(END) } };
	story->review = (struct review){ &story->timeline,
					 { AT(since), AT(until) },
					 .member = ALL_MEMBERS };
	ARRAY_EACH(record, story->records)
		timeline_book(&story->timeline, (struct fact[]){ fact_of(*record) });
	walk_begin(&walk, &story->timeline);
	ARRAY_EACH(record, story->records) {
		struct fact fact = fact_of(*record);

		fact_intern(&fact, NULL, &story->texts);
		if (fact.kind != FACT_NONE)
			walk_step(&walk, &fact);
	}
	walk_end(&walk);
	review_begin(&story->review, story->timeline.watched);
	ARRAY_EACH(record, story->records)
		if (record_is_telemetry(*record) && loss_meter_read(&meter, *record, &loss))
			review_add_loss(&story->review, &loss);
	return review_end(&story->review);
}

#define REVIEW (((struct story *)*state)->review)
#define TIMELINE (((struct story *)*state)->timeline)

static void a_planned_down_is_excused_for_the_training_time(void **state)
{
	TELL(100, "link-down", ",'planned':true");
	TELL(1000, "link-up", "");
	assert_int_equal(ask(state, 1, 400), ANSWER_NO);
	assert_int_equal(REVIEW.planned_downs, 1);
	assert_int_equal(ask(state, 1, 2000), ANSWER_YES);
	assert_int_equal(REVIEW.downtime.flaps, 0);
	assert_int_equal(REVIEW.downtime.down_us, 600 * SECOND);
	assert_int_equal(ask(state, 1000, 2000), ANSWER_NO);
}

static void maintenances_add_up_in_any_order(void **state)
{
	TELL(50, "command", ",'command':'maintenance','since':'%s','until':'%s'", TIME(300),
	     TIME(900));
	TELL(60, "command", ",'command':'maintenance','until':'%s','reason':'tray'", TIME(300));
	TELL(100, "link-down", "");
	TELL(5000, "command", ",'command':'maintenance','since':'%s','until':'%s'", TIME(800),
	     TIME(2000));
	assert_int_equal(ask(state, 1, 2000), ANSWER_NO);
	assert_string_equal(REVIEW.maintenance_reason, "tray");
	assert_int_equal(ask(state, 1, 2001), ANSWER_YES);
	assert_true(REVIEW.downtime.last->open);
}

static void only_an_unsettled_down_is_explained_by_a_reconfiguration(void **state)
{
	for (int i = 1; i <= 3; i++) {
		TELL(100 * i, "link-down", ",'provisional':true");
		if (i == 2)
			TELL(200.5, "snapshot", "");
		TELL(100 * i + 1, "link-up", "");
		TELL(100 * i + (i == 3 ? 11 : 2), "reconfigure", ",'count':1");
	}
	assert_int_equal(ask(state, 1, 400), ANSWER_YES);
	assert_int_equal(REVIEW.planned_downs, 1);
	assert_int_equal(REVIEW.downtime.flaps, 2);
}

static void an_outage_ends_when_an_operator_closes_the_port_but_not_a_rule(void **state)
{
	TELL(100, "link-down", "");
	TELL(130, "health", ",'state':'critical'");
	TELL(200, "port", ",'link':'down','admin':'down'");
	assert_int_equal(ask(state, 300, 400), ANSWER_YES);
	TELL(200, "health", ",'state':'unknown','unused':true");
	assert_int_equal(ask(state, 300, 400), ANSWER_NO);
}

static void a_split_excuses_its_own_downs_and_children_that_drop_together_flap_once(void **state)
{
	TELL(100, "action", ",'id':'a','action':'degrade','result':'requested'");
	TELL(101, "action", ",'id':'b','action':'degrade','result':'refused'");
	TELL(102, "link-down", "");
	TELL_OF("p0s0", 103, "port", ",'change':'found','link':'up'");
	TELL_OF("p0s1", 103, "port", ",'change':'found','link':'up'");
	TELL(104, "action", ",'id':'a','action':'degrade','result':'done'");
	for (int second = 106; second < 1000; second += 500) {
		TELL_OF("p0s0", second, "link-down", "");
		TELL_OF("p0s1", second + 0.5, "link-down", "");
		TELL_OF("p0s0", second + 1, "link-up", "");
		TELL_OF("p0s1", second + 1, "link-up", "");
	}
	assert_int_equal(ask(state, 1, 600), ANSWER_NO);
	assert_int_equal(ask(state, 1, END), ANSWER_YES);
	assert_int_equal(REVIEW.downtime.flaps, 1);
	assert_int_equal(REVIEW.downtime.down_us, SECOND);
}

static void a_split_that_never_ends_does_not_excuse_for_ever(void **state)
{
	TELL(100, "action", ",'id':'a','action':'degrade','result':'requested'");
	TELL(102, "link-down", "");
	assert_int_equal(ask(state, 2000, 3000), ANSWER_YES);
}

static void a_split_does_not_excuse_the_downs_after_the_clock_is_set_back(void **state)
{
	TELL(500, "action", ",'id':'a','action':'degrade','result':'requested'");
	TELL(501, "action", ",'id':'a','action':'degrade','result':'failed'");
	TELL(100, "link-down", "");
	TELL(101, "link-up", "");
	assert_int_equal(ask(state, 1, 200), ANSWER_YES);
}

static void a_link_up_that_was_trimmed_away_leaves_neither_a_failure_nor_an_excuse(void **state)
{
	TELL(100, "port", ",'change':'admin','link':'down','admin':'up'");
	TELL(2000, "gap", ",'since':'%s','lost':'events'", TIME(0));
	COUNT(4000, "sample", 0);
	COUNT(4001, "sample", 1);
	assert_int_equal(ask(state, 1, 3000), ANSWER_UNKNOWN);
	assert_int_equal(ask(state, 2000, 3000), ANSWER_NO);
	assert_int_equal(ask(state, 4000, 5000), ANSWER_YES);
}

static void errors_count_once_the_link_has_been_up_for_the_lag(void **state)
{
	TELL(100, "link-down", ",'planned':true");
	TELL(101, "link-up", "");
	for (int second = 99; second <= 105; second++)
		COUNT(second, "sample", second);
	assert_int_equal(ask(state, 1, 104), ANSWER_NO);
	assert_int_equal(ask(state, 1, 105), ANSWER_YES);
	assert_true(REVIEW.growth[1] == 6 && REVIEW.counted[1] == 1);
}

static void the_extremes_of_a_minute_show_what_a_reset_hides(void **state)
{
	COUNT(60, "minute", 200);
	TELL(120, "minute",
	     ",'metrics':{'rx_crc_errors':200},'min':{'rx_crc_errors':0},"
	     "'max':{'rx_crc_errors':200}");
	COUNT(180, "minute", 0);
	COUNT(240, "minute", 0);
	assert_int_equal(ask(state, 1, 120), ANSWER_NO);
	assert_int_equal(ask(state, 130, 140), ANSWER_YES);
	assert_int_equal(ask(state, 180, 400), ANSWER_NO);
}

static void a_loss_between_distant_readings_is_of_no_one_time(void **state)
{
	COUNT(100, "sample", 0);
	COUNT(5000, "sample", 9);
	assert_int_equal(ask(state, 1, 6000), ANSWER_YES);
	assert_int_equal(ask(state, 1000, 2000), ANSWER_UNKNOWN);
	assert_int_equal(ask(state, 4000, 6000), ANSWER_UNKNOWN);
	assert_int_equal(ask(state, 5000, 6000), ANSWER_NO);
}

static void an_optic_stays_until_another_comes(void **state)
{
	TELL(3600, "link-down", "");
	TELL(3601, "port", ",'change':'optic','link':'down','module':{}");
	TELL(3700, "port", ",'change':'optic','link':'down','module':{'serial':'B'}");
	TELL(END - 1800, "link-up", "");
	(void)ask(state, 1, END);

	const struct installation *optics = TIMELINE.installations.items;

	assert_int_equal(TIMELINE.installations.count, 2);
	assert_int_equal(optics[0].removed_at, AT(3601));
	assert_true(optics[1].swapped_in && TIMELINE.downs.items[0].swapped);
	assert_true(timeline_hours_up(&TIMELINE, optics[0].period) == 1);
	assert_true(timeline_hours_up(&TIMELINE, optics[1].period) == 0.5);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_planned_down_is_excused_for_the_training_time),
		TEST(maintenances_add_up_in_any_order),
		TEST(only_an_unsettled_down_is_explained_by_a_reconfiguration),
		TEST(an_outage_ends_when_an_operator_closes_the_port_but_not_a_rule),
		TEST(a_split_excuses_its_own_downs_and_children_that_drop_together_flap_once),
		TEST(a_split_that_never_ends_does_not_excuse_for_ever),
		TEST(a_split_does_not_excuse_the_downs_after_the_clock_is_set_back),
		TEST(a_link_up_that_was_trimmed_away_leaves_neither_a_failure_nor_an_excuse),
		TEST(errors_count_once_the_link_has_been_up_for_the_lag),
		TEST(the_extremes_of_a_minute_show_what_a_reset_hides),
		TEST(a_loss_between_distant_readings_is_of_no_one_time),
		TEST(an_optic_stays_until_another_comes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
