// SPDX-License-Identifier: GPL-2.0-or-later
/* No scheduler is asked. A job's size is the number of ports that it uses, and it has ended when
 * most of them are free of it. */
#include "zffleet/analysis/job_losses.h"

#include "base/text.h"

/* PyTorch's watchdog ends a job 10 minutes after a collective hangs. */
#define DIES_WITHIN (15 * MINUTE)
#define MOST_COSTLY 10

struct job_key {
	char text[257]; /* as long as the database keeps it */
};

/* An episode on a link that the job used. */
struct job_hit {
	struct period downs; /* from the start of the first to that of the last */
	const struct fleet_link *link;
	json_t *job;
};

struct job_loss {
	const struct job_hit *hit;
	int64_t gpus, ended;
	double gpu_hours;
};

static struct job_key key_of(const json_t *job)
{
	struct job_key key = { "" };

	TEXT_APPEND(key.text, "%s %s", json_get_text(job, "scheduler") ?: "",
		    json_get_text(job, "id") ?: "");
	return key;
}

typedef ARRAY_OF(struct job_hit) hit_list;

static void hit_list_free(void *value)
{
	free(((hit_list *)value)->items);
	free(value);
}

static struct period episode_from(const struct timeline *timeline, const struct down *first)
{
	struct period downs = { first->period.since, first->period.since };

	for (const struct down *down = first + 1;
	     down < timeline->downs.items + timeline->downs.count && !down->begins_episode; down++)
		downs.until = down->planned ? downs.until : down->period.since;
	return downs;
}

/* Gives a hit_list for each job's key. */
static void find_hits(const struct fleet *fleet, struct period period, struct map *hits)
{
	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(down, link->timeline.downs) {
			const struct record *record = cause_of(link, down)->incident;

			if (!down->begins_episode || !record ||
			    !period_has(period, down->period.since))
				continue;
			JSON_EACH(job, record->incident.jobs) {
				hit_list *list =
					map_obtain_zeroed(hits, key_of(job).text, sizeof(*list));

				ARRAY_ADD(*list,
					  { episode_from(&link->timeline, down), link, job });
			}
		}
}

static void want_steps(struct fleet *fleet, const struct map *hits)
{
	MAP_EACH(entry, *hits)
		(void)map_obtain_zeroed(&fleet->job_steps, entry->key, sizeof(job_step_list));
}

json_t *jobs_hit(struct fleet *fleet, struct period period)
{
	json_t *keys = must(json_array());
	struct map hits = {};

	find_hits(fleet, period, &hits);
	want_steps(fleet, &hits);
	MAP_EACH(entry, hits)
		json_array_append_new(keys, json_string(entry->key));
	map_clear(&hits, hit_list_free);
	return keys;
}

void jobs_add_step(struct fleet *fleet, const char *key, int64_t minute, int64_t ports)
{
	job_step_list *steps = map_get(&fleet->job_steps, key);

	if (steps)
		ARRAY_ADD(*steps, { minute, ports });
}

static void add_steps(struct fleet *fleet, const json_t *jobs, int64_t time, int64_t ports)
{
	int64_t minute = time / MINUTE * MINUTE;

	JSON_EACH(job, jobs) {
		jobs_add_step(fleet, key_of(job).text, minute, ports);
		fleet->jobs_since = MIN(fleet->jobs_since ?: NEVER, minute);
	}
}

/* A database has added these up, and gives no changes. */
static void add_steps_of_link(struct fleet *fleet, const struct fleet_link *link)
{
	json_t *present[MAX_MEMBERS] = {};

	ARRAY_EACH(change, link->job_changes) {
		add_steps(fleet, present[change->member], change->time, -1);
		json_decref(present[change->member]);
		present[change->member] = json_loads(change->jobs, 0, NULL);
		add_steps(fleet, present[change->member], change->time, 1);
	}
	for (int i = 0; i < MAX_MEMBERS; i++)
		json_decref(present[i]);
}

static int compare_steps(const void *a, const void *b)
{
	return COMPARE(((const struct job_step *)a)->minute, ((const struct job_step *)b)->minute);
}

/* To one step a minute, with the ports that the job had at its end. */
static void accumulate(job_step_list *steps)
{
	int64_t ports = 0;
	size_t kept = 0;

	ARRAY_SORT(*steps, compare_steps);
	ARRAY_EACH(step, *steps) {
		ports += step->ports;
		kept -= kept && steps->items[kept - 1].minute == step->minute;
		steps->items[kept++] = (struct job_step){ step->minute, ports };
	}
	steps->count = kept;
}

