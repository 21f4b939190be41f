// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps of a degrade, on a host that is only a few variables: the cases that a lab cannot stage
 * at will. The code under test is included, with its calls to the outside renamed. */
#define act_finish fake_finish
#define far_describe fake_far_describe
#define guards_record fake_guards_record
#define hook_run fake_hook_run
#define port_by_name fake_port_by_name
#define recorder_ledger_fails fake_ledger_fails
#define recorder_save fake_save
#define recorder_then fake_then
#define recorder_trouble fake_trouble
#define reshape_configure fake_configure
#define reshape_look fake_look
#define reshape_switch fake_switch
#define setup_of fake_setup_of
#define survey_choose fake_choose
#define survey_take fake_survey_take
#define worker_submit_urgent fake_submit

#include "act/degrade.c" /* NOLINT(bugprone-suspicious-include) */
#include "act/steps.c"	 /* NOLINT(bugprone-suspicious-include) */
#include "support.h"

#define PORT_ID "pci/0000:18:00.0/p0"
#define KEY CHANGE_KEY_PREFIX PORT_ID

static struct host {
	struct manager manager;
	struct port port;
	bool split, far_split, default_route;
	bool dark; /* the whole port cannot come up */
	bool far_end_is_deaf, join_fails, survey_fails, disk_is_full;
	unsigned hooks_run, switches;
	struct record *outcome; /* the latest */

	/* What the daemon waits for; one at a time. */
	struct job *job;
	void (*stored)(struct manager *manager, void *context);
	hook_done_fn hook_done;
	bool hook_splits;
	void *context;
} host;

void fake_finish(struct manager *manager, struct record *outcome)
{
	record_free(host.outcome);
	host.outcome = outcome;
}

void fake_far_describe(const struct manager *manager, const struct port *port, json_t *object)
{
}

void fake_guards_record(struct manager *manager, const struct survey *survey)
{
}

void fake_hook_run(struct manager *manager, const char *command, const json_t *input,
		   int64_t timeout_us, size_t max_output, hook_done_fn done, void *context)
{
	host.hook_splits = text_equal(json_get_text(input, "action"), "degrade");
	host.hook_done = done;
	host.context = context;
}

struct port *fake_port_by_name(const struct manager *manager, const char *name)
{
	return &host.port;
}

void fake_save(struct manager *manager, const char *key, json_t *stolen)
{
	if (json_is_null(stolen))
		json_object_del(manager->saved, key);
	else
		json_put(manager->saved, key, stolen);
}

void fake_then(struct manager *manager, void (*then)(struct manager *manager, void *context),
	       void *context)
{
	host.stored = then;
	host.context = context;
}

bool fake_ledger_fails(const struct recorder *recorder)
{
	return host.disk_is_full;
}

const char *fake_trouble(const struct recorder *recorder)
{
	return host.disk_is_full ? "No space left on device" : "";
}

int fake_configure(struct kernel *kernel, const struct setup *setup,
		   const struct breakout *breakout, const struct shape *shape, struct error *error)
{
	return 0;
}

int fake_look(struct kernel *kernel, const struct setup *setup, struct shape *ret,
	      struct error *error)
{
	*ret = (struct shape){ .whole = !host.split, .count = host.split ? 2 : 1 };
	for (unsigned i = 0; i < ret->count; i++) {
		struct link_info *link = &ret->links[i].host.info;

		*link = host.port.link;
		link->ifindex += host.split ? 10 + i : 0;
		link->up = host.split == host.far_split && (host.split || !host.dark);
	}
	return 0;
}

int fake_switch(struct kernel *kernel, const struct setup *setup, const struct breakout *breakout,
		bool degraded, struct error *error)
{
	if (!degraded && host.join_fails)
		return error_set(error, -EIO, "the driver refused 1x800");
	host.switches += host.split != degraded;
	host.split = degraded;
	return 0;
}

struct setup fake_setup_of(struct kernel *kernel, const struct topology *topology,
			   const struct host_link *link)
{
	return (struct setup){ .link = link->info };
}

int fake_choose(const struct survey *survey, const struct manager *manager, const struct port *port,
		uint32_t bad_lanes, const struct breakout *refused, struct breakout *ret,
		struct error *error)
{
	*ret = (struct breakout){ WAY_SPLIT, 2, 8, 8, bad_lanes, 800000 };
	return 0;
}

int fake_survey_take(struct survey *survey, struct kernel *kernel, json_t *memory)
{
	if (host.survey_fails)
		return -EINTR;
	survey->topology =
		(struct topology){ must_calloc(1, sizeof(struct host_link)), !host.split };
	survey->topology.links[0] =
		(struct host_link){ .info = host.port.link, .default_route = host.default_route };
	return 0;
}

void fake_submit(struct worker *worker, struct job *job)
{
	host.job = job;
}

