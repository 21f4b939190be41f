// SPDX-License-Identifier: GPL-2.0-or-later
/* The reasons not to take a port down or apart, however bad it is. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/state.h"

#define COMMON_CAUSE_MEMORY (10 * MINUTE)
/* Each attempt bounces the link twice. */
#define DEGRADE_REST HOUR

void guard_on_record(struct port_state *port, const json_t *body)
{
	port->facts.default_route = json_get_flag(body, "default_route");
	port->facts.queue_pairs = MAX(json_get_integer(body, "rdma_queue_pairs", 0), 0);
	TEXT_COPY(port->facts.cannot_degrade, json_get_text(body, "cannot_degrade"));
}

static bool in_dry_run(const struct port_state *port)
{
	for (size_t i = 0; i < MAX_RULES; i++)
		if (port->rules[i].isolates)
			return true;
	return false;
}

static bool is_being_taken(const struct port_state *port)
{
	return port->request.id[0] && port->request.action != ACTION_RESTORE;
}

static bool is_isolated(const struct port_state *port)
{
	return port->held_by[0] || port->degraded.rule[0] || port->trial.running ||
	       is_being_taken(port) || in_dry_run(port);
}

static bool on_same_host(const struct port_state *a, const struct port_state *b)
{
	return text_equal(a->origin.host, b->origin.host);
}

/* A port and its children count once. `port`, if given, is left out with them. */
int64_t guard_isolated(const struct engine *engine, const struct port_state *port)
{
	int64_t count = 0;

	for (size_t i = 0; i < engine->port_count; i++) {
		const struct port_state *other = engine->ports[i];
		bool counts =
			is_isolated(other) &&
			(!port || (on_same_host(port, other) && !family_is_same(port, other)));

		for (size_t earlier = 0; counts && earlier < i; earlier++)
			counts = !is_isolated(engine->ports[earlier]) ||
				 !family_is_same(engine->ports[earlier], other);
		count += counts;
	}
	return count;
}

static bool is_last_working(const struct engine *engine, const struct port_state *port)
{
	for (size_t i = 0; i < engine->port_count; i++) {
		const struct port_state *other = engine->ports[i];

		if (other != port && on_same_host(port, other) && other->link.up &&
		    !other->link.closed && !other->held_by[0] && !other->trial.running &&
		    !is_being_taken(other) && !family_is_reshaping(engine, other) &&
		    !in_dry_run(other))
			return false;
	}
	return true;
}

/* Its latest down, or half of its recent ones, came together with another port's. */
static bool has_common_cause(const struct engine *engine, const struct port_state *port)
{
	const struct tally_entry *entry = tally_back(&port->link.flaps, 0);
	int64_t balance = 0, shared = 0;

	if (entry && entry->shared &&
	    (link_is_failed(&port->link) || engine->now - entry->at < COMMON_CAUSE_MEMORY))
		return true;
	for (size_t age = 0; (entry = tally_back(&port->link.flaps, age)) &&
			     engine->now - entry->at < COMMON_CAUSE_MEMORY;
	     age++) {
		shared += entry->shared;
		balance += entry->shared ? 1 : -1;
	}
	return shared && balance >= 0;
}

int64_t guard_undecided_until(const struct engine *engine, const struct port_state *port)
{
	const struct tally_entry *latest = tally_back(&port->link.flaps, 0);
	const struct tally_entry *before = tally_back(&port->link.flaps, 1);

	/* With an earlier down to go by, there is no need to wait. */
	return latest && (!before || latest->at - before->at >= COMMON_CAUSE_MEMORY)
		       ? latest->at + TOGETHER
		       : LONG_AGO;
}

static const char *impossibility(const struct port_state *port)
{
	if (port->link.absent)
		return port->degraded.rule[0] ? "the port is already degraded" : "the port is gone";
	if (port->link.elsewhere)
		return "the port is in another network namespace";
	if (port->link.closed)
		return "the port is already down";
	return port->request.id[0] || (port->parent && port->parent->request.id[0])
		       ? "another action is under way"
		       : NULL;
}

static const char *degrade_obstacle(const struct engine *engine, const struct port_state *port,
				    const struct request *request)
{
	uint32_t lanes = lanes_in_use(port);

	if (port->degraded.rule[0])
		return "the port is already degraded";
	if (port->parent_id[0])
		return "the port is already split";
	if (port->facts.cannot_degrade[0])
		return port->facts.cannot_degrade;
	if ((request->lanes & lanes) == lanes)
		return "all lanes are bad, so none could be kept";
	if (request->lanes & ~lanes_of(port, METRIC_RX_POWER))
		return "the optic has no such lane";
	if (!request->rule[0])
		return NULL;
	if (!request->lanes)
		return "no lane is to blame";
	return engine->now < port->degrade_failed_at + DEGRADE_REST
		       ? "an attempt failed less than an hour ago"
		       : NULL;
}

static const char *harm(const struct engine *engine, const struct port_state *port,
			const struct request *request)
{
	if (port->facts.default_route)
		return "the port has the default route";
	if (request->rule[0] && link_in_grace(engine, port))
		return "the start-up grace has not ended";
	if (request->rule[0] && maintenance_at(port, engine->now))
		return "the port is in maintenance";
	if (request->rule[0] && has_common_cause(engine, port))
		return "other ports failed at the same time, which points to a common cause";
	return is_last_working(engine, port) ? "it is the last working port" : NULL;
}

struct obstacle guard_obstacle(const struct engine *engine, const struct port_state *port,
			       const struct request *request)
{
	struct obstacle obstacle = {};
	const char *text = impossibility(port);

	if (request->action == ACTION_RUN) {
		TEXT_COPY(obstacle.text, port->hook.id[0] ? "the last hook is still running" : "");
		return obstacle;
	}
	if (!text && request->action == ACTION_DEGRADE)
		text = degrade_obstacle(engine, port, request);
	if (!text && !request->force)
		text = harm(engine, port, request);
	if (text || request->force) {
		TEXT_COPY(obstacle.text, text);
		return obstacle;
	}

	int64_t isolated = guard_isolated(engine, port);

	if (isolated >= engine->policy.max_isolated) {
		TEXT_APPEND(obstacle.text,
			    "%" PRId64
			    " other port%s isolated already, and max_isolated is %" PRId64,
			    isolated, isolated == 1 ? " is" : "s are", engine->policy.max_isolated);
	} else if (port->facts.queue_pairs && !request->ignore_rdma) {
		TEXT_APPEND(obstacle.text, "%" PRId64 " RDMA queue pair%s active",
			    port->facts.queue_pairs,
			    port->facts.queue_pairs == 1 ? " is" : "s are");
		obstacle.passes = true;
	}
	return obstacle;
}
