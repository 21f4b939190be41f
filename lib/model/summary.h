/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A record in one line of words, for the journal and for people. */
#pragma once

#include "model/record.h"

struct summary {
	char text[512];
};

/* Leaves out the time, the port and the type. The text is safe for a terminal. */
struct summary summary_of(const struct record *record);

/* The flags that are raised, as in "rx_los lane 3; firmware_fault". */
struct summary summary_of_flags(const struct reading *reading);
/* "Slurm job 48213 (uid 1000), pod ml/train-0", or empty. A long list ends with "and 12 more". */
struct summary summary_of_jobs(const json_t *jobs);
/* "gpu017 eth3 (mlx5_3/1)". `host` and `rdma` may be NULL. */
struct summary link_for_job(const char *host, const char *port, const char *rdma);
/* What a job is told of a notify-job action, or of an incident with a down. */
struct summary summary_for_job(const struct record *record);
/* The strings of a JSON array, joined by semicolons. */
struct summary summary_of_texts(const json_t *array);
