// SPDX-License-Identifier: GPL-2.0-or-later
#include "manager.h"

#include <signal.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-id128.h>

#include "actions/apply.h"
#include "actions/dispatch.h"
#include "actions/guard.h"
#include "api/bulletin.h"
#include "api/health.h"
#include "api/server.h"
#include "base/text.h"
#include "core/hook.h"
#include "core/log.h"
#include "ports/absence.h"
#include "ports/saved.h"
#include "reload.h"
#include "sources/far_end.h"
#include "sources/firmware.h"
#include "sources/jobs.h"
#include "sources/neighbour.h"
#include "sources/sampler.h"
#include "sources/watch.h"
#include "store/store.h"

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	reload_begin(context);
	return 0;
}

static int on_terminate(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct manager *manager = context;

	if (manager->loop.leaving || !manager->loop.ready ||
	    !actions_are_under_way(manager->actions))
		return sd_event_exit(manager->loop.event, 0);
	log_info("stopping once both ends of each link agree; a second signal stops at once");
	manager->loop.leaving = true;
	return 0;
}

static void leave_when_done(void *context, const struct record *record)
{
	struct manager *manager = context;

	if (manager->loop.leaving && !actions_are_under_way(manager->actions))
		(void)sd_event_exit(manager->loop.event, 0);
}

/* Before any thread starts, so that all inherit the mask. */
static int start_loop(struct manager *manager)
{
	sigset_t signals;
	int r;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL); /* if it came ignored, hooks would have no exit status */
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	r = sd_event_new(&manager->loop.event);
	if (r >= 0)
		r = sd_event_add_signal(manager->loop.event, NULL, SIGTERM, on_terminate, manager);
	if (r >= 0)
		r = sd_event_add_signal(manager->loop.event, NULL, SIGINT, on_terminate, manager);
	if (r >= 0)
		r = sd_event_add_signal(manager->loop.event, NULL, SIGHUP, on_hangup, manager);
	if (r >= 0)
		r = sd_event_set_watchdog(manager->loop.event, true);
	return r;
}

static void commit_to_store(void *job, void *store)
{
	struct commit *commit = job;

	if (commit->maintain_seq)
		store_maintain(store, commit->maintain_seq);
	else
		store_commit(store, &commit->records, commit->state);
	TEXT_COPY(commit->trouble.why.message, store_trouble(store));
	commit->trouble.with_ledger = !store_takes_events(store);
}

static void let_commits_in(void *worker)
{
	(void)worker_yield(worker);
}

static void recall(void *context, const struct record *stored)
{
	const struct recorder *recorder = context;
	CLEANUP(record_free) struct record *renamed = NULL;

	/* The engine tells hosts apart by name, and this one may have been renamed. */
	if (!text_equal(stored->origin.host, recorder->host.host)) {
		renamed = record_copy(stored);
		TEXT_COPY(renamed->origin.host, recorder->host.host);
	}
	engine_recall(recorder->engine, renamed ?: stored);
	absence_on_recalled(recorder, renamed ?: stored);
}

static struct origin identify_host(void)
{
	char name[HOST_NAME_MAX + 1] = "";
	struct origin host = {};
	sd_id128_t boot;

	(void)gethostname(name, sizeof(name) - 1);
	TEXT_COPY(host.host, name);
	if (sd_id128_get_boot(&boot) >= 0)
		sd_id128_to_string(boot, host.boot_id);
	return host;
}

