// SPDX-License-Identifier: GPL-2.0-or-later
/* Requests to the daemon, from a rule or an operator, and the mode that they put the port in. */
#include "base/text.h"
#include "engine/policy/policy.h"

void port_change_mode(struct port_policy *port, enum mode_event event)
{
	struct intervention *ours = &port->link->ours;

	port->state = mode_next(port->state, event);
	ours->held = is_held(port);
	ours->degraded = port->state.degraded;
	ours->dropped_lanes = port->degradation.lanes;
	ours->reshaping = port->state.mode == MODE_DEGRADING || port->state.mode == MODE_RESTORING;
}

bool request_reshapes(const struct request *request)
{
	return action_table[request->action].reshapes || action_table[request->undo].reshapes;
}

struct request request_by_hand(const struct engine_context *context, const struct port_policy *port,
			       enum action action, const char *id)
{
	struct request request = { .action = action };

	TEXT_COPY(request.id, id);
	if (!id)
		context_make_id(context, &port->link->origin, code_name(&action_codes, action),
				request.id);
	return request;
}

/* What the daemon needs beside the request itself. */
static void add_instructions(const struct engine_context *context, const struct port_policy *port,
			     const struct request *request, struct action_record *record)
{
	int rule = rule_by_name(&context->policy, request->rule);

	record->ignore_rdma = request->ignore_rdma || request->force;
	record->resume = request->orphaned;
	if (request->action == ACTION_DEGRADE)
		record->media_lane_count = port->signals->media_lane_count;
	if (request->action == ACTION_RUN && rule >= 0) {
		record->command = context->policy.rules[rule].command;
		record->incident = incident_current(port->diagnosis);
	}
}

void request_report(const struct engine_context *context, const struct port_policy *port,
		    const struct request *request, enum result result, const char *why,
		    const struct action_record *outcome)
{
	struct action_record own = {
		.id = request->id,
		.action = request->action,
		.result = result,
		.rule = request->rule,
		.why = why ?: request->why,
		.undo = request->undo,
		.lanes = { request->lanes, request->action == ACTION_DEGRADE },
		.trial = request->trial,
		.force = request->force,
	};

	if (result == RESULT_REQUESTED)
		add_instructions(context, port, request, &own);

	struct action_record *whole = codec_clone(&action_schema, &own);

	if (outcome)
		codec_copy(&action_schema, whole, outcome);
	PUBLISH(context, &port->link->origin, RECORD_ACTION, .action = *whole);
	codec_free(&action_schema, whole);
}

void request_begin(struct port_policy *port, const struct request *request)
{
	bool reshapes = request_reshapes(request);

	if (request->action == ACTION_RUN || request->action == ACTION_NOTIFY_JOB) {
		*(request->action == ACTION_RUN ? &port->hook : &port->notice.request) = *request;
		return;
	}
	port->request = *request;
	if (request->action == ACTION_RESTORE)
		port_change_mode(port, reshapes ? EVENT_ASK_RESTORE : EVENT_ASK_OPEN);
	else
		port_change_mode(port, reshapes ? EVENT_ASK_DEGRADE : EVENT_ASK_CLOSE);
}

bool request_submit(const struct engine_context *context, struct port_policy *port,
		    const struct request *request)
{
	struct obstacle obstacle = guard_obstacle(context, port, request);
	struct request forced = *request;

	if (!obstacle.text[0]) {
		request_begin(port, request);
		request_report(context, port, request, RESULT_REQUESTED, NULL, NULL);
		return true;
	}
	forced.force = true;
	if (!request->rule[0] && !guard_obstacle(context, port, &forced).text[0])
		TEXT_APPEND(obstacle.text, "; --force overrides that");
	request_report(context, port, request, RESULT_REFUSED, obstacle.text, NULL);
	return false;
}
