/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a question needs of the fleet. Files give all that they have of its hosts, and a database no
 * more than this. */
#pragma once

#include "zffleet/analysis/fleet.h"
#include "zffleet/analysis/hostlist.h"

struct fleet_scope {
	enum {
		/* Every link of the hosts, with its downs, gaps, losses, traits and jobs in the
		 * period. What it has of other times may be incomplete. */
		NEED_PERIOD,
		/* The links that had a fault, an incident or a new optic in the period, or that
		 * have a warning now, with all their past except losses and jobs. The rest are
		 * `quiet`. */
		NEED_TOTALS,
		/* Also the weak links, the lives of all their optics, and the jobs that were hit.
		 */
		NEED_REPORT,
		/* In place of the jobs, the links of the cohorts that are worse. */
		NEED_RISKS,
		/* The links that have had the optic. */
		NEED_OPTIC,
		/* Only the `job_changes` that name the job, and the hosts of those. */
		NEED_JOB,
	} need;
	struct period period;
	const struct hostlist *hosts; /* for NEED_PERIOD */
	const char *serial;	      /* for NEED_OPTIC */
	const char *job;	      /* for NEED_JOB */
};

static inline bool scope_has_host(const struct fleet_scope *scope, const char *host)
{
	return !scope->hosts || hostlist_find(scope->hosts, host);
}