/* It begins with what the last run left in the store. */
static void start_recorder(struct manager *manager, json_t *priors)
{
	const struct policy *policy = &manager->config.policy;
	json_t *saved = store_state(manager->store), *value;
	struct origin host = identify_host();
	size_t prefix = strlen(PORT_KEY_PREFIX);
	int64_t last_seq = store_last_seq(manager->store);
	const char *key;

	json_object_foreach(saved, key, value)
		if (!strncmp(key, PORT_KEY_PREFIX, prefix))
			json_put_integer(value, "heard",
					 store_last_heard(manager->store, key + prefix));
	manager->recorder = recorder_new(&manager->loop, manager->store_worker, commit_to_store,
					 policy, &host, saved, last_seq);
	engine_set_priors(manager->recorder->engine, priors);
	store_recall(manager->store, policy_memory(policy), recall, manager->recorder);
	/* The recall may have met damage, and the store have made records of that. */
	recorder_skip_to(manager->recorder, store_last_seq(manager->store));
	store_note_leap(manager->store, last_seq, recorder_next_seq(manager->recorder));
	store_on_yield(manager->store, let_commits_in, manager->store_worker);

	struct store_trouble trouble = { .with_ledger = !store_takes_events(manager->store) };

	TEXT_COPY(trouble.why.message, store_trouble(manager->store));
	recorder_note_trouble(manager->recorder, &trouble);
}

/* Before any client is answered, so that no port is called fit from a blank memory. */
static void admit_lost_policy(struct manager *manager)
{
	struct recorder *recorder = manager->recorder;
	bool of_all = json_get_flag(recorder->saved, POLICY_LOST_KEY "*");
	struct gap_record gap = { .since = KNOWN(clock_now().wall),
				  .lost = LOST_POLICY_STATE,
				  .why_code = GAP_DAMAGED,
				  .why = "the records of its drains and holds were lost" };

	PORTS_EACH(port, &manager->ports) {
		CLEANUP(free) char *key = must_format(POLICY_LOST_KEY "%s", port->origin.port_id);

		if (!of_all && !json_get_flag(recorder->saved, key))
			continue;
		PORT_SUBMIT(port, RECORD_GAP, clock_boot(), .gap = gap);
		recorder_save(recorder, key, json_null());
	}
	if (of_all && manager->ports.by_id.count)
		recorder_save(recorder, POLICY_LOST_KEY "*", json_null());
}

static void on_ports_found(void *context)
{
	struct manager *manager = context;
	size_t count = manager->ports.by_id.count;

	log_info("watching %zu port%s in %s mode", count, text_plural((double)count),
		 manager->config.policy.enforce ? "enforce" : "observe");
	manager->loop.ready = true;
	admit_lost_policy(manager);
	wall_clock_begin(&manager->wall_clock);
	recorder_begin_upkeep(manager->recorder);
	actions_resume(manager->actions);
	server_open(manager->server, &(struct api){ .dispatch = method_dispatch,
						    .ports = &manager->ports,
						    .schedule = &manager->schedule,
						    .far_ends = manager->far_ends,
						    .store_worker = manager->store_worker });
	bulletin_open(manager->bulletin);
	(void)sd_notify(false, "READY=1");
	sampler_begin(manager->sampler);
}

