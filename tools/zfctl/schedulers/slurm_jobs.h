/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What Slurm knows of a job, and the places where its owner looks. `number` is a job's id. */
#pragma once

#include "base/error.h"
#include "model/job.h"

struct slurm_job {
	bool succeeded;	      /* so far: it was not requeued, and no step has failed */
	int64_t started_us;   /* of this run; 0 once it has been requeued */
	char comment[1024];   /* its AdminComment, up to where our part begins */
	bool has_odd_comment; /* which could not be put back as it is */
};

bool slurm_is_job_number(const char *text);
/* The number of a job that the records name so, or by its SLUID while it runs on this host. */
int slurm_job_number(const char *id, char number[JOB_ID_SIZE], struct error *error);
int slurm_job_read(const char *number, struct slurm_job *ret, struct error *error);

/* A line in the output of a job that is running. */
int slurm_job_notify(const char *number, const char *line, struct error *error);
/* The same for a batch job that has ended. The file is opened with the rights of its user. */
int slurm_job_append(const char *number, uid_t uid, const char *line, struct error *error);
/* Replaces our part of its AdminComment. The line begins with JOB_MESSAGE_MARK. */
int slurm_job_comment(const char *number, const struct slurm_job *job, const char *line,
		      struct error *error);
