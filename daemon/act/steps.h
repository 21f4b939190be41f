/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to degrade.c, which decides what to set out for, and steps.c, which gets there. */
#pragma once

#include "act/change.h"
#include "act/guard.h"

/* How often a degraded port is looked at, to see whether it still is. */
#define REVIEW_INTERVAL (10 * SECOND)

struct degrade {
	struct degrade *next;
	struct manager *manager;
	struct change change;
	bool busy; /* with a request */
	json_t *request;
	bool driver_refused; /* so the next best way is worth a try */
	struct shape shape;  /* at the last look */
	int64_t step_began_us, retry_delay_us;
	sd_event_source *timer;
};

/* The worker gets copies, since a request can arrive while a held port is being looked at. */
struct degrade_job {
	struct job job;
	struct degrade *degrade;
	struct change change; /* without its context */
	bool patient;

	int result;
	struct error error;
	struct shape shape;
	struct survey survey;
	json_t *routing;
};

void degrade_free(struct degrade *degrade);
struct port_config degrade_settings(const struct degrade *degrade);
void degrade_submit(struct degrade *degrade, void (*run)(struct job *), void (*done)(struct job *));
void degrade_job_free(struct degrade_job *job);
DEFINE_CLEANUP(struct degrade_job *, degrade_job_free)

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
void steps_finish(struct degrade *degrade, const char *result, const char *why, bool held);
void steps_finish_rollback(struct degrade *degrade, const char *missing);
