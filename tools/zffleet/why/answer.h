/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answers of "why --json": review_fleet()'s, with what each kind of question adds to it. */
#pragma once

#include "zffleet/why/log_verdict.h"
#include "zffleet/why/runs.h"
#include "zffleet/why/slowdown.h"

/* period_answer.c. Was it the network in that time? Adds to the suspects, and lists them all. */
json_t *answer_period(const struct fleet *fleet, const struct run *run, suspect_list *suspects);
/* Which links changed when the job slowed? */
json_t *answer_slowdown(const struct fleet *fleet, const struct hostlist *hosts,
			const struct slowdown *slowdown, suspect_list *suspects);
/* One answer for all the runs of a job, from an array of theirs. */
json_t *answer_runs(const run_list *runs, const json_t *answers);

/* Lists the faults of the hour before, unless the answer is a yes that matters. */
void answer_add_earlier(json_t *answer, const struct fleet *fleet, const struct hostlist *hosts,
			struct period period);
/* The list of that name, which is added if it is not there. */
json_t *answer_list(json_t *answer, const char *key);
/* False if the link is of none of the hosts, or if only its host's other ports had a job then. */
bool link_is_asked_for(const struct fleet *fleet, const struct fleet_link *link,
		       const struct hostlist *hosts, struct period period);

/* log_answer.c. By the log alone. */
json_t *answer_log(const struct job_log *log, struct log_verdict *verdict);
/* Joined with the records. `asked` has what --job, --hosts, --since and --until say; its period may
 * be all of time. Changes the verdict. */
json_t *answer_log_and_records(const struct job_log *log, struct log_verdict *verdict,
			       const struct fleet *fleet, const struct run *asked);
