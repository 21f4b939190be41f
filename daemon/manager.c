// SPDX-License-Identifier: GPL-2.0-or-later
#include "manager.h"

#include <signal.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-id128.h>

#include "act/degrade.h"
#include "act/guard.h"
#include "announce.h"
#include "api/server.h"
#include "base/text.h"
#include "clock.h"
#include "collect/kernel.h"
#include "collect/port.h"
#include "collect/schedule.h"
#include "collect/watch.h"
#include "far/far.h"
#include "hook.h"
#include "log.h"
#include "recorder.h"
#include "reload.h"
#include "store/store.h"

int timer_add(struct manager *manager, sd_event_source **ret, sd_event_time_handler_t handler)
{
	int r = sd_event_add_time(manager->loop, ret, CLOCK_BOOTTIME, 0, MILLISECOND, handler,
				  manager);

	return r < 0 ? r : sd_event_source_set_enabled(*ret, SD_EVENT_OFF);
}

void timer_set(sd_event_source *timer, int64_t boot_us)
{
	(void)sd_event_source_set_time(timer, MAX(boot_us, 0));
	(void)sd_event_source_set_enabled(timer,
					  boot_us == NEVER ? SD_EVENT_OFF : SD_EVENT_ONESHOT);
}

static void identify_host(struct origin *host)
{
	char name[HOST_NAME_MAX + 1] = "";
	sd_id128_t boot;

	(void)gethostname(name, sizeof(name) - 1);
	TEXT_COPY(host->host, name);
	if (sd_id128_get_boot(&boot) >= 0)
		sd_id128_to_string(boot, host->boot_id);
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	reload_begin(context);
	return 0;
}

static int on_terminate(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct manager *manager = context;

	if (manager->leaving || !manager->ready || !degrade_is_under_way(manager))
		return sd_event_exit(manager->loop, 0);
	log_info("stopping once both ends of each link agree; a second signal stops at once");
	manager->leaving = true;
	return 0;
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

	r = sd_event_new(&manager->loop);
	if (r >= 0)
		r = sd_event_add_signal(manager->loop, NULL, SIGTERM, on_terminate, manager);
	if (r >= 0)
		r = sd_event_add_signal(manager->loop, NULL, SIGINT, on_terminate, manager);
	if (r >= 0)
		r = sd_event_add_signal(manager->loop, NULL, SIGHUP, on_hangup, manager);
	if (r >= 0)
		r = sd_event_set_watchdog(manager->loop, true);
	if (r >= 0)
		r = worker_start(manager->loop, "zeroflap-store", &manager->store_worker);
	if (r >= 0)
		r = worker_start(manager->loop, "zeroflap-kernel", &manager->kernel_worker);
	return r;
}

int manager_new(const struct config *config, const struct options *options, struct manager **ret,
		struct error *error)
{
	CLEANUP(manager_free) struct manager *manager = must_calloc(1, sizeof(*manager));
	struct store_limits limits = { config->ring_bytes, config->ledger_bytes,
				       config->retention_us };
	int r;

	manager->config = *config;
	manager->options = *options;
	manager->started_boot_us = clock_boot();
	manager->changing = must(json_object());
	identify_host(&manager->host);

	r = start_loop(manager);
	if (r < 0)
		return error_set(error, r, "cannot start the event loop: %s", strerror(-r));
	r = store_open(options->state_directory, limits, &manager->store, error);
	if (r >= 0)
		r = server_start(manager, error);
	if (r < 0)
		return r;

	r = recorder_start(manager);
	if (r >= 0)
		r = kernel_open(&manager->kernel);
	if (r >= 0)
		r = schedule_start(manager);
	if (r >= 0)
		r = watch_start(manager);
	if (r >= 0)
		r = far_start(manager);
	if (r >= 0)
		r = announce_start(manager);
	if (r >= 0)
		r = guards_start(manager);
	if (r < 0)
		return error_set(error, r, "cannot start watching: %s", strerror(-r));
	degrade_load(manager);
	*ret = TAKE(manager);
	return 0;
}

void manager_ready(struct manager *manager)
{
	log_info("watching %zu port%s in %s mode", manager->port_count,
		 text_plural((double)manager->port_count),
		 manager->config.policy.enforce ? "enforce" : "observe");
	manager->ready = true;
	degrade_resume(manager);
	server_open(manager->server);
	(void)sd_notify(false, "READY=1");
}

void manager_free(struct manager *manager)
{
	if (!manager)
		return;
	(void)sd_notify(false, "STOPPING=1");
	manager->stopping = true;

	/* The kernel's last answers still make records, which the store then takes. */
	hooks_cancel(manager);
	worker_stop(manager->kernel_worker);
	recorder_flush(manager);
	worker_stop(manager->store_worker);
	hooks_cancel(manager);

	server_free(manager->server);
	announce_free(manager->announcer);
	far_free(manager->far_ends);
	degrade_free_all(manager);
	guards_free(manager->guards);
	watch_free(manager->watch);
	schedule_free(manager->schedule);
	recorder_free(manager->recorder);
	ports_free(manager);
	kernel_free(manager->kernel);
	store_free(manager->store);
	engine_free(manager->engine);
	json_decref(manager->saved);
	json_decref(manager->changing);
	sd_event_unref(manager->loop);
	free(manager);
}
