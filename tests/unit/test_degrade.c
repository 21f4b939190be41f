// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps of a degrade, on a host that is only a few variables: the cases that a lab cannot stage
 * at will. The far end is a hook that writes down what it is asked. */
#include <semaphore.h>
#include <stdatomic.h>

#include "actions/dispatch.h"
#include "actions/transaction.h"
#include "daemon_rig.h"
#include "ports/description.h"
#include "sources/far_end.h"

#define PORT_ID "pci/0000:02:00.0/p0"
#define KEY TRANSACTION_KEY_PREFIX PORT_ID

static struct fake_host {
	struct link_info link;
	bool split, default_route;
	bool dark; /* the whole port cannot come up */
	bool far_end_is_deaf, join_fails, preflight_fails;
	atomic_bool disk_is_full;
	unsigned switches;

	/* The store holds back its answer for this step, which is then stored and not yet taken. */
	const char *stop_step;
	bool stop_rolling_back;
	atomic_bool stopped;
	sem_t go_on;
} host;

static struct actions *actions;
static struct far_ends *far_ends;
static char hook_log[PATH_MAX];

/* Whether the last of the far end's requests was to degrade; -1 if there was none. */
static int last_hook_request(void)
{
	CLEANUP(fclose) FILE *log = fopen(hook_log, "r");
	char line[4096];
	int last = -1;

	while (log && fgets(line, sizeof(line), log))
		last = strstr(line, "\"action\":\"degrade\"") != NULL;
	return last;
}

static bool far_split(void)
{
	return last_hook_request() == 1 && !host.far_end_is_deaf;
}

static void commit(void *job, void *unused)
{
	struct commit *commit = job;
	const json_t *saved = json_object_get(commit->state, KEY);

	rig_commit(job, unused);
	commit->trouble.with_ledger = host.disk_is_full;
	TEXT_COPY(commit->trouble.why.message, host.disk_is_full ? "No space left on device" : "");
	if (saved && text_equal(json_get_text(saved, "step"), host.stop_step) &&
	    json_get_flag(saved, "rolling_back") == host.stop_rolling_back) {
		host.stopped = true;
		sem_wait(&host.go_on);
	}
}

static int preflight(struct preflight *ret, struct kernel *kernel, struct map *memory)
{
	if (host.preflight_fails)
		return -EINTR;
	if (!host.split)
		ARRAY_ADD(ret->topology,
			  { .info = host.link, .default_route = host.default_route });
	ARRAY_ADD(ret->devlink, { .ifindex = host.link.ifindex, .lanes = 2, .splittable = true });
	return 0;
}

static struct saved_config save_config(struct kernel *kernel, const struct topology *topology,
				       const struct host_link *link)
{
	return (struct saved_config){ .link = link->info };
}

static int read_layout(struct kernel *kernel, const struct saved_config *saved,
		       struct link_layout *ret, struct error *error)
{
	*ret = (struct link_layout){ .whole = !host.split, .count = host.split ? 2 : 1 };
	for (unsigned i = 0; i < ret->count; i++) {
		struct link_info *link = &ret->links[i].host.info;

		*link = host.link;
		link->ifindex += host.split ? 10 + i : 0;
		link->up = host.split == far_split() && (host.split || !host.dark);
	}
	return 0;
}

static int switch_mode(struct kernel *kernel, const struct saved_config *saved,
		       const struct breakout *breakout, bool degraded, struct error *error)
{
	if (!degraded && host.join_fails)
		return error_set(error, -EIO, "the driver refused 1x800");
	host.switches += host.split != degraded;
	host.split = degraded;
	return 0;
}

static int configure_links(struct kernel *kernel, const struct saved_config *saved,
			   const struct breakout *breakout, const struct link_layout *layout,
			   struct error *error)
{
	return 0;
}

static bool awaits_udev(const struct link_layout *layout)
{
	return false;
}

static unsigned count_lanes(struct kernel *kernel, uint32_t ifindex, bool may_read_optic)
{
	return 0;
}

static void start(void)
{
	static const struct host_ops ops = { preflight,	      save_config, read_layout, switch_mode,
					     configure_links, awaits_udev, count_lanes };
	CLEANUP(record_free)
	struct record *described = record_of(
		"{'type':'port','time':'2026-03-01T10:00:00Z','port':'eth2','speed_mbps':800000,"
		"'module':{'host_lane_count':8,'media_lane_count':8,'applications':["
		"{'host_lane_count':8,'media_lane_count':8,'host_starts':[1]},"
		"{'host_lane_count':4,'media_lane_count':4,'host_starts':[1,5]}]}}");

	rig_start(commit);
	port_learn(port_obtain(&rig.ports, &host.link, false), &described->port, NULL,
		   clock_boot());
	far_ends = far_ends_new(&rig.loop, &rig.ports);
	actions = actions_new(&(struct action_context){ &rig.loop, rig.kernel_worker, &ops,
							&rig.ports, .far_ends = far_ends });
	actions_resume(actions);
}

static void let_the_store_answer(void)
{
	host.stop_step = NULL;
	if (atomic_exchange(&host.stopped, false))
		sem_post(&host.go_on);
}

static void kill_daemon(void)
{
	rig.loop.stopping = true;
	let_the_store_answer();
	rig_stop_workers();
	actions_free(actions);
	far_ends_free(far_ends);
	rig_stop();
}

/* Run the daemon until it has an outcome, or has stored that step and not yet taken it. */
static void run_until(const char *step, bool rolling_back)
{
	record_list_clear(&rig.records);
	let_the_store_answer();
	host.stop_rolling_back = rolling_back;
	host.stop_step = step;
	RUN_UNTIL(step ? host.stopped : rig_last(RECORD_OUTCOME) != NULL);
}

