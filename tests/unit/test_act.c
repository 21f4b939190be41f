// SPDX-License-Identifier: GPL-2.0-or-later
#include "actions/transaction.h"
#include "base/text.h"
#include "core/hook.h"
#include "kernel/device.h"
#include "support.h"

#define WHOLE                                                                                      \
	"{'host':'800GAUI-8-S','host_lane_count':8,'media_lane_count':8,'host_starts':[1],'"       \
	"active':true}"
#define HALF "{'host':'400GAUI-4-S','host_lane_count':4,'media_lane_count':4,'host_starts':[1,5]}"
#define QUARTER                                                                                    \
	"{'host':'200GAUI-2-S','host_lane_count':2,'media_lane_count':2,'host_starts':[1,3,5,7]}"
#define ALL WHOLE "," HALF "," QUARTER

static const struct port_config hooked = { .far_end_hook = "/far" };
static const struct port_config all_ways = { .far_end_hook = "/far",
					     .degrade_command = "/vendor",
					     .slower_link = true };
static const struct port_config slower = { .far_end_hook = "/far", .slower_link = true };

/* The way and mode, or the reason why there is none. */
static struct error choose(const char *driver, const char *applications,
			   struct breakout_capabilities capabilities, lane_set bad_lanes,
			   const struct breakout *refused)
{
	CLEANUP(free)
	char *text = must_format("{'driver':'%s','module':{'host_lane_count':8,'media_lane_count':"
				 "8,'applications':[%s]}}",
				 driver, applications);
	struct error result = { "" };
	struct breakout breakout;

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';

	CLEANUP(json_decref) json_t *port = json_loads(text, 0, NULL);

	assert_non_null(port);

	struct port_record *record = codec_from_json(&port_schema, port);

	capabilities.port = record;
	if (breakout_choose(&capabilities, bad_lanes, refused, &breakout, &result) == 0)
		TEXT_APPEND(result.message, "%s %s", breakout_way_name(&breakout),
			    breakout_mode(&breakout, true).text);
	codec_free(&port_schema, record);
	return result;
}

