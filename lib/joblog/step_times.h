/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How long a job's steps took: a CSV of times and seconds, or what NCCL's Inspector writes. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "base/units.h"

#define MAX_JOB_STEPS 2000000
#define MAX_STEP_LINE (64 * KIB)

struct timed_step {
	int64_t time; /* of its end */
	double seconds;
	/* Of the Inspector's, how many the mean is of, and of which kind of collective. */
	uint32_t count, kind;
};

/* It starts zeroed. */
struct step_times {
	ARRAY_OF(struct timed_step) steps;
	struct map hosts;	/* only its keys, and only from the Inspector */
	int64_t job_hosts;	/* how many the Inspector says that there are */
	struct map kinds;	/* of collectives */
	const char *collective; /* the kind that is kept */
	size_t skipped_lines;
	const char *guessed_first; /* "day" or "month", if the dates could be read either way */
};

/* `name` is for errors. */
int step_times_read(struct step_times *times, FILE *file, const char *name, struct error *error);
/* After the last file. Sorts the steps, and of collectives keeps the kind that took most time. */
int step_times_conclude(struct step_times *times, struct error *error);
void step_times_cleanup(struct step_times *times);

/* step_table.c */
struct step_table;

struct step_table *step_table_new(void);
/* Takes each line of a CSV, which it may change. Returns 1 if the line has no step. */
int step_table_add(struct step_table *table, char *line, struct error *error);
/* Adds its steps to `times`. */
int step_table_end(struct step_table *table, struct step_times *times, struct error *error);
void step_table_free(struct step_table *table);
DEFINE_CLEANUP(struct step_table *, step_table_free)
