// SPDX-License-Identifier: GPL-2.0-or-later
/* An operator's commands. They act in either mode. */
#include "base/text.h"
#include "base/timestamp.h"
#include "engine/policy/policy.h"

#define LONGEST_VERIFY (7 * DAY)
/* Past this, the one that ends first is forgotten. */
#define MOST_MAINTENANCES 64

static bool is_covered(const struct port_policy *other, const struct port_policy *port)
{
	return other == port || other->parent == port;
}

bool maintenances_end(const struct engine_context *context, struct port_policy *port, bool all)
{
	bool any = maintenance_end(&port->link->maintenances, context->now, all);

	ARRAY_EACH(each, *port->all) {
		struct track *track = &(*each)->link->track;

		if (*each == port || (any && is_covered(*each, port)))
			track_maintenance_until(track, MIN(track->excused_until, context->now));
	}
	return any;
}

static void make_room(maintenance_list *list)
{
	struct maintenance *first = list->items;

	if (list->count < MOST_MAINTENANCES)
		return;
	ARRAY_EACH(booked, *list)
		if (booked->until < first->until)
			first = booked;
	ARRAY_REMOVE(*list, first);
}

static void excuse(const struct engine_context *context, struct port_policy *port, int64_t from,
		   int64_t until)
{
	link_excuse(context, port->link, from, until);
	tally_remove(&port->signals->lossy_minutes, from, until);
	rules_excuse(context, port, from, until);
	incident_excuse(context, port->diagnosis, from, until);
}

void command_maintenance(const struct engine_context *context, struct port_policy *port,
			 const struct command_record *command)
{
	struct request request = request_by_hand(context, port, ACTION_MAINTENANCE, command->id);
	int64_t since = engine_time_of(context, VALUE_OR(command->since, context->stamp.wall));
	int64_t until = engine_time_of(context, VALUE_OR(command->until, context->stamp.wall));

	if (command->end) {
		request_report(context, port, &request, RESULT_DONE,
			       maintenances_end(context, port, true)
				       ? "the maintenance has ended"
				       : "there was no maintenance to end",
			       NULL);
		return;
	}
	make_room(&port->link->maintenances);

	const struct maintenance *booked = maintenance_book(&port->link->maintenances, since, until,
							    command->reason, context->now);

	if (!booked) {
		request_report(context, port, &request, RESULT_REFUSED,
			       "a maintenance must end after it begins, and within 7 days from now",
			       NULL);
		return;
	}
	ARRAY_EACH(each, *port->all)
		if (since <= context->now && is_covered(*each, port))
			excuse(context, *each, since, MIN(until, context->now));
	TEXT_APPEND(request.why, "downs from %s to %s are planned: %s",
		    timestamp_format(wall_time_of(context, since) / SECOND * SECOND).text,
		    timestamp_format(wall_time_of(context, until) / SECOND * SECOND).text,
		    booked->reason);
	request_report(context, port, &request, RESULT_DONE, NULL, NULL);
}

static void degrade(const struct engine_context *context, struct port_policy *port,
		    const struct command_record *command)
{
	struct request request = request_by_hand(context, port, ACTION_DEGRADE, command->id);
	lane_set blamed =
		incident_is_current(port->diagnosis) ? incident_lanes(port->diagnosis) : 0;

	request.lanes = command->lanes ?: blamed == lanes_in_use(port->signals) ? 0 : blamed;
	request.force = command->force;
	TEXT_COPY(request.why, "by an operator");
	(void)request_submit(context, port, &request);
}

void command_on_record(const struct engine_context *context, struct port_policy *port,
		       const struct command_record *command)
{
	if (command->command == COMMAND_MAINTENANCE)
		command_maintenance(context, port, command);
	else if (command->command == COMMAND_RESTORE)
		recovery_restore(context, port, command->id, command->why);
	else if (command->command == COMMAND_DEGRADE)
		degrade(context, port, command);
	else if (command->command == COMMAND_REPAIR && command->did)
		repair_note(context, port->diagnosis, command->did, false);
	else if (command->command == COMMAND_VERIFY)
		verify_begin(context, port, command->id,
			     llround(CLAMP(command->for_s.value * SECOND, (double)SECOND,
					   (double)LONGEST_VERIFY)),
			     command->new_baseline, false);
}
