/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An executor carries out one of the actions of model/action.h. It answers each request with an
 * outcome record. */
#pragma once

#include "ports/port.h"

#define ACTION_ID_SIZE 72

/* What executors work with. */
struct action_context {
	struct loop *loop;
	struct worker *worker; /* the kernel's */
	const struct host_ops *host;
	struct ports *ports;
	struct far_ends *far_ends;
	const char *socket_path;

	char answered[16][ACTION_ID_SIZE]; /* the latest requests that had an outcome */
	size_t answer_count;
};

/* Only `begin` is required. `self` is what `create` returned, or without that the context. */
struct executor {
	void (*begin)(void *self, const struct record *request);
	/* For a restore that undoes this action. */
	void (*undo)(void *self, const struct record *request);
	void (*on_stored)(void *self, const struct record *record);

	/* Loads what the last run left. `resume` goes on with it, once the ports are known. */
	void *(*create)(struct action_context *context);
	void (*resume)(void *self);
	/* Whether stopping now would leave a link half changed. */
	bool (*is_under_way)(const void *self);
	void (*destroy)(void *self);
};

extern const struct executor admin_down_executor, degrade_executor, run_executor,
	notify_job_executor;

/* `outcome` is only borrowed. */
void action_answer_with(struct action_context *context, const struct origin *origin,
			const struct action_record *outcome);
void action_answer(struct action_context *context, const struct record *request, enum result result,
		   const char *why);
bool action_was_answered(const struct action_context *context, const char *id);

/* The origin of a record of this boot about the same port. */
struct origin action_origin(const struct action_context *context, const struct origin *origin);
