// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/why/runs.h"

/* The daemon looks for a port's users only now and then, so a job was there a little earlier. */
#define NOTED_LATE MINUTE

struct stay {
	struct period period;
	const char *host;
};

/* Until the next change on that member, or the link's last record. */
static struct period period_of(const struct fleet_link *link, const struct job_change *change)
{
	const struct job_change *end = link->job_changes.items + link->job_changes.count;

	for (const struct job_change *next = change + 1; next < end; next++)
		if (next->member == change->member)
			return (struct period){ change->time, next->time };
	return (struct period){ change->time, MAX(link->timeline.watched.until, change->time) };
}

static bool matches(const char *text, const char *pattern)
{
	size_t length = strlen(pattern);

	return text && (length && pattern[length - 1] == '*' ? !strncmp(text, pattern, length - 1)
							     : text_equal(text, pattern));
}

static const char *pod_name(const json_t *job)
{
	const char *name = json_get_text(job, "name"), *slash = name ? strchr(name, '/') : NULL;

	return slash ? slash + 1 : name;
}

static bool lists(const struct job_change *change, const char *job)
{
	char literal[256];

	/* Most lists are of other jobs, and need not be parsed. */
	snprintf(literal, sizeof(literal), "%.*s", (int)strcspn(job, "*"), job);
	if (!strstr(change->jobs, literal))
		return false;

	CLEANUP(json_decref) json_t *jobs = json_loads(change->jobs, 0, NULL);

	JSON_EACH(each, jobs)
		if (matches(json_get_text(each, "id"), job) ||
		    matches(json_get_text(each, "name"), job) || matches(pod_name(each), job))
			return true;
	return false;
}

static int compare_stays(const void *a, const void *b)
{
	return period_compare(&((const struct stay *)a)->period, &((const struct stay *)b)->period);
}

void runs_from_records(const struct fleet *fleet, const char *job, run_list *runs)
{
	ARRAY_OF(struct stay) stays = {};

	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(change, link->job_changes)
			if (lists(change, job))
				ARRAY_ADD(stays, { period_of(link, change), link->host });
	ARRAY_SORT(stays, compare_stays);
	ARRAY_EACH(stay, stays) {
		struct run *run = ARRAY_LAST(*runs);

		if (!run || stay->period.since - NOTED_LATE > run->period.until) {
			run = ARRAY_ADD(*runs, { .period = stay->period });
			run->period.since = MAX(run->period.since - NOTED_LATE, 0);
			TEXT_COPY(run->job, job);
		}
		run->period.until = MAX(run->period.until, stay->period.until);
		hostlist_add(&run->hosts, stay->host);
	}
	/* Nobody knows whether it ran on those too. */
	ARRAY_EACH(run, *runs)
		ARRAY_EACH(host, fleet->hosts_away)
			hostlist_add(&run->hosts, *host);
	free(stays.items);
}

static const char *jobs_in(const struct fleet_link *link, struct period period)
{
	ARRAY_EACH(change, link->job_changes)
		if (!text_equal(change->jobs, "[]") && change->time - NOTED_LATE <= period.until &&
		    period_of(link, change).until >= period.since)
			return change->jobs;
	return NULL;
}

bool link_had_job(const struct fleet_link *link, struct period period)
{
	return jobs_in(link, period);
}

struct safe_text link_job_at(const struct fleet_link *link, struct period period)
{
	CLEANUP(json_decref) json_t *jobs = json_loads(jobs_in(link, period) ?: "[]", 0, NULL);

	return text_at(json_array_get(jobs, 0), "id", "");
}

void fleet_find_pods(const struct fleet *fleet, struct period period, struct map *hosts)
{
	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(change, link->job_changes) {
			if (!strstr(change->jobs, "\"name\"") ||
			    !period_overlap(period_of(link, change), period))
				continue;

			CLEANUP(json_decref) json_t *jobs = json_loads(change->jobs, 0, NULL);

			JSON_EACH(job, jobs)
				if (pod_name(job))
					map_obtain(hosts, pod_name(job))->value =
						(void *)link->host;
		}
}
