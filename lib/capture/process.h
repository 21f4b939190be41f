/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Slurm job or Kubernetes pod that a process belongs to, by its control groups. Neither its
 * command line nor its environment is read. Each function gives a job as in model/job.h, or NULL.
 */
#pragma once

#include "model/job.h"

/* From the text of /proc/PID/cgroup, of either version. */
json_t *job_of_cgroups(const char *text);
/* The same for a process or a thread, with its user or the name of its pod. */
json_t *job_of_process(pid_t pid);

/* On the boot clock, to a tick; 0 if it is not known. */
int64_t process_started_us(pid_t pid);
/* What follows `key`, such as "Uid:", in /proc/PID/status, in that base. */
bool process_status(pid_t pid, const char *key, int base, uint64_t *ret);
