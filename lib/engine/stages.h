/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to the top of lib/engine: a port's four stages, and the order in which they are run. */
#pragma once

#include "base/map.h"
#include "engine/agenda.h"
#include "engine/policy/policy.h"

/* Ports bear only on those of their own host. It starts zeroed. */
struct host {
	struct map ports; /* by id, in the order of their first records */
	char boot_id[sizeof(((struct origin *)0)->boot_id)];
	signals_list signals;
	struct diagnoses diagnoses;
	policy_list policies;
};

struct port_stages {
	struct link link; /* first, so that a link leads to its port */
	struct signals signals;
	struct diagnosis diagnosis;
	struct port_policy policy;
	struct host *host;
	bool is_recalled;     /* its latest record is */
	int64_t silent_until; /* after a boot, when it is missing unless it has spoken; else 0 */
	struct appointment due;
	int64_t next_due; /* the earliest that a stage has asked for in the update at hand */
};

struct engine_pipeline {
	/* `at` can be in the past. */
	void (*take)(const struct engine_context *context, struct port_stages *port,
		     const struct record *record, int64_t at);
	/* Depends only on the state and the time, and asks to be woken when that matters. */
	void (*update)(const struct engine_context *context, struct port_stages *port);
};

/* The first follows the port and decides. The second is for records from before a restart: it only
 * follows, and takes the decisions from the records that the first one made. */
extern const struct engine_pipeline live_pipeline, recall_pipeline;

struct port_stages *stages_new(const struct engine_context *context, struct host *host,
			       const struct origin *origin);
void stages_remove(struct port_stages *port);
void host_free(void *pointer);
