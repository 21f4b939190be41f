/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon: one event loop, and everything that it owns. */
#pragma once

#include "config/config.h"
#include "engine/engine.h"
#include "worker.h"

#define DEFAULT_CONFIG "/etc/zeroflap/zeroflapd.conf"
#define ACTION_ID_SIZE 72

struct options {
	const char *state_directory, *socket_path;
	const char *const *patterns; /* of the ports to watch; ends with NULL */
	const char *config_path;     /* NULL for the default */
};

struct manager {
	struct config config;
	struct options options;
	struct origin host; /* with no port */
	int64_t started_boot_us;
	int64_t catching_up_us; /* while old events are being applied, when that began */
	bool ready, stopping, polling_infiniband;
	bool leaving; /* it stops as soon as no link is half changed */
	unsigned open_questions;

	sd_event *loop;
	struct engine *engine;
	struct recorder *recorder;
	struct watch *watch;
	struct schedule *schedule;
	struct server *server;
	struct far_ends *far_ends;
	struct announcer *announcer;
	struct hook *hooks; /* that are running */
	struct guards *guards;
	struct degrade *degrades;
	json_t *changing;		   /* by port id: until when its downs are our doing */
	char answered[16][ACTION_ID_SIZE]; /* the latest requests that had an outcome */
	size_t answer_count;
	struct port **ports;
	size_t port_count;
	void *ports_by_id; /* a tree of search.h */
	json_t *saved;	   /* the state that the last run left in the ledger */

	/* Once the loop runs, each of these is used only by its worker's jobs. */
	struct kernel *kernel;
	struct worker *kernel_worker;
	struct store *store;
	struct worker *store_worker;
};

int manager_new(const struct config *config, const struct options *options, struct manager **ret,
		struct error *error);
void manager_free(struct manager *manager);
DEFINE_CLEANUP(struct manager *, manager_free)

/* The ports have been found, so answers are complete from now on. */
void manager_ready(struct manager *manager);

/* Run `handler` once at a boot time; NEVER turns the timer off. */
int timer_add(struct manager *manager, sd_event_source **ret, sd_event_time_handler_t handler);
void timer_set(sd_event_source *timer, int64_t boot_us);
