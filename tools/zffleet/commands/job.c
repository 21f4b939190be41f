// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/commands/job.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/command.h"
#include "cli/slurm.h"

struct slurm_job {
	struct period period;
	const char *nodes;
};

/* Slurm writes "Unknown", "None" or "N/A" for a time that has not come. */
static int64_t time_of(const char *text)
{
	int64_t seconds = strtoll(text, NULL, 10);

	return seconds > 0 && seconds < TIMESTAMP_MAX / SECOND ? seconds * SECOND : NEVER;
}

/* Returns how many lines are of the form "START|END|NODES". */
static int parse(char *output, struct slurm_job *job)
{
	int count = 0;

	while (output) {
		char *line = strsep(&output, "\n");
		const char *start = strsep(&line, "|"), *end = strsep(&line, "|");

		if (!line)
			continue;
		*job = (struct slurm_job){ { time_of(start), time_of(end) }, line };
		count++;
	}
	return count;
}

int job_find(const char *id, struct hostlist *hosts, struct period *ret_period, struct error *error)
{
	CLEANUP(free) char *accounted = NULL;
	CLEANUP(free) char *queued = NULL;
	struct error first = { "sacct does not know it" }, second = { "nor does squeue" };
	CLEANUP(free) char *option = must_format("--jobs=%s", id);
	struct slurm_job job = {};
	int count = 0;

	if (!*id || id[strspn(id, "0123456789_+")])
		return error_set(error, -EUSAGE, "--job: \"%s\" is not the id of a Slurm job", id);
	if (slurm_run((const char *const[]){ "sacct", "--allocations", "--noheader", "--parsable2",
					     "--format=Start,End,NodeList", option, NULL },
		      &accounted, &first) == 0)
		count = parse(accounted, &job);
	if (!count && slurm_run((const char *const[]){ "squeue", "--noheader", "--states=all",
						       "--format=%S|%e|%N", option, NULL },
				&queued, &second) == 0)
		count = parse(queued, &job);

	if (!count)
		return error_set(
			error, -ENOENT,
			"cannot find job %s (%.180s; %.180s). Give --hosts and --since instead.",
			id, first.message, second.message);
	if (count > 1)
		return error_set(error, -ENOTUNIQ,
				 "job %s has %d parts; name one, like %s_1 or %s+0", id, count, id,
				 id);
	if (job.period.since > wall_now() || !*job.nodes || text_equal(job.nodes, "None assigned"))
		return error_set(error, -ENODATA, "job %s has not run", id);
	/* Slurm cuts off fractions, and squeue gives the time limit as a running job's end. */
	job.period.until = job.period.until > wall_now() ? NEVER : job.period.until + SECOND;
	*ret_period = job.period;
	return hostlist_expand(job.nodes, hosts, error);
}
