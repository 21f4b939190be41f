// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/policy/mode.h"
#include "support.h"

static void each_way_through_the_diagram_ends_where_it_says(void **state)
{
	static const struct {
		enum mode_event event;
		enum port_mode mode;
	} way[] = {
		/* A refused admin-down, and one that is done. */
		{ EVENT_ASK_CLOSE, MODE_CLOSING },
		{ EVENT_ANSWER, MODE_NORMAL },
		{ EVENT_ASK_CLOSE, MODE_CLOSING },
		{ EVENT_ANSWER, MODE_NORMAL },
		{ EVENT_CLOSED, MODE_HELD },
		/* A new optic does not open it. A trial does, and a refused closing leaves it on
		   trial. */
		{ EVENT_TRIAL_DROPPED, MODE_HELD },
		{ EVENT_ASK_OPEN, MODE_OPENING },
		{ EVENT_ANSWER, MODE_HELD },
		{ EVENT_TRIAL_BEGUN, MODE_ON_TRIAL },
		{ EVENT_ASK_CLOSE, MODE_CLOSING },
		{ EVENT_ANSWER, MODE_ON_TRIAL },
		{ EVENT_RELEASED, MODE_NORMAL },
		/* A hold on top of a degrade is undone first. */
		{ EVENT_ASK_DEGRADE, MODE_DEGRADING },
		{ EVENT_ANSWER, MODE_NORMAL },
		{ EVENT_DEGRADED, MODE_DEGRADED },
		{ EVENT_CLOSED, MODE_HELD },
		/* A person opens the port while we are asking for the same. */
		{ EVENT_ASK_OPEN, MODE_OPENING },
		{ EVENT_RELEASED, MODE_OPENING },
		{ EVENT_ANSWER, MODE_DEGRADED },
		{ EVENT_ASK_RESTORE, MODE_RESTORING },
		{ EVENT_ANSWER, MODE_DEGRADED },
		{ EVENT_WHOLE, MODE_NORMAL },
	};
	struct mode_state now = {};

	for (size_t i = 0; i < ARRAY_SIZE(way); i++) {
		now = mode_next(now, way[i].event);
		assert_int_equal(now.mode, way[i].mode);
	}
}

static void no_event_loses_a_hold_or_a_request(void **state)
{
	struct mode_state now = {};
	uint64_t seed = 1;

	for (int step = 0; step < 10000; step++) {
		enum mode_event event = random_below(&seed, EVENT_TRIAL_DROPPED + 1);
		struct mode_state next = mode_next(now, event);

		assert_true(next.settled < MODE_CLOSING);
		assert_true(next.settled != (next.degraded ? MODE_NORMAL : MODE_DEGRADED));
		if (now.settled == MODE_HELD && event != EVENT_RELEASED &&
		    event != EVENT_TRIAL_BEGUN)
			assert_int_equal(next.settled, MODE_HELD);
		if (now.mode >= MODE_CLOSING && event > EVENT_ANSWER)
			assert_int_equal(next.mode, now.mode);
		now = next;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_way_through_the_diagram_ends_where_it_says),
		cmocka_unit_test(no_event_loses_a_hold_or_a_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
