/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs, as records list them: {"scheduler":"slurm","id":"48213","uid":1000}, or
 * {"scheduler":"kubernetes","id":UID,"name":"NAMESPACE/NAME"}. Any list may be NULL, and may have
 * come from outside. */
#pragma once

#include "base/json.h"
#include "model/codes.h"

/* In one list. */
#define MAX_JOBS 64
#define JOB_ID_SIZE 40
/* With which each line to a job begins. */
#define JOB_MESSAGE_MARK "zeroflap: "

enum scheduler job_scheduler(const json_t *job);
/* Whether it can be a job's id, and so is safe as the name of a file and as an argument. */
bool job_id_is_valid(const char *id);

bool jobs_have(const json_t *jobs, const char *id);
/* Adds copies of those that the list lacks, while there is room. Returns whether there were any. */
bool jobs_merge(json_t **jobs, const json_t *more);
/* Whether both have the same jobs, in whatever order. */
bool jobs_equal(const json_t *a, const json_t *b);
