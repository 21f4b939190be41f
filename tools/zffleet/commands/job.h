/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A Slurm job, from sacct, or from squeue where there is no accounting. */
#pragma once

#include "timeline/timeline.h"
#include "zffleet/analysis/hostlist.h"

/* The period of a running job ends at NEVER. */
int job_find(const char *id, struct hostlist *hosts, struct period *ret_period,
	     struct error *error);