/* Run the daemon until it is idle, or has stored that step and not yet taken it. */
static void run_until(const char *step, bool rolling_back)
{
	for (;;) {
		const json_t *saved = json_object_get(host.manager.saved, KEY);
		struct job *job = TAKE(host.job);

		if (job) {
			job->run(job);
			job->done(job);
		} else if (host.hook_done) {
			host.hooks_run++;
			host.far_split = host.hook_splits && !host.far_end_is_deaf;
			TAKE(host.hook_done)(host.context, &(struct hook_result){});
		} else if (host.stored && !(text_equal(json_get_text(saved, "step"), step) &&
					    json_get_flag(saved, "rolling_back") == rolling_back)) {
			TAKE(host.stored)(&host.manager, host.context);
		} else {
			assert_true(!step || host.stored);
			return;
		}
	}
}

static void request(void (*begin)(struct manager *, const struct record *), const char *id)
{
	struct record *record = record_new(RECORD_ACTION, &host.port.origin, clock_now());

	json_put_text(record->body, "id", id);
	begin(&host.manager, record);
	record_free(record);
}

static void kill_and_restart(void)
{
	host.stored = NULL;
	degrade_free_all(&host.manager);
	degrade_load(&host.manager);
	degrade_resume(&host.manager);
}

static void reboot_host(void)
{
	TEXT_APPEND(host.manager.host.boot_id, "+");
	host.split = false;
	kill_and_restart();
}

static void assert_ends_whole(const char *result, const char *why)
{
	run_until(NULL, false);
	assert_string_equal(json_get_text(host.outcome->body, "result"), result);
	if (why)
		assert_contains(json_get_text(host.outcome->body, "why"), why);
	assert_false(host.split || host.far_split);
	assert_null(host.manager.degrades);
	assert_int_equal(json_object_size(host.manager.saved), 0);
}

static int host_setup(void **state)
{
	host = (struct host){
		.manager = { .config = config_default(), .host.boot_id = "boot" },
		.port = { .origin = { .port = "eth0", .port_id = PORT_ID, .boot_id = "boot" },
			  .link = { .name = "eth0", .ifindex = 2, .admin_up = true, .up = true },
			  .present = true },
	};
	host.manager.saved = must(json_object());
	host.manager.changing = must(json_object());
	host.manager.config.ports = (struct port_config){ .far_end_hook = "/far" };
	return MIN(sd_event_new(&host.manager.loop), 0);
}

static int host_teardown(void **state)
{
	degrade_free_all(&host.manager);
	record_free(host.outcome);
	json_decref(host.manager.saved);
	json_decref(host.manager.changing);
	sd_event_unref(host.manager.loop);
	return 0;
}

static void begin_anew_until(const char *step)
{
	host_teardown(NULL);
	host_setup(NULL);
	request(degrade_begin, "first");
	run_until(step, false);
}

static void a_reboot_at_any_step_of_a_degrade_puts_the_far_end_back(void **state)
{
	static const char *const steps[] = { "far-end", "switch", "configure", "addresses",
					     "await-links" };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		begin_anew_until(steps[i]);
		assert_int_equal(host.far_split, i > 0);
		reboot_host();
		assert_ends_whole("rolled-back", "the host was restarted");
	}
}

static void a_reboot_on_the_way_back_from_a_restore_finishes_the_restore(void **state)
{
	begin_anew_until(NULL);
	assert_true(host.split && host.far_split);
	host.dark = true;
	request(degrade_restore, "second");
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
		host.survey_fails = true;
		kill_and_restart();
		assert_ends_whole("rolled-back", "cannot list the links and routes");

		/* Its driver was reloaded. */
		begin_anew_until(step);
		host.port.link.ifindex++;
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
	assert_string_equal(json_get_text(host.outcome->body, "result"), "done");
	assert_true(host.split && host.far_split);
}

static void a_full_disk_stops_only_the_first_step(void **state)
{
	host.disk_is_full = true;
	request(degrade_begin, "first");
	assert_ends_whole("refused", "its steps cannot be stored: No space left");
	assert_int_equal(host.hooks_run, 0);

	begin_anew_until("switch");
	host.disk_is_full = true;
	run_until(NULL, false);
	assert_true(host.split && host.far_split);
	request(degrade_restore, "second");
	assert_ends_whole("done", NULL);
}

static void a_rollback_that_failed_here_is_repeated_here_after_a_kill(void **state)
{
	host.far_end_is_deaf = host.join_fails = true;
	request(degrade_begin, "first");
	run_until("await-links", true);
	kill_and_restart();
	run_until(NULL, false);
	assert_string_equal(json_get_text(host.outcome->body, "result"), "failed");
	assert_true(host.split);

	host.join_fails = false;
	on_timer(NULL, 0, host.manager.degrades);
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

	return cmocka_run_group_tests(tests, NULL, NULL);
}
