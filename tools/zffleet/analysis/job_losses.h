/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The jobs that faults of links have interrupted, and what that cost. */
#pragma once

#include "zffleet/analysis/fleet.h"

/* Returns the key, "SCHEDULER ID", of each job that was on a link when it went down in the period.
 * From then on, jobs_add_step() keeps the steps of these. */
json_t *jobs_hit(struct fleet *fleet, struct period period);
/* The job took so many ports in the minute that starts then, less those that it left. */
void jobs_add_step(struct fleet *fleet, const char *key, int64_t minute, int64_t ports);

struct job_costs {
	int64_t checkpoint, restart;
};

/* The "jobs" of a report; NULL if no job was recorded up to the end of the period. */
json_t *jobs_lost(struct fleet *fleet, struct period period, struct job_costs costs);
