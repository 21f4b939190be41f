/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where and when a job ran. A job that was requeued or resized has several runs. */
#pragma once

#include "cli/terminal.h"
#include "zffleet/analysis/fleet.h"
#include "zffleet/analysis/hostlist.h"

struct run {
	struct hostlist hosts;
	struct period period; /* until NEVER if it goes on */
	char job[64], state[32];
};

typedef ARRAY_OF(struct run) run_list;

void run_list_cleanup(run_list *runs);

/* slurm_runs.c: from sacct, or from squeue where there is no accounting. The earliest is first.
 * -ENOENT if neither knows the job, or can be asked. */
int runs_from_slurm(const char *job, run_list *runs, struct error *error);

/* recorded_runs.c: from what the hosts have noted of their ports' users. A job is named by its id,
 * or a pod by its name, with or without the namespace. A * at the end stands for any rest. */
void runs_from_records(const struct fleet *fleet, const char *job, run_list *runs);
bool link_had_job(const struct fleet_link *link, struct period period);
/* The id of such a job, or empty. */
struct safe_text link_job_at(const struct fleet_link *link, struct period period);
/* Fills a map from the name of each pod that used a port in the period, to its host's. */
void fleet_find_pods(const struct fleet *fleet, struct period period, struct map *hosts);
