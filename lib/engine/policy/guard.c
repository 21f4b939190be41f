// SPDX-License-Identifier: GPL-2.0-or-later
/* The reasons not to take a port down or apart, however bad it is. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/policy/policy.h"

#define COMMON_CAUSE_MEMORY (10 * MINUTE)
/* Each attempt bounces the link twice. */
#define DEGRADE_REST HOUR

void guard_on_record(struct port_policy *port, const struct guard_record *record)
{
	port->facts.default_route = record->default_route;
	port->facts.queue_pairs = MAX(record->rdma_queue_pairs.value, 0);
	TEXT_COPY(port->facts.cannot_degrade, record->cannot_degrade);
	TEXT_COPY(port->facts.cannot_close, record->cannot_close);
}

static bool in_dry_run(const struct port_policy *port)
{
	for (size_t i = 0; i < MAX_RULES; i++)
		if (port->rules[i].dry_run_isolated)
			return true;
	return false;
}

static bool is_being_taken(const struct port_policy *port)
{
	return port->state.mode == MODE_CLOSING || port->state.mode == MODE_DEGRADING;
}

static bool is_isolated(const struct port_policy *port)
{
	return port->state.settled != MODE_NORMAL || is_being_taken(port) || in_dry_run(port);
}

int64_t guard_isolated(const policy_list *all, const struct port_policy *port)
{
	int64_t count = 0;

	for (size_t i = 0; i < all->count; i++) {
		const struct port_policy *other = all->items[i];
		bool counts = is_isolated(other) &&
			      (!port || !split_same_family(port->link, other->link));

		for (size_t earlier = 0; counts && earlier < i; earlier++)
			counts = !is_isolated(all->items[earlier]) ||
				 !split_same_family(all->items[earlier]->link, other->link);
		count += counts;
	}
	return count;
}

static bool works(const struct engine_context *context, const struct port_policy *port)
{
	return port->link->track.up && !link_is_closed(port->link) && !is_held(port) &&
	       !is_on_trial(port) && !is_being_taken(port) &&
	       !split_is_under_way(context, port->link) && !in_dry_run(port);
}

static bool is_last_working(const struct engine_context *context, const struct port_policy *port)
{
	ARRAY_EACH(other, *port->all)
		if (*other != port && works(context, *other))
			return false;
	return true;
}

/* Its latest down, or half of its recent ones, came together with another port's. */
static bool has_common_cause(const struct engine_context *context, const struct port_policy *port)
{
	const struct tally_entry *entry = tally_back(&port->link->flaps, 0);
	int64_t balance = 0, shared = 0;

	if (entry && entry->shared &&
	    (track_is_failed(&port->link->track) || context->now - entry->at < COMMON_CAUSE_MEMORY))
		return true;
	for (size_t age = 0; (entry = tally_back(&port->link->flaps, age)) &&
			     context->now - entry->at < COMMON_CAUSE_MEMORY;
	     age++) {
		shared += entry->shared;
		balance += entry->shared ? 1 : -1;
	}
	return shared && balance >= 0;
}

int64_t guard_undecided_until(const struct port_policy *port)
{
	const struct tally_entry *latest = tally_back(&port->link->flaps, 0);
	const struct tally_entry *before = tally_back(&port->link->flaps, 1);

	/* With an earlier down to go by, there is no need to wait. */
	return latest && (!before || latest->at - before->at >= COMMON_CAUSE_MEMORY)
		       ? latest->at + TOGETHER
		       : LONG_AGO;
}

static const char *impossibility(const struct port_policy *port)
{
	if (port->link->track.absent)
		return port->state.degraded ? "the port is already degraded" : "the port is gone";
	if (port->link->elsewhere)
		return "the port is in another network namespace";
	if (link_is_closed(port->link))
		return "the port is already down";
	return awaits_answer(port) || (port->parent && awaits_answer(port->parent))
		       ? "another action is under way"
		       : NULL;
}

static const char *degrade_obstacle(const struct engine_context *context,
				    const struct port_policy *port, const struct request *request)
{
	lane_set lanes = lanes_in_use(port->signals);

	if (port->state.degraded)
		return "the port is already degraded";
	if (port->link->parent_id[0])
		return "the port is already split";
	if (port->facts.cannot_degrade[0])
		return port->facts.cannot_degrade;
	if ((request->lanes & lanes) == lanes)
		return "all lanes are bad, so none could be kept";
	if (request->lanes & ~lanes_of(port->signals, METRIC_RX_POWER))
		return "the optic has no such lane";
	if (!request->rule[0])
		return NULL;
	if (!request->lanes)
		return "no lane is to blame";
	return context->now < port->degrade_failed_at + DEGRADE_REST
		       ? "an attempt failed less than an hour ago"
		       : NULL;
}

static const char *harm(const struct engine_context *context, const struct port_policy *port,
			const struct request *request)
{
	if (port->facts.default_route)
		return "the port has the default route";
	if (request->rule[0] && link_in_grace(context, port->link, context->now))
		return "the start-up grace has not ended";
	if (request->rule[0] && link_maintenance(port->link, context->now))
		return "the port is in maintenance";
	if (request->rule[0] && has_common_cause(context, port))
		return "other ports failed at the same time, which points to a common cause";
	return is_last_working(context, port) ? "it is the last working port" : NULL;
}

struct obstacle guard_obstacle(const struct engine_context *context, const struct port_policy *port,
			       const struct request *request)
{
	struct obstacle obstacle = {};
	const char *text = impossibility(port);

	if (request->action == ACTION_RUN && port->hook.id[0])
		TEXT_COPY(obstacle.text, "the last hook is still running");
	if (!action_table[request->action].disrupts)
		return obstacle;
	if (!text && request->action == ACTION_DEGRADE)
		text = degrade_obstacle(context, port, request);
	if (!text && request->action == ACTION_ADMIN_DOWN && port->facts.cannot_close[0])
		text = port->facts.cannot_close;
	if (!text && !request->force)
		text = harm(context, port, request);
	if (text || request->force) {
		TEXT_COPY(obstacle.text, text);
		return obstacle;
	}

	int64_t isolated = guard_isolated(port->all, port);

	if (isolated >= context->policy.max_isolated) {
		TEXT_APPEND(
			obstacle.text,
			"%" PRId64 " other port%s isolated already, and max_isolated is %" PRId64,
			isolated, isolated == 1 ? " is" : "s are", context->policy.max_isolated);
	} else if (port->facts.queue_pairs && !request->ignore_rdma) {
		TEXT_APPEND(obstacle.text, "%" PRId64 " RDMA queue pair%s active",
			    port->facts.queue_pairs,
			    port->facts.queue_pairs == 1 ? " is" : "s are");
		obstacle.passes = true;
	}
	return obstacle;
}