static int start_parts(struct manager *manager, json_t *priors)
{
	struct loop *loop = &manager->loop;
	struct ports *ports = &manager->ports;
	int r = kernel_open(&manager->kernel);

	if (r >= 0)
		r = worker_start(loop, "zeroflap-store", manager->store, &manager->store_worker);
	if (r >= 0)
		r = worker_start(loop, "zeroflap-kernel", manager->kernel, &manager->kernel_worker);
	if (r >= 0)
		r = publisher_start(loop, ports, &manager->publisher);
	if (r >= 0)
		r = bulletin_start(loop, ports, manager->options.socket_path, &manager->bulletin);
	if (r < 0)
		return r;
	start_recorder(manager, priors);

	struct recorder *recorder = manager->recorder;
	struct worker *worker = manager->kernel_worker;

	manager->far_ends = far_ends_new(loop, ports);
	manager->switches = switches_new(manager->far_ends);
	manager->firmware = firmware_new(loop, ports);
	manager->sampler =
		sampler_new(loop, worker, &manager->schedule, manager->far_ends, source_table);
	*ports = (struct ports){ recorder, &manager->config, manager->options.patterns,
				 .want_snapshot = sampler_take_snapshot,
				 .context = manager->sampler };
	wall_clock_load(&manager->wall_clock, loop, ports);
	manager->guards = guards_new(loop, worker, &manager->schedule);
	manager->actions = actions_new(&(struct action_context){
		loop, worker, &netlink_host_ops, ports, .far_ends = manager->far_ends,
		.socket_path = manager->options.socket_path });
	journal_start(&manager->journal, loop, manager->store_worker);
	r = job_watch_start(loop, &manager->schedule, &manager->jobs);
	if (r < 0)
		return r;

	recorder_add_annotator(recorder, far_annotate, manager->far_ends);
	recorder_subscribe(recorder, actions_on_stored, manager->actions);
	recorder_subscribe(recorder, guards_on_stored, manager->guards);
	recorder_subscribe(recorder, server_on_stored, manager->server);
	recorder_subscribe(recorder, publisher_on_stored, manager->publisher);
	recorder_subscribe(recorder, bulletin_on_stored, manager->bulletin);
	recorder_subscribe(recorder, far_on_stored, manager->far_ends);
	recorder_subscribe(recorder, firmware_on_stored, manager->firmware);
	recorder_subscribe(recorder, job_watch_on_stored, manager->jobs);
	recorder_subscribe(recorder, journal_on_stored, &manager->journal);
	recorder_subscribe(recorder, leave_when_done, manager);
	return watch_start(loop, worker, &manager->schedule, on_ports_found, manager,
			   &manager->watch);
}

int manager_new(const struct config *config, json_t *priors, const struct options *options,
		struct manager **ret, struct error *error)
{
	CLEANUP(manager_free) struct manager *manager = must_calloc(1, sizeof(*manager));
	struct store_limits limits = { config->ring_bytes, config->ledger_bytes,
				       config->retention_us, config->state_bytes };
	int r;

	manager->config = *config;
	manager->options = *options;
	manager->schedule = schedule_make(&manager->ports, clock_boot());

	r = start_loop(manager);
	if (r < 0)
		return error_set(error, r, "cannot start the event loop: %s", strerror(-r));
	/* A ledger of many gigabytes may have to be migrated or repaired first. */
	(void)sd_notify(false, "EXTEND_TIMEOUT_USEC=3600000000");
	r = store_open(options->state_directory, limits, &manager->store, error);
	if (r >= 0)
		r = server_start(&manager->loop, options->socket_path, &manager->server, error);
	if (r < 0)
		return r;
	r = start_parts(manager, priors);
	if (r < 0)
		return error_set(error, r, "cannot start watching: %s", strerror(-r));
	*ret = TAKE(manager);
	return 0;
}

void manager_free(struct manager *manager)
{
	if (!manager)
		return;
	(void)sd_notify(false, "STOPPING=1");
	manager->loop.stopping = true;

	/* The kernel's last answers still make records, which the store then takes. */
	hooks_cancel(&manager->loop);
	worker_stop(manager->kernel_worker);
	recorder_flush(manager->recorder);
	journal_stop(&manager->journal);
	worker_stop(manager->store_worker);
	hooks_cancel(&manager->loop);

	bulletin_free(manager->bulletin);
	server_free(manager->server);
	publisher_free(manager->publisher);
	actions_free(manager->actions);
	guards_free(manager->guards);
	job_watch_free(manager->jobs);
	watch_free(manager->watch);
	sampler_free(manager->sampler);
	switches_free(manager->switches);
	far_ends_free(manager->far_ends);
	firmware_free(manager->firmware);
	wall_clock_clear(&manager->wall_clock);
	ports_clear(&manager->ports);
	recorder_free(manager->recorder);
	kernel_free(manager->kernel);
	store_free(manager->store);
	sd_event_unref(manager->loop.event);
	free(manager);
}
