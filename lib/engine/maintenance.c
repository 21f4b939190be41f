// SPDX-License-Identifier: GPL-2.0-or-later
/* Times in which a port's downs and unplugs are somebody's plan. */
#include "base/text.h"
#include "base/timestamp.h"
#include "engine/state.h"

#define LONGEST (7 * DAY)

static const struct maintenance *own_at(const struct port_state *port, int64_t at)
{
	const struct maintenance *longest = NULL;

	for (size_t i = 0; port && i < MAX_MAINTENANCES; i++) {
		const struct maintenance *booked = &port->maintenances[i];

		if (at >= booked->since && at < booked->until &&
		    (!longest || booked->until > longest->until))
			longest = booked;
	}
	return longest;
}

const struct maintenance *maintenance_at(const struct port_state *port, int64_t at)
{
	return own_at(port, at) ?: own_at(port->parent, at);
}

/* Maintenances add up. If there are too many, the one that ends first gives way. */
static void book(struct port_state *port, const struct maintenance *asked)
{
	struct maintenance *slot = port->maintenances;

	for (size_t i = 1; i < MAX_MAINTENANCES; i++)
		if (port->maintenances[i].until < slot->until)
			slot = &port->maintenances[i];
	*slot = *asked;
}

/* Returns whether any was going on or to come. */
static bool end_all(const struct engine *engine, struct port_state *port)
{
	bool any = false;

	for (size_t i = 0; i < MAX_MAINTENANCES; i++) {
		any |= port->maintenances[i].until > engine->now;
		port->maintenances[i].until = MIN(port->maintenances[i].until, engine->now);
	}
	port->link.excused_until = MIN(port->link.excused_until, engine->now);
	return any;
}

static void excuse(const struct engine *engine, struct port_state *port, int64_t from,
		   int64_t until)
{
	struct incident *incident = &port->incident;

	link_excuse(engine, port, from, until);
	/* Whatever else a rule rests on brings it back at once, without a new action. */
	for (size_t i = 0; i < engine->policy.rule_count; i++) {
		struct rule_state *state = &port->rules[i];
		bool by_outage = engine->policy.rules[i].trigger == TRIGGER_DOWN;
		int64_t began = by_outage ? state->acted_at - state->outage_us : state->acted_at;

		if (began < from || began > until)
			continue;
		state->draining = state->waiting = false;
		state->holds &= !by_outage;
	}
	if (incident->id[0] && incident->since_at >= from && incident->since_at <= until) {
		incident->planned = incident->sealed = true;
		incident_review(engine, port, true);
	}
}

void maintenance_on_command(const struct engine *engine, struct port_state *port,
			    const json_t *body)
{
	struct request request = { .action = ACTION_MAINTENANCE };
	int64_t wall = engine->stamp.wall;
	struct maintenance asked = {
		.since = engine_time_of(engine, json_get_time(body, "since", wall)),
		.until = engine_time_of(engine, json_get_time(body, "until", wall)),
	};

	TEXT_COPY(request.id, json_get_text(body, "id"));
	if (!request.id[0])
		derived_id(engine, port, "maintenance", request.id);
	TEXT_COPY(asked.reason, json_get_text(body, "reason") ?: "no reason given");

	if (json_get_flag(body, "end")) {
		action_report(engine, port, &request, "done",
			      end_all(engine, port) ? "the maintenance has ended"
						    : "there was no maintenance to end");
		return;
	}
	if (asked.until <= asked.since || asked.until > engine->now + LONGEST) {
		action_report(engine, port, &request, "refused",
			      "a maintenance must end after it begins, and within 7 days from now");
		return;
	}

	if (asked.until > engine->now)
		book(port, &asked);
	for (size_t i = 0; asked.since <= engine->now && i < engine->port_count; i++)
		if (engine->ports[i] == port || engine->ports[i]->parent == port)
			excuse(engine, engine->ports[i], asked.since,
			       MIN(asked.until, engine->now));
	TEXT_APPEND(request.why, "downs from %s to %s are planned: %s",
		    timestamp_format(wall_time_of(engine, asked.since) / SECOND * SECOND).text,
		    timestamp_format(wall_time_of(engine, asked.until) / SECOND * SECOND).text,
		    asked.reason);
	action_report(engine, port, &request, "done", NULL);
}

void maintenance_update(const struct engine *engine, struct port_state *port)
{
	const struct maintenance *maintenance = maintenance_at(port, engine->now);

	for (size_t i = 0; i < MAX_MAINTENANCES; i++)
		wake_at(engine, port, port->maintenances[i].since);
	if (!maintenance)
		return;
	wake_at(engine, port, maintenance->until);
	if (port->link.planned)
		port->link.excused_until = maintenance->until;
}
