// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/guard.h"

#include "clock.h"
#include "collect/rdma.h"
#include "model/text.h"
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

void survey_cleanup(struct survey *survey)
{
	topology_cleanup(&survey->topology);
	devlink_ports_cleanup(&survey->devlink);
}

int survey_take(struct survey *survey, struct kernel *kernel, json_t *memory)
{
	int r = topology_read(kernel, &survey->topology)
			?: topology_read_routes(kernel, &survey->topology);

	if (r < 0)
		return r;
	rdma_count_queue_pairs(&survey->topology, memory);
	/* Without it, no port is split. */
	(void)devlink_list(kernel, &survey->devlink);
	return 0;
}

const struct host_link *survey_admit(const struct survey *survey, const struct link_info *link,
				     const json_t *request, struct error *error)
{
	const struct host_link *found = topology_find(&survey->topology, link->ifindex);
	bool force = json_get_flag(request, "force");
	bool minds_rdma = !force && !json_get_flag(request, "ignore_rdma");

	/* The index may have passed to another device since the request was made. */
	if (!found || !text_equal(found->info.name, link->name))
		error_describe(error, "the port has no network device here");
	else if (!found->info.admin_up)
		error_describe(error, "the port is already down");
	else if (found->default_route && !force)
		error_describe(error, "the port carries the default route");
	else if (minds_rdma && found->queue_pairs < 0)
		error_describe(error, "the port's RDMA queue pairs cannot be counted");
	else if (minds_rdma && found->queue_pairs)
		error_describe(error, "the port has %lld active RDMA queue pair%s",
			       (long long)found->queue_pairs,
			       text_plural((double)found->queue_pairs));
	else
		return found;
	return NULL;
}

/* Only a bond is carried over: several children in one bridge would make a loop. */
static const char *split_loses(const struct topology *topology, const struct host_link *link)
{
	const struct host_link *master = topology_find(topology, link->master);

	if (master && !master->is_bond)
		return "place in a bridge or VRF";
	for (size_t i = 0; i < topology->count; i++)
		if (topology->links[i].lower == link->info.ifindex)
			return "VLANs and other upper devices";
	return NULL;
}

int survey_choose(const struct survey *survey, const struct manager *manager,
		  const struct port *port, uint32_t bad_lanes, const struct breakout *refused,
		  struct breakout *ret, struct error *error)
{
	const struct host_link *link = topology_find(&survey->topology, port->link.ifindex);
	const struct devlink_port *devlink = devlink_find(&survey->devlink, port->link.ifindex);
	struct port_config settings = port_settings(manager, port);
	CLEANUP(json_decref) json_t *description = port_to_json(port);
	struct prospects prospects = { .port = description, .settings = &settings };

	if (!link || port->link.netns)
		return error_set(error, -ENODEV, "the port has no network device here");
	/* The children are found by the port's name on the panel. */
	if (devlink && devlink->splittable && device_panel_name(&link->info).port >= 0)
		prospects.splittable_lanes = devlink->lanes;
	prospects.split_loses = split_loses(&survey->topology, link);
	prospects.routed = link->routed;
	return breakout_choose(&prospects, bad_lanes, refused, ret, error);
}

static const struct host_link *link_of(const struct survey *survey, const struct port *port)
{
	return port->present && !port->link.netns
		       ? topology_find(&survey->topology, port->link.ifindex)
		       : NULL;
}

/* A port that is split has the obstacles of all its children. */
static json_t *facts_of(const struct manager *manager, const struct survey *survey,
			const struct port *port)
{
	bool known = false, default_route = false;
	int64_t queue_pairs = 0;
	struct breakout breakout;
	struct error why;

	for (size_t i = 0; i < manager->port_count; i++) {
		const struct port *member = manager->ports[i];
		bool is_child =
			!port->present && text_equal(member->parent_id, port->origin.port_id);
		const struct host_link *link =
			member == port || is_child ? link_of(survey, member) : NULL;

		if (!link)
			continue;
		known = true;
		default_route |= link->default_route;
		queue_pairs = MAX(queue_pairs, link->queue_pairs);
	}
	if (!known)
		return NULL;

	json_t *facts = json_pack("{sb sI}", "default_route", default_route, "rdma_queue_pairs",
				  (json_int_t)queue_pairs);

	if (!port->present)
		json_put_text(facts, "cannot_degrade", "the port is already split");
	else if (survey_choose(survey, manager, port, 0, NULL, &breakout, &why) < 0)
		json_put_text(facts, "cannot_degrade", why.message);
	return must(facts);
}

/* Jobs open and close queue pairs all the time; only whether there are any is news. */
static bool is_news(const json_t *before, const json_t *now)
{
	return !before ||
	       json_get_flag(before, "default_route") != json_get_flag(now, "default_route") ||
	       !json_get_integer(before, "rdma_queue_pairs", 0) !=
		       !json_get_integer(now, "rdma_queue_pairs", 0) ||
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
