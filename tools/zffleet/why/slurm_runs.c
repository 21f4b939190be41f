// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/timestamp.h"
#include "cli/command.h"
#include "cli/slurm.h"
#include "zffleet/why/runs.h"

#define MOST_RUNS 1000
/* The parts of a heterogeneous job start and end within this of each other. */
#define TOGETHER_IN_SLURM (10 * SECOND)

struct slurm_row {
	struct period period;
	const char *nodes, *id, *state;
};

typedef ARRAY_OF(struct slurm_row) slurm_rows;

void run_list_cleanup(run_list *runs)
{
	ARRAY_EACH(run, *runs)
		hostlist_cleanup(&run->hosts);
	ARRAY_CLEAR(*runs);
}

/* Slurm writes "Unknown", "None" or "N/A" for a time that has not come. */
static int64_t time_of(const char *text)
{
	int64_t seconds = strtoll(text, NULL, 10);

	return seconds > 0 && seconds < TIMESTAMP_MAX / SECOND ? seconds * SECOND : NEVER;
}

/* Adds the lines of the form "START|END|NODES|ID|STATE". */
static void parse(char *output, slurm_rows *rows)
{
	while (output) {
		char *line = strsep(&output, "\n");
		const char *start = strsep(&line, "|"), *end = strsep(&line, "|");
		const char *nodes = strsep(&line, "|"), *id = strsep(&line, "|");

		if (nodes)
			ARRAY_ADD(*rows, { { time_of(start), time_of(end) }, nodes, id, line });
	}
}

static int compare_rows(const void *a, const void *b)
{
	return period_compare(&((const struct slurm_row *)a)->period,
			      &((const struct slurm_row *)b)->period);
}

static int add_run(const struct slurm_row *row, const char *job, run_list *runs,
		   struct error *error)
{
	struct run *run = ARRAY_LAST(*runs);
	const char *id = row->id ?: job;
	size_t leader = strcspn(id, "+");
	/* Slurm cuts off fractions, and squeue gives the time limit as a running job's end. */
	int64_t until = row->period.until > wall_now() ? NEVER : row->period.until + SECOND;

	if (row->period.since > wall_now() || !*row->nodes ||
	    text_equal(row->nodes, "None assigned"))
		return 0;
	if (runs->count && id[leader] && !strncmp(run->job, id, leader) &&
	    row->period.since - run->period.since <= TOGETHER_IN_SLURM &&
	    llabs(until - run->period.until) <= TOGETHER_IN_SLURM) {
		run->job[MIN(leader, sizeof(run->job) - 1)] = '\0';
		run->period.until = MAX(run->period.until, until);
	} else if (runs->count == MOST_RUNS) {
		return error_set(error, -E2BIG, "job %s has over %d parts; name one, like %s_1",
				 job, MOST_RUNS, job);
	} else {
		run = ARRAY_ADD(*runs, { .period = { row->period.since, until } });
		TEXT_COPY(run->job, id);
		TEXT_COPY(run->state, row->state);
	}
	return hostlist_expand(row->nodes, &run->hosts, error);
}

int runs_from_slurm(const char *job, run_list *runs, struct error *error)
{
	CLEANUP(free) char *accounted = NULL;
	CLEANUP(free) char *queued = NULL;
	struct error first = { "sacct does not know it" }, second = { "nor does squeue" };
	CLEANUP(free) char *option = must_format("--jobs=%s", job);
	bool is_step = strchr(job, '.');
	slurm_rows rows = {};
	int r = 0;

	if (!strspn(job, "0123456789") || job[strspn(job, "0123456789_+.batchextrn")])
		return error_set(error, -ENOENT, "it is not the id of a Slurm job");
	/* Without --duplicates, only the last run of a requeued job is shown. */
	if (slurm_run((const char *const[]){ "sacct", "--duplicates", "--noheader", "--parsable2",
					     "--format=Start,End,NodeList,JobID,State", option,
					     is_step ? NULL : "--allocations", NULL },
		      &accounted, &first) == 0)
		parse(accounted, &rows);
	/* Without accounting, a step is taken to be its whole job. */
	option[strcspn(option, ".")] = '\0';
	if (!rows.count &&
	    slurm_run((const char *const[]){ "squeue", "--noheader", "--states=all",
					     "--format=%S|%e|%N|%i|%T", option, NULL },
		      &queued, &second) == 0)
		parse(queued, &rows);
	if (!rows.count)
		return error_set(error, -ENOENT, "%.180s; %.180s", first.message, second.message);

	bool has_steps = false;

	ARRAY_EACH(row, rows)
		has_steps |= row->id && strchr(row->id, '.');
	ARRAY_SORT(rows, compare_rows);
	ARRAY_EACH(row, rows)
		if (r == 0 && (!has_steps || (row->id && !is_step == !strchr(row->id, '.'))))
			r = add_run(row, job, runs, error);
	free(rows.items);
	return r < 0 || runs->count ? r : error_set(error, -ENODATA, "job %s has not run", job);
}
