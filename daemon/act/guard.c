// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/guard.h"

#include "base/text.h"
#include "clock.h"
#include "recorder.h"

#define SURVEY_INTERVAL (10 * SECOND)
/* Changes to ports come in bursts. */
#define REFRESH_DELAY (500 * MILLISECOND)

struct guards {
	sd_event_source *timer;
	int64_t due_us;
	bool busy;
	json_t *rdma_memory; /* the periodic survey's alone */
};

struct survey_job {
	struct job job;
	struct survey survey;
	int result;
};

static const struct host_link *link_of(const struct survey *survey, const struct port *port)
{
	return port->present && !port->link.netns
		       ? topology_find(&survey->topology, port->link.ifindex)
		       : NULL;
}

/* A port that is split has the obstacles of all its children. False if there are none here. */
static bool merge_children(const struct manager *manager, const struct survey *survey,
			   const struct port *port, struct host_link *merged)
{
	bool found = false;

	for (size_t i = 0; i < manager->port_count; i++) {
		const struct port *child = manager->ports[i];
		const struct host_link *link = text_equal(child->parent_id, port->origin.port_id)
						       ? link_of(survey, child)
						       : NULL;

		if (!link)
			continue;
		merged->default_route |= link->default_route;
		merged->queue_pairs =
			found ? MAX(merged->queue_pairs, link->queue_pairs) : link->queue_pairs;
		found = true;
	}
	return found;
}

static json_t *facts_of(const struct manager *manager, const struct survey *survey,
			const struct port *port)
{
	const struct host_link *link = link_of(survey, port);
	struct host_link children = {};
	struct breakout breakout;
	struct error why;

	if (!port->present && merge_children(manager, survey, port, &children))
		link = &children;
	if (!link)
		return NULL;

	json_t *facts = must(json_pack("{sb}", "default_route", link->default_route));

	if (link->queue_pairs >= 0)
		json_put_integer(facts, "rdma_queue_pairs", link->queue_pairs);
	if (!port->present)
		json_put_text(facts, "cannot_degrade", "the port is already split");
	else if (survey_choose(survey, manager, port, 0, NULL, &breakout, &why) < 0)
		json_put_text(facts, "cannot_degrade", why.message);
	return facts;
}

/* Jobs open and close queue pairs all the time; only whether there are any is news. */
static bool is_news(const json_t *before, const json_t *now)
{
	return !before ||
	       json_get_flag(before, "default_route") != json_get_flag(now, "default_route") ||
	       MIN(json_get_integer(before, "rdma_queue_pairs", -1), 1) !=
		       MIN(json_get_integer(now, "rdma_queue_pairs", -1), 1) ||
	       !text_equal(json_get_text(before, "cannot_degrade") ?: "",
			   json_get_text(now, "cannot_degrade") ?: "");
}

void guards_record(struct manager *manager, const struct survey *survey)
{
	for (size_t i = 0; i < manager->port_count; i++) {
		struct port *port = manager->ports[i];
		/* Before its first sample, nothing is known of its driver and optic. */
		CLEANUP(json_decref)
		json_t *facts =
			port->present && !port->visited_us ? NULL : facts_of(manager, survey, port);

		if (!facts || !is_news(port->guard, facts))
			continue;

		struct record *record = port_record(port, RECORD_GUARD, clock_boot());

		json_object_update_new(record->body, json_deep_copy(facts));
		json_decref(port->guard);
		port->guard = TAKE(facts);
		recorder_submit(manager, record);
	}
}

static void survey_run(struct job *job)
{
	struct survey_job *periodic = (struct survey_job *)job;

	periodic->result = survey_take(&periodic->survey, job->manager->kernel,
				       job->manager->guards->rdma_memory);
}

static void survey_done(struct job *job)
{
	struct survey_job *periodic = (struct survey_job *)job;
	struct guards *guards = job->manager->guards;

	if (periodic->result == 0 && !job->manager->stopping)
		guards_record(job->manager, &periodic->survey);
	guards->busy = false;
	timer_set(guards->timer, guards->due_us);
	survey_cleanup(&periodic->survey);
	free(periodic);
}

static int on_due(sd_event_source *source, uint64_t due, void *context)
{
	struct survey_job *periodic = must_calloc(1, sizeof(*periodic));
	struct manager *manager = context;

	periodic->job = (struct job){ .run = survey_run, .done = survey_done, .manager = manager };
	manager->guards->busy = true;
	manager->guards->due_us = clock_boot() + SURVEY_INTERVAL;
	worker_submit(manager->kernel_worker, &periodic->job);
	return 0;
}

void guards_refresh(struct manager *manager)
{
	struct guards *guards = manager->guards;
	int64_t soon = clock_boot() + REFRESH_DELAY;

	guards->due_us = MIN(guards->due_us, soon);
	if (!guards->busy)
		timer_set(guards->timer, guards->due_us);
}

int guards_start(struct manager *manager)
{
	manager->guards = must_calloc(1, sizeof(struct guards));
	manager->guards->due_us = NEVER;
	manager->guards->rdma_memory = must(json_object());
	return timer_add(manager, &manager->guards->timer, on_due);
}

void guards_free(struct guards *guards)
{
	if (!guards)
		return;
	sd_event_source_disable_unref(guards->timer);
	json_decref(guards->rdma_memory);
	free(guards);
}
