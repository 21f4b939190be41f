// SPDX-License-Identifier: GPL-2.0-or-later
#include "actions/guard.h"

#include "base/text.h"

#define CHECK_INTERVAL (10 * SECOND)
/* Changes to ports come in bursts. */
#define REFRESH_DELAY (500 * MILLISECOND)

struct guards {
	struct loop *loop;
	struct worker *worker;
	struct schedule *schedule;
	struct ports *ports;
	struct timer timer;
	int64_t due_us;
	bool busy;
	struct map rdma_memory; /* the worker's */
	/* Listing them takes a firmware command for each VF, and they change only with the ports.
	 */
	struct devlink_ports devlink;
	bool knows_devlink;
};

struct check_job {
	struct guards *guards;
	struct preflight preflight;
	struct topology watched;
	bool lists_devlink;
	int result;
};

struct obstacles {
	bool known;
	unsigned arrivals; /* of the port, since a new device has obstacles of its own */
	bool default_route;
	int64_t queue_pairs; /* -1 if they cannot be counted */
	unsigned splittable_lanes;
	struct error cannot_degrade;
	bool lacks_hook;
};

/* Those of the port's last guard record. */
static const struct state_type recorded_type = { .size = sizeof(struct obstacles) };

static void add_link(struct obstacles *obstacles, const struct preflight *preflight,
		     const struct port *port)
{
	const struct host_link *link = preflight_find(preflight, &port->link);

	if (!link || link->ignored || !port->present || port->link.netns)
		return;
	obstacles->known = true;
	obstacles->default_route |= link->default_route;
	obstacles->queue_pairs = MAX(obstacles->queue_pairs, link->queue_pairs);
}

static struct obstacles obstacles_of(const struct preflight *preflight, const struct port *port)
{
	struct obstacles obstacles = { .arrivals = port->arrivals, .queue_pairs = -1 };
	struct breakout breakout;
	struct error why;

	if (!link_can(&port->link, PORT_HAS_NETDEV)) {
		obstacles.lacks_hook = !port_settings(port).admin_hook[0];
		obstacles.known = obstacles.lacks_hook && port->present;
		add_link(&obstacles, preflight, port);
		error_describe(&obstacles.cannot_degrade, NO_SPLIT);
	} else if (!port->present) {
		/* A port that is split has the obstacles of all its children. */
		PORTS_EACH(child, port->ports)
			if (text_equal(child->parent_id, port->origin.port_id))
				add_link(&obstacles, preflight, child);
		error_describe(&obstacles.cannot_degrade, "the port is already split");
	} else if (port->has_facts) {
		add_link(&obstacles, preflight, port);
		obstacles.splittable_lanes = preflight_splittable_lanes(preflight, port);
		if (obstacles.known &&
		    preflight_choose(preflight, port, 0, NULL, &breakout, &why) < 0)
			obstacles.cannot_degrade = why;
	}
	return obstacles;
}

/* Jobs open and close queue pairs all the time; only whether there are any is news. */
static bool is_news(const struct obstacles *before, const struct obstacles *now)
{
	return !before->known || before->arrivals != now->arrivals ||
	       before->default_route != now->default_route ||
	       before->lacks_hook != now->lacks_hook ||
	       MIN(before->queue_pairs, 1) != MIN(now->queue_pairs, 1) ||
	       !text_equal(before->cannot_degrade.message, now->cannot_degrade.message);
}

void guards_record(const struct ports *ports, const struct preflight *preflight)
{
	PORTS_EACH(port, ports) {
		struct obstacles *recorded = port_state(port, &recorded_type);
		struct obstacles now = obstacles_of(preflight, port);

		if (!now.known || !is_news(recorded, &now))
			continue;

		/* The key is released as one that is always there, and the codec leaves out a
		 * false. */
		CLEANUP(json_decref)
		json_t *spelt_out = json_pack("{sb}", "default_route", now.default_route);
		struct guard_record guard = {
			.extra = spelt_out,
			.default_route = now.default_route,
			.rdma_queue_pairs = { now.queue_pairs, now.queue_pairs >= 0 },
			.splittable_lanes = KNOWN(now.splittable_lanes),
			.cannot_degrade = now.cannot_degrade.message,
			.cannot_close = now.lacks_hook ? NO_ADMIN_HOOK : NULL
		};

		*recorded = now;
		PORT_SUBMIT(port, RECORD_GUARD, clock_boot(), .guard = guard);
	}
}

static void check_run(void *data, void *kernel)
{
	struct check_job *job = data;

	job->result = (job->lists_devlink ? preflight_take : preflight_take_guards)(
		&job->preflight, kernel, &job->guards->rdma_memory);
}

static void check_done(void *data)
{
	struct check_job *job = data;
	struct guards *guards = job->guards;

	if (job->lists_devlink) {
		devlink_ports_cleanup(&guards->devlink);
		guards->devlink = job->preflight.devlink;
		guards->knows_devlink &= job->result == 0 && job->preflight.has_devlink;
	}
	job->preflight.devlink = guards->devlink;
	if (job->result == 0 && !guards->loop->stopping)
		guards_record(guards->ports, &job->preflight);
	job->preflight.devlink = (struct devlink_ports){};
	schedule_charge_requests(guards->schedule, NULL, job->preflight.asked_us, clock_boot());
	guards->busy = false;
	timer_set(&guards->timer, guards->due_us);
	preflight_cleanup(&job->preflight);
	topology_cleanup(&job->watched);
}

static void on_due(void *context)
{
	struct guards *guards = context;
	struct check_job *job =
		NEW(struct check_job, .guards = guards, .lists_devlink = !guards->knows_devlink);

	job->preflight.watched = &job->watched;
	PORTS_EACH(port, guards->ports) {
		struct host_link link = { .info = port->link };

		if (port_has_netdev_here(port))
			ARRAY_ADD(job->watched, link);
		/* Without a hook, no action waits for the queue pairs of a native port. */
		else if (port->present && !link_can(&port->link, PORT_HAS_NETDEV) &&
			 port_settings(port).admin_hook[0])
			ARRAY_ADD(job->preflight.natives, link);
	}
	guards->busy = true;
	guards->due_us = clock_boot() + CHECK_INTERVAL;
	worker_submit(guards->worker, check_run, check_done, job);
	guards->knows_devlink = true;
}

void guards_refresh(struct guards *guards)
{
	int64_t soon = clock_boot() + REFRESH_DELAY;

	guards->knows_devlink = false;
	guards->due_us = MIN(guards->due_us, soon);
	if (!guards->busy)
		timer_set(&guards->timer, guards->due_us);
}

void guards_on_stored(void *context, const struct record *record)
{
	if (record->type == RECORD_PORT)
		guards_refresh(context);
}

struct guards *guards_new(struct loop *loop, struct worker *worker, struct schedule *schedule)
{
	struct guards *guards =
		NEW(struct guards, loop, worker, schedule, schedule->ports, .due_us = NEVER);

	timer_init(&guards->timer, loop, on_due, guards);
	return guards;
}

void guards_free(struct guards *guards)
{
	if (!guards)
		return;
	timer_clear(&guards->timer);
	map_clear(&guards->rdma_memory, free);
	devlink_ports_cleanup(&guards->devlink);
	free(guards);
}