static void request(enum action action, const char *id)
{
	CLEANUP(record_free)
	struct record *record =
		RECORD_NEW(RECORD_ACTION, &port_by_id(&rig.ports, PORT_ID)->origin, clock_now(),
			   .action = { .id = id,
				       .action = action,
				       .undo = ACTION_DEGRADE,
				       .result = RESULT_REQUESTED });

	actions_on_stored(actions, record);
}

static void kill_and_restart(void)
{
	kill_daemon();
	start();
}

static void reboot_host(void)
{
	TEXT_APPEND(rig.host.boot_id, "+");
	host.split = false;
	kill_and_restart();
}

static void assert_result(const char *result)
{
	assert_string_equal(code_name(&result_codes, rig_last(RECORD_OUTCOME)->outcome.result),
			    result);
}

static void assert_ends_whole(const char *result, const char *why)
{
	run_until(NULL, false);
	assert_result(result);
	if (why)
		assert_contains(rig_last(RECORD_OUTCOME)->outcome.why, why);
	assert_false(host.split || far_split());
	assert_null(json_object_get(rig.ledger, KEY));

	/* Nothing is left of it in memory either. */
	request(ACTION_RESTORE, "last");
	run_until(NULL, false);
	assert_contains(rig_last(RECORD_OUTCOME)->outcome.why, "no change of ours left");
}

static int host_setup(void **state)
{
	rig_install();
	(void)unlink(hook_log);
	host = (struct fake_host){ .link = rig_link(2) };
	TEXT_COPY(host.link.phys_name, "p0");
	sem_init(&host.go_on, 0, 0);
	rig.config.ports = (struct port_config){ .hook_timeout_us = MINUTE };
	TEXT_APPEND(rig.config.ports.far_end_hook, "/usr/bin/tee -a %s", hook_log);
	start();
	return 0;
}

static int host_teardown(void **state)
{
	kill_daemon();
	return 0;
}

static int choose_hook_log(void **state)
{
	int r = folder_setup(state);

	TEXT_APPEND(hook_log, "%s/requests", (const char *)*state);
	return r;
}

static void begin_anew_until(const char *step)
{
	host_teardown(NULL);
	host_setup(NULL);
	request(ACTION_DEGRADE, "first");
	run_until(step, false);
}

static void a_reboot_at_any_step_of_a_degrade_puts_the_far_end_back(void **state)
{
	static const char *const steps[] = { "far-end", "switch", "configure", "addresses",
					     "await-links" };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		begin_anew_until(steps[i]);
		assert_int_equal(far_split(), i > 0);
		reboot_host();
		assert_ends_whole("rolled-back", "the host was restarted");
	}
}

static void a_reboot_on_the_way_back_from_a_restore_finishes_the_restore(void **state)
{
	begin_anew_until(NULL);
	assert_true(host.split && far_split());
	host.dark = true;
	request(ACTION_RESTORE, "second");
	run_until("await-links", true);
	host.dark = false;
	reboot_host();
	assert_ends_whole("done", NULL);
}

static void a_port_that_is_still_whole_must_pass_the_guards_again(void **state)
{
	for (int i = 0; i < 2; i++) {
		const char *step = i ? "switch" : "far-end";

		begin_anew_until(step);
		host.default_route = true;
		kill_and_restart();
		assert_ends_whole("rolled-back", "the default route");
		assert_int_equal(host.switches, 0);

		begin_anew_until(step);
		host.preflight_fails = true;
		kill_and_restart();
		assert_ends_whole("rolled-back", "cannot list the links and routes");

		/* Its driver was reloaded. */
		begin_anew_until(step);
		host.link.ifindex++;
		kill_and_restart();
		assert_ends_whole("rolled-back", "no network device");
	}
}

static void a_port_that_was_split_before_the_kill_goes_on(void **state)
{
	begin_anew_until("switch");
	host.split = host.default_route = true;
	kill_and_restart();
	run_until(NULL, false);
	assert_result("done");
	assert_true(host.split && far_split());
}

static void a_full_disk_stops_only_the_first_step(void **state)
{
	host.disk_is_full = true;
	request(ACTION_DEGRADE, "first");
	assert_ends_whole("refused", "its steps cannot be stored: No space left");
	assert_int_equal(last_hook_request(), -1);

	begin_anew_until("switch");
	host.disk_is_full = true;
	run_until(NULL, false);
	assert_true(host.split && far_split());
	request(ACTION_RESTORE, "second");
	assert_ends_whole("done", NULL);
}

static void a_rollback_that_failed_here_is_repeated_here_after_a_kill(void **state)
{
	host.far_end_is_deaf = host.join_fails = true;
	request(ACTION_DEGRADE, "first");
	run_until("await-links", true);
	kill_and_restart();
	run_until(NULL, false);
	assert_result("failed");
	assert_true(host.split);

	host.join_fails = false;
	actions_resume(actions); /* which looks at a held port at once */
	assert_ends_whole("rolled-back", "both ends were put back");
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, host_setup, host_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_HOST(a_reboot_at_any_step_of_a_degrade_puts_the_far_end_back),
		ON_A_HOST(a_reboot_on_the_way_back_from_a_restore_finishes_the_restore),
		ON_A_HOST(a_port_that_is_still_whole_must_pass_the_guards_again),
		ON_A_HOST(a_port_that_was_split_before_the_kill_goes_on),
		ON_A_HOST(a_full_disk_stops_only_the_first_step),
		ON_A_HOST(a_rollback_that_failed_here_is_repeated_here_after_a_kill),
	};

	return cmocka_run_group_tests(tests, choose_hook_log, folder_teardown);
}
