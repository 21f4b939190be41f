/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to the top of lib/engine: a port's four stages, and the order in which they are run. */
#pragma once

#include "engine/policy/policy.h"

struct port_stages {
	struct link link; /* first, so that a link leads to its port */
	struct signals signals;
	struct diagnosis diagnosis;
	struct port_policy policy;
	int64_t deadline;
};

struct engine_pipeline {
	/* `parent` is the port that a port record names so, or NULL. `at` can be in the past. */
	void (*take)(const struct engine_context *context, struct port_stages *port,
		     struct port_stages *parent, const struct record *record, int64_t at);
	/* Depends only on the state and the time, and asks to be woken when that matters. */
	void (*update)(const struct engine_context *context, struct port_stages *port);
};

/* The first follows the port and decides. The second is for records from before a restart: it only
 * follows, and takes the decisions from the records that the first one made. */
extern const struct engine_pipeline live_pipeline, recall_pipeline;

struct port_stages *stages_new(const struct engine_context *context, struct diagnoses *diagnoses,
			       policy_list *policies);
void stages_free(void *pointer);