/* It has no GPUs if the job's size is not known, and no end if the job ran on. */
static struct job_loss judge(const job_step_list *steps, const struct job_hit *hit,
			     struct job_costs costs)
{
	int64_t minute = hit->downs.since / MINUTE * MINUTE, started = minute;
	size_t first = ARRAY_COUNT_WHILE(step, *steps, step->minute < minute);
	struct job_loss loss = { hit, .gpus = first ? MAX(steps->items[first - 1].ports, 0) : 0 };

	for (size_t i = first; i-- && steps->items[i].ports > 0;)
		started = steps->items[i].minute;
	for (size_t i = first; i < steps->count && !loss.ended &&
			       steps->items[i].minute <= hit->downs.until + DIES_WITHIN;
	     i++) {
		const struct job_step *step = &steps->items[i];

		loss.gpus = step->minute == minute ? MAX(loss.gpus, step->ports) : loss.gpus;
		loss.ended = 2 * step->ports < loss.gpus ? step->minute : 0;
	}
	loss.gpu_hours = (double)loss.gpus *
			 (double)(MIN(minute - started, costs.checkpoint / 2) + loss.ended -
				  minute + costs.restart) /
			 HOUR;
	return loss;
}

static int compare_hits(const void *a, const void *b)
{
	const struct job_hit *left = a, *right = b;

	return COMPARE(left->downs.since, right->downs.since) ?: COMPARE(left->link, right->link);
}

static int compare_losses(const void *a, const void *b)
{
	const struct job_loss *left = a, *right = b;

	return COMPARE(right->gpu_hours, left->gpu_hours) ?: compare_hits(left->hit, right->hit);
}

static json_t *loss_to_json(const struct job_loss *loss)
{
	json_t *object = link_to_json(loss->hit->link);

	json_put(object, "job", json_incref(loss->hit->job));
	json_put_time(object, "first_down", loss->hit->downs.since);
	json_put_integer(object, "gpus", loss->gpus);
	json_put_number(object, "gpu_hours_lost", round_significant(loss->gpu_hours, 4));
	return object;
}

static json_t *losses_of(struct fleet *fleet, const struct map *hits, struct job_costs costs)
{
	json_t *answer = must(json_object()), *costliest = must(json_array());
	ARRAY_OF(struct job_loss) losses = {};
	int64_t unsized = 0, ran_on = 0;
	double gpu_hours = 0;

	MAP_EACH(entry, *hits) {
		job_step_list *steps = map_get(&fleet->job_steps, entry->key);
		hit_list *list = entry->value;
		int64_t ended = 0;
		bool is_sized = false;

		accumulate(steps);
		ARRAY_SORT(*list, compare_hits);
		/* A job that is requeued keeps its id, and can be interrupted again. */
		ARRAY_EACH(hit, *list) {
			struct job_loss loss = judge(steps, hit, costs);

			is_sized |= loss.gpus > 0;
			if (loss.ended > ended) {
				ARRAY_ADD(losses, loss);
				ended = loss.ended;
			}
		}
		/* A long incident also names jobs that came and went between its downs. */
		unsized += !steps->count;
		ran_on += is_sized && !ended;
	}
	ARRAY_SORT(losses, compare_losses);
	ARRAY_EACH(loss, losses) {
		gpu_hours += loss->gpu_hours;
		if (json_array_size(costliest) < MOST_COSTLY)
			json_array_append_new(costliest, loss_to_json(loss));
	}
	json_put_integer(answer, "interrupted", (int64_t)losses.count);
	json_put_number(answer, "gpu_hours_lost", round_significant(gpu_hours, 6));
	json_put_integer(answer, "ran_on", ran_on);
	json_put_integer(answer, "of_unknown_fate", unsized);
	json_put(answer, "costliest", costliest);
	free(losses.items);
	return answer;
}

json_t *jobs_lost(struct fleet *fleet, struct period period, struct job_costs costs)
{
	struct map hits = {};
	json_t *answer = NULL;

	find_hits(fleet, period, &hits);
	want_steps(fleet, &hits);
	ARRAY_EACH(link, fleet->links)
		add_steps_of_link(fleet, link);

	bool is_recorded = fleet->jobs_since && fleet->jobs_since <= period.until;

	if (hits.count || is_recorded) {
		answer = losses_of(fleet, &hits, costs);
		if (is_recorded)
			json_put_time(answer, "since", MAX(fleet->jobs_since, period.since));
		json_put_number(answer, "checkpoint_s", (double)costs.checkpoint / SECOND);
		json_put_number(answer, "restart_s", (double)costs.restart / SECOND);
	}
	map_clear(&hits, hit_list_free);
	return answer;
}
