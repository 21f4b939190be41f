/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to degrade.c, which decides what to set out for, and steps.c, which gets there. */
#pragma once

#include "actions/guard.h"
#include "actions/transaction.h"

/* How often a degraded port is looked at, to see whether it still is. */
#define REVIEW_INTERVAL (10 * SECOND)

struct degrades {
	struct action_context *context;
	struct map by_port_id;
};

struct degrade {
	struct degrades *all;
	struct action_context *context;
	struct transaction txn;
	bool busy;	/* with a request */
	bool requested; /* that is a degrade, and came in this run, with: */
	lane_set bad_lanes;
	bool driver_refused;	   /* so the next best way is worth a try */
	struct link_layout layout; /* at the last look */
	int64_t step_began_us, retry_delay_us;
	struct timer timer;
};

/* The worker gets copies, since a request can arrive while a held port is being looked at. */
struct degrade_job {
	struct degrade *degrade;
	const struct loop *loop;
	const struct host_ops *host;
	struct transaction txn; /* without its context */
	bool patient, may_read_optic;
	void (*done)(struct degrade *degrade, struct degrade_job *job);

	int result;
	struct error error;
	struct link_layout layout;
	struct preflight preflight;
	json_t *routing;
};

void degrade_free(struct degrade *degrade);
struct port_config degrade_settings(const struct degrade *degrade);
/* `done` is not called if the daemon is stopping. */
void degrade_submit(struct degrade *degrade, job_run_fn run,
		    void (*done)(struct degrade *degrade, struct degrade_job *job));

/* Check the guards, choose a way, and begin its steps. */
void degrade_prepare(struct degrade *degrade);

void steps_begin(struct degrade *degrade, bool restoring);
void steps_roll_back(struct degrade *degrade, const char *why);
/* Store the step, and then take it. */
void steps_go_to(struct degrade *degrade, enum step step);
/* The present step again. */
void steps_take(struct degrade *degrade);

/* These free the degrade, unless the port stays degraded. `missing` says why the links are not
 * back, or is NULL. */
void steps_finish(struct degrade *degrade, enum result result, const char *why, bool held);
void steps_finish_rollback(struct degrade *degrade, const char *missing);
