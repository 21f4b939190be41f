// SPDX-License-Identifier: GPL-2.0-or-later
/* A rule's list of actions: it takes the first that is possible, and the next if that one fails. */
#include "base/text.h"
#include "engine/policy/policy.h"

struct request action_request(const struct engine_context *context, const struct port_policy *port,
			      size_t index, enum action action)
{
	const struct rule *rule = &context->policy.rules[index];
	struct request request = { .action = action, .ignore_rdma = rule->ignore_rdma };
	char kind[2 * RULE_NAME_SIZE];

	TEXT_COPY(request.rule, rule->name);
	TEXT_COPY(request.why, port->rules[index].waiting
				       ? "its RDMA queue pairs have closed"
				       : trigger_describe(context, port, index).text);
	request.lanes = trigger_measure(context, port, index, true).lanes;
	if (!request.lanes && incident_is_current(port->diagnosis))
		request.lanes = incident_lanes(port->diagnosis);
	request.lanes = request.lanes ?: port->rules[index].blamed;
	snprintf(kind, sizeof(kind), "%s %s", code_name(&action_codes, action), request.rule);
	context_make_id(context, &port->link->origin, kind, request.id);
	return request;
}

static void count_as_tried(struct rule_state *state, enum action action, bool dry)
{
	state->tried = true;
	state->dry_run_isolated = dry && action_table[action].disrupts;
}

/* warn and drain are always possible, and show in the health alone. */
static void take_from(const struct engine_context *context, struct port_policy *port, size_t index,
		      const enum action *action)
{
	struct rule_state *state = &port->rules[index];

	for (; action_table[*action].carried_out; action++) {
		struct request request = action_request(context, port, index, *action);
		struct obstacle obstacle = guard_obstacle(context, port, &request);

		if (!obstacle.text[0]) {
			if (context->policy.enforce)
				(void)request_submit(context, port, &request);
			else
				request_report(context, port, &request, RESULT_DRY_RUN, NULL, NULL);
			count_as_tried(state, *action, !context->policy.enforce);
			break;
		}
		if (obstacle.passes)
			TEXT_APPEND(obstacle.text, "; draining until there are none");
		request_report(context, port, &request, RESULT_REFUSED, obstacle.text, NULL);
		if (obstacle.passes) {
			state->draining = state->waiting = true;
			state->blamed = request.lanes;
			return;
		}
	}
	state->waiting = false;
	state->draining |= *action == ACTION_DRAIN;
}

/* What becomes of it has no bearing on the rule's list. */
static void run_beside(const struct engine_context *context, struct port_policy *port, size_t index)
{
	struct request request = action_request(context, port, index, ACTION_RUN);

	if (context->policy.enforce)
		(void)request_submit(context, port, &request);
	else
		request_report(context, port, &request, RESULT_DRY_RUN, NULL, NULL);
}

void action_take(const struct engine_context *context, struct port_policy *port, size_t index)
{
	const enum action *actions = context->policy.rules[index].actions;
	const struct incident *incident = &port->diagnosis->incident;

	/* That is for notice.c. */
	if (rule_only_notifies(&context->policy.rules[index]))
		return;
	if (!port->rules[index].holds) {
		struct request request = action_request(context, port, index, actions[0]);

		TEXT_APPEND(request.why, ", but those in the start-up grace do not count");
		request_report(context, port, &request, RESULT_REFUSED, NULL, NULL);
		return;
	}
	if (context->policy.rules[index].also_runs && !port->rules[index].is_retrying)
		run_beside(context, port, index);
	/* Another rule has just done more than this one would. */
	if (action_table[actions[0]].disrupts &&
	    (is_held(port) || port->state.mode == MODE_CLOSING))
		return;
	/* Whoever looks into the action finds all the flaps that led to it. */
	if (action_table[actions[0]].carried_out && incident->open &&
	    incident->flaps >
		    (incident->last_published ? incident->last_published->flaps.value : 0))
		incident_review(context, port->diagnosis, true);
	take_from(context, port, index, actions);
}

/* -1 unless one of the actions in a rule's list made the request. */
static int rule_of(const struct engine_context *context, const struct request *request)
{
	int index = rule_by_name(&context->policy, request->rule);

	return index < 0 || request->trial || !action_table[request->action].of_rules ||
			       request->action == ACTION_NOTIFY_JOB ||
			       (request->action == ACTION_RUN &&
				context->policy.rules[index].also_runs)
		       ? -1
		       : index;
}

void action_note_result(const struct engine_context *context, struct port_policy *port,
			const struct request *request, enum result result)
{
	int index = rule_of(context, request);

	if (index >= 0 && (result == RESULT_DONE || result == RESULT_DRY_RUN))
		count_as_tried(&port->rules[index], request->action, result == RESULT_DRY_RUN);
	else if (index >= 0)
		port->rules[index].tried = false;
}

void action_try_next(const struct engine_context *context, struct port_policy *port,
		     const struct request *request, enum result result)
{
	int index = rule_of(context, request);

	if (index < 0 || port->rules[index].tried || !port->rules[index].holds)
		return;
	if (result == RESULT_INTERRUPTED) {
		/* A rule that still holds then asks again. A hook may have done its work. */
		port->rules[index].holds = port->rules[index].tried = request->action == ACTION_RUN;
		return;
	}

	const enum action *action = context->policy.rules[index].actions;

	while (*action && *action != request->action)
		action++;
	/* The daemon found queue pairs at the last moment: the guard now knows, and waits. */
	if (*action && !guard_obstacle(context, port, request).passes)
		action++;
	take_from(context, port, index, action);
}