static void the_first_way_that_port_and_optic_allow_is_chosen(void **state)
{
	static const struct port_config unhooked = {};
	static const struct {
		const char *driver, *applications;
		const struct port_config *settings;
		unsigned splittable_lanes;
		lane_set bad_lanes;
		const char *expected;
	} cases[] = {
		{ "mlxsw", ALL, &all_ways, 8, 0x04, "split 4x200" },
		{ "mlxsw", WHOLE "," HALF, &hooked, 8, 0x04, "split 2x400" },
		{ "mlxsw", ALL, &hooked, 2, 0, "split 2x400" },
		{ "mlxsw", ALL, &hooked, 8, 0x55, "no mode of this port does without lanes 1, 3" },
		{ "mlxsw", ALL, &hooked, 8, 0x100, "the optic has only 8 lanes" },
		{ "mlxsw", WHOLE, &all_ways, 8, 0,
		  "the optic does not advertise 4x200 or 2x400 or 1x" },
		{ "mlxsw", "", &hooked, 8, 0, "it is not known which modes" },
		{ "mlxsw", HALF "," QUARTER, &hooked, 8, 0, "the port uses only a part" },
		{ "mlxsw", ALL, &unhooked, 8, 0, "no far_end_hook is set" },
		{ "ice", ALL, &hooked, 8, 0, "the ice driver cannot split" },
		{ "mlx5_core", ALL, &all_ways, 0, 0x01, "command 4x200" },
		{ "mlx5_core", ALL, &slower, 0, 0x10, "slower-link 1x400" },
		{ "mlx5_core", ALL, &slower, 0, 0x04, "slower-link 1x200" },
		{ "mlx5_core", ALL, &slower, 0, 0x02, "no mode of this port does without lane 2" },
		/* The right width, but at another speed, or on the first lanes only. */
		{ "mlxsw",
		  WHOLE ",{'host':'100GAUI-2','host_lane_count':2,'media_lane_count':2,'host_"
			"starts':[1,3,5,7]}",
		  &hooked, 8, 0, "the optic does not advertise" },
		{ "mlxsw", WHOLE ",{'host_lane_count':2,'media_lane_count':2,'host_starts':[1]}",
		  &hooked, 8, 0, "the optic does not advertise" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct error result =
			choose(cases[i].driver, cases[i].applications,
			       (struct breakout_capabilities){ .settings = cases[i].settings,
							       .splittable_lanes =
								       cases[i].splittable_lanes },
			       cases[i].bad_lanes, NULL);

		result.message[strlen(cases[i].expected)] = '\0';
		assert_string_equal(result.message, cases[i].expected);
	}
}

static void a_refused_split_leads_to_the_next_way(void **state)
{
	struct breakout_capabilities capabilities = { .settings = &slower, .splittable_lanes = 8 };
	struct breakout refused = { .way = WAY_SPLIT, .parts = 4 };

	assert_string_equal(choose("mlxsw", ALL, capabilities, 0, &refused).message, "split 2x400");
	refused.parts = 2;
	assert_string_equal(choose("mlxsw", ALL, capabilities, 0, &refused).message,
			    "slower-link 1x400");
}

static void a_stored_change_reads_back_and_a_damaged_one_does_not(void **state)
{
	struct transaction txn = { .origin.port = "eth0",
				   .breakout = { WAY_COMMAND, 2, 4, 8, 0x8, 800000 },
				   .saved = { .link = { .name = "eth0", .mtu = 9000 },
					      .bond = "bond0" },
				   .step = STEP_ADDRESSES,
				   .rolling_back = true,
				   .why = { "it hung" } };
	CLEANUP(json_decref) json_t *stored = transaction_to_json(&txn);
	struct transaction read = {};

	assert_true(transaction_from_json(stored, &read));

	CLEANUP(json_decref) json_t *again = transaction_to_json(&read);

	assert_true(json_equal(stored, again));
	assert_false(transaction_degrades(&read));
	json_put_integer(json_object_get(stored, "breakout"), "parts", 0);
	assert_false(transaction_from_json(stored, &read));
	json_put_text(again, "step", "another");
	assert_false(transaction_from_json(again, &read));
}

static void a_degrade_that_release_0_1_0_saved_reads_back_whole(void **state)
{
	CLEANUP(json_decref)
	json_t *stored = json_pack(
		"{ss ss ss ss ss ss ss si s{} sb sb sb sb sb sb sb sb sb sb"
		" s{ss si si si s[i] si} s{ss ss ss ss si si si si sb ss ss ss sb}}",
		"port", "eth0", "first_name", "ens1", "boot_id", "boot", "id", "first", "step",
		"held", "why", "it hung", "rollback_trouble", "so did that", "first_ifindex", 7,
		"context", "restoring", 1, "rolling_back", 1, "switched", 1, "half_back", 1,
		"far_end_only", 1, "unsettled", 1, "by_rule", 1, "force", 1, "ignore_rdma", 1,
		"has_children", 1, "breakout", "way", "split", "parts", 4, "media_lane_count", 8,
		"host_lane_count", 8, "bad_lanes", 3, "full_mbps", 800000, "setup", "name", "eth0",
		"bus", "pci", "device", "0000:18:00.0", "phys_name", "p1", "number", 1, "ifindex",
		5, "closed_children", 2, "mtu", 9000, "up", 1, "mac", "02:00:00:00:00:01", "bond",
		"bond0", "bond_mac", "02:00:00:00:00:02", "autoneg", 1);
	struct transaction read = {};

	assert_true(transaction_from_json(stored, &read));

	CLEANUP(json_decref) json_t *again = transaction_to_json(&read);

	assert_true(json_equal(stored, again));
	assert_true(read.waivers.force && read.saved.link.mtu == 9000 && read.step == STEP_HELD);
	json_decref(read.context);
}

static void a_port_of_64_lanes_does_without_its_last(void **state)
{
	struct breakout breakout = { WAY_SPLIT, 4, 64, 64, lane_bit(63), 6400000 };

	assert_int_equal(breakout_lanes(&breakout, 1, 0), ALL_LANES);
	assert_true(breakout_uses(&breakout, 2));
	assert_false(breakout_uses(&breakout, 3));
}

static void only_front_panel_names_give_a_port_and_a_child(void **state)
{
	static const struct {
		struct link_info link;
		struct panel_name expected;
	} cases[] = {
		{ { .phys_name = "p1" }, { 1, -1 } },
		{ { .phys_name = "p12s3" }, { 12, 3 } },
		{ { .phys_name = "" }, { -1, -1 } },
		{ { .phys_name = "pf0sf2" }, { -1, -1 } },
		{ { .phys_name = "p1s" }, { -1, -1 } },
		{ { .phys_name = "s1" }, { -1, -1 } },
		{ { .phys_name = "p99999999999" }, { -1, -1 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct panel_name name = device_panel_name(&cases[i].link);

		assert_memory_equal(&name, &cases[i].expected, sizeof(name));
	}
}

static void keep_result(void *context, const struct hook_result *result)
{
	error_describe(context, "%s", result->error ? result->why.message : result->output);
}

static void hooks_get_their_input_and_nothing_else_and_are_bounded(void **state)
{
	static const struct {
		const char *command;
		int64_t timeout_us;
		const char *expected;
	} cases[] = {
		{ "/bin/cat", HOUR, "{\"port\":\"eth0\"}\\x0a" },
		{ "/bin/echo -n '$HOME  *' \"it's\"; ''", HOUR, "$HOME  * it's; " },
		{ "/bin/sh -c 'echo -n /proc/self/fd/* $HOME | tr -d a-z/'", HOUR, "0 1 2 3" },
		{ "/bin/sh -c 'sleep 3600 & echo -n done'", HOUR, "done" },
		{ "/bin/sh -c 'echo no way >&2; exit 4'", HOUR,
		  "/bin/sh exited with status 4: no way" },
		{ "/bin/sh -c 'kill $$'", HOUR, "/bin/sh was killed by signal 15" },
		{ "/bin/sleep 3600", MILLISECOND, "/bin/sleep did not finish in 1 ms" },
		{ "/usr/bin/yes", HOUR, "/usr/bin/yes printed over 100 bytes" },
		{ "/nowhere", HOUR, "/nowhere exited with status 127: No such file or directory" },
		{ "cat", HOUR, "cat does not start with an absolute path" },
		{ "/bin/echo 'a", HOUR, "/bin/echo has a quote that is not closed" },
	};
	struct loop loop = {};
	CLEANUP(json_decref) json_t *input = json_pack("{ss}", "port", "eth0");
	CLEANUP(close) int inheritable = dup(STDERR_FILENO);

	assert_true(sd_event_new(&loop.event) >= 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct error result = { "" };

		hook_run(&loop, cases[i].command, input, cases[i].timeout_us, 100, keep_result,
			 &result);
		assert_string_equal(result.message, "");
		while (loop.hooks.count)
			assert_true(sd_event_run(loop.event, UINT64_MAX) >= 0);
		assert_string_equal(result.message, cases[i].expected);
	}
	hooks_cancel(&loop);
	sd_event_unref(loop.event);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_way_that_port_and_optic_allow_is_chosen),
		cmocka_unit_test(a_refused_split_leads_to_the_next_way),
		cmocka_unit_test(a_stored_change_reads_back_and_a_damaged_one_does_not),
		cmocka_unit_test(a_degrade_that_release_0_1_0_saved_reads_back_whole),
		cmocka_unit_test(a_port_of_64_lanes_does_without_its_last),
		cmocka_unit_test(only_front_panel_names_give_a_port_and_a_child),
		cmocka_unit_test(hooks_get_their_input_and_nothing_else_and_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
