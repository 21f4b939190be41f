// SPDX-License-Identifier: GPL-2.0-or-later
/* Many hosts in one engine, and ports and names that come and go. */
#include "bench.h"
#include "engine/agenda.h"

static struct origin origin_of(const char *host, const char *port)
{
	struct origin origin = {};

	TEXT_COPY(origin.host, host);
	TEXT_COPY(origin.port, port);
	return origin;
}

static void the_agenda_gives_the_earliest_first(void **state)
{
	struct appointment all[50] = {};
	unsigned seed = 1;
	agenda heap = {};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		all[i] = (struct appointment){ .at = NEVER, .rank = i };
	for (int step = 0; step < 5000; step++) {
		const struct appointment *earliest = NULL;
		int at = rand_r(&seed) % 30;

		agenda_set(&heap, &all[rand_r(&seed) % ARRAY_SIZE(all)], at < 20 ? at : NEVER);
		for (size_t i = 0; i < ARRAY_SIZE(all); i++)
			if (all[i].at < (earliest ? earliest->at : NEVER))
				earliest = &all[i];
		assert_ptr_equal(agenda_first(&heap), earliest);
	}
	ARRAY_CLEAR(heap);
}

static void ports_of_two_hosts_do_not_fail_together(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP ",'host':'a'");
	feed(bench, 0, "port", PORT_UP ",'host':'b'");
	feed(bench, 1, "link-down", "'host':'a'");
	feed(bench, 1, "link-down", "'host':'b'");
	assert_null(last(bench, RECORD_INCIDENT)->incident.common_cause);
	feed_on(bench, "eth1", 1, "link-down", "'host':'b'");
	assert_non_null(last(bench, RECORD_INCIDENT)->incident.common_cause);
}

static void a_renamed_host_keeps_its_past(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	flap(bench, 1, 1);
	engine_rename_host(bench->engine, "", "gpu001");
	feed(bench, 500, "link-down", "'host':'gpu001'");
	feed(bench, 501, "link-up", "'host':'gpu001'");
	feed(bench, 510, "sample", "'host':'gpu001'");
	assert_state(bench, "critical");
	assert_string_equal(last(bench, RECORD_HEALTH)->origin.host, "gpu001");
}

static void only_a_port_without_a_past_is_forgotten(void **state)
{
	struct origin flapped = origin_of("", "eth0"), quiet = origin_of("", "eth1");
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	feed_on(bench, "eth1", 0, "port", PORT_UP);
	flap(bench, 1, 1);
	feed(bench, 10, "port", "'change':'removed','link':'absent'");
	feed_on(bench, "eth1", 10, "port", "'change':'removed','link':'absent'");
	assert_false(engine_forget(bench->engine, &flapped));
	assert_true(engine_forget(bench->engine, &quiet));
	feed_on(bench, "spare", 8 * 86400, "sample", "");
	assert_true(engine_forget(bench->engine, &flapped));

	CLEANUP(json_decref) json_t *policy = engine_describe_policy(bench->engine);

	assert_int_equal(json_array_size(json_object_get(policy, "ports")), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_agenda_gives_the_earliest_first),
		TEST(ports_of_two_hosts_do_not_fail_together),
		TEST(a_renamed_host_keeps_its_past),
		TEST(only_a_port_without_a_past_is_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
