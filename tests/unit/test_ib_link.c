// SPDX-License-Identifier: GPL-2.0-or-later
/* An InfiniBand port's events, state and counters, in each order in which they can arrive. */
#include "daemon_rig.h"
#include "ports/ib_link.h"
#include "sources/ib_counts.h"

static struct port *port;
static int64_t now_us;

static void look(enum ib_condition state, uint32_t new_downs)
{
	ib_link_on_poll(port, (struct ib_poll){ state, new_downs, .counts = true, true },
			now_us += SECOND);
}

static void hear(bool active)
{
	ib_link_on_event(port, active, now_us += 10 * MILLISECOND);
}

/* The records since the last time, other than descriptions. */
static struct error news(void)
{
	struct error text = { "" };

	rig_settle();
	ARRAY_EACH(each, rig.records) {
		const struct record *record = *each;
		bool is_edge = record->type == RECORD_LINK_DOWN || record->type == RECORD_LINK_UP;

		if (record->type == RECORD_PORT)
			continue;
		TEXT_APPEND(text.message, "%s%s", text.message[0] ? "; " : "",
			    record->type == RECORD_HOST_CAUSE
				    ? code_name(&host_cause_codes, record->host_cause.by)
				    : record_type_name(record));
		if (is_edge && record->link.count)
			TEXT_APPEND(text.message, " x%d", (int)record->link.count);
		if (is_edge && record->link.down_ms.known)
			TEXT_APPEND(text.message, " %g ms", record->link.down_ms.value);
	}
	record_list_clear(&rig.records);
	return text;
}

#define assert_news(expected) assert_string_equal(news().message, expected)

static int setup(void **state)
{
	struct link_info link = { PORT_INFINIBAND, "mlx5_0/1",	     "pci",
				  "0000:18:00.0",  .admin_up = true, .up = true };

	rig_install();
	rig_start(rig_commit);
	port = port_obtain(&rig.ports, &link, false);
	now_us = clock_boot();
	look(IB_ACTIVE, 0);
	return 0;
}

static int teardown(void **state)
{
	rig_stop_workers();
	rig_stop();
	return 0;
}

static void a_flap_is_two_errors_an_activation_and_one_count(void **state)
{
	hear(false);
	hear(false);
	hear(true);
	look(IB_ACTIVE, 1);
	assert_news("link-down; link-up 20 ms; snapshot");

	hear(false);
	look(IB_DOWN, 0);
	look(IB_DOWN, 1);
	hear(false);
	look(IB_NO_MANAGER, 0);
	hear(true);
	look(IB_ACTIVE, 0);
	assert_news("link-down; snapshot; link-up 3020 ms");

	/* The state can be read before its event is delivered. */
	look(IB_DOWN, 1);
	hear(false);
	look(IB_ACTIVE, 0);
	hear(true);
	assert_news("link-down x1; snapshot; link-up x1");
}

static void the_count_adds_the_downs_whose_events_were_lost(void **state)
{
	hear(false);
	hear(true);
	look(IB_ACTIVE, 3);
	assert_news("link-down; link-up 10 ms; link-down x2; link-up x2; snapshot");
}

static void a_look_that_an_event_has_overtaken_waits_for_the_next(void **state)
{
	hear(false);
	ib_link_on_poll(port, (struct ib_poll){ IB_ACTIVE, 1, .counts = true }, now_us - 1);
	assert_news("link-down");
	look(IB_NO_MANAGER, 0);
	assert_news("snapshot");
}

static void a_down_that_the_wire_did_not_have_is_the_fabrics(void **state)
{
	hear(false);
	hear(true);
	look(IB_ACTIVE, 0);
	look(IB_NO_MANAGER, 0);
	look(IB_ACTIVE, 0);
	assert_news("link-down; link-up 10 ms; fabric; link-down x1; fabric; link-up x1");
	look(IB_ACTIVE, 1);
	assert_news("link-down x1; link-up x1");

	/* It takes a count that is known to work. */
	for (int counts = 0; counts <= 1; counts++) {
		hear(false);
		hear(true);
		ib_link_on_poll(port, (struct ib_poll){ IB_ACTIVE, .counts = counts, !counts },
				now_us += SECOND);
		assert_null(strstr(news().message, "fabric"));
	}
}

static void narrow_and_wide_counters_make_one_total(void **state)
{
	/* A wide value of -1 is not read. */
	static const struct {
		double narrow, wide, total;
		bool stuck;
	} steps[] = {
		{ 5, NAN, 5, false },			     /* no device for IP yet */
		{ 5, 900, 5, false },			     /* it comes with a past of its own */
		{ 5, 901, 6, false },			     /* a down between the two reads */
		{ 6, 901, 6, false },			     /* is not counted again */
		{ 7, -1, 7, false },			     /* nor the other way round */
		{ 7, 902, 7, false },	 { 0, 0, 7, false }, /* a reset, and a failed command */
		{ 1, 903, 8, false },	 { 255, 1202, 307, false }, { 255, 1302, 407, false },
		{ 255, NAN, 407, true }, { 2, NAN, 409, false },
	};
	struct ib_count count = {}, unfilled = {};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		ib_count_narrow(&count, IB_DOWNS, (uint64_t)steps[i].narrow);
		if (steps[i].wide != -1)
			ib_count_wide(&count, steps[i].wide);
		assert_int_equal(ib_count_total(&count), steps[i].total);
		assert_int_equal(ib_count_is_stuck(&count, IB_DOWNS), steps[i].stuck);
	}
	ib_count_narrow(&unfilled, IB_SYMBOL_ERRORS, 65535);
	ib_count_wide(&unfilled, 0);
	assert_true(ib_count_is_stuck(&unfilled, IB_SYMBOL_ERRORS));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_flap_is_two_errors_an_activation_and_one_count),
		TEST(the_count_adds_the_downs_whose_events_were_lost),
		TEST(a_look_that_an_event_has_overtaken_waits_for_the_next),
		TEST(a_down_that_the_wire_did_not_have_is_the_fabrics),
		cmocka_unit_test(narrow_and_wide_counters_make_one_total),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
