// SPDX-License-Identifier: GPL-2.0-or-later
/* What becomes of a request: the daemon's answer, or none because the daemon stopped. */
#include "base/text.h"
#include "engine/policy/policy.h"

#define MOST_TRIALS 1000

/* Takes the request with that id off the port. Returns whether it was waiting for an answer. */
static bool take_request(struct port_policy *port, const char *id, struct request *ret)
{
	if (awaits_answer(port) && text_equal(port->request.id, id)) {
		*ret = port->request;
		port_change_mode(port, EVENT_ANSWER);
	} else if (text_equal(port->hook.id, id)) {
		*ret = port->hook;
		port->hook.id[0] = '\0';
	} else if (text_equal(port->notice.request.id, id)) {
		*ret = port->notice.request;
		port->notice.request.id[0] = '\0';
	} else {
		return false;
	}
	return true;
}

static void apply(const struct engine_context *context, struct port_policy *port,
		  const struct request *request, enum result result,
		  const struct action_record *outcome)
{
	if (request_reshapes(request) && result != RESULT_REFUSED && result != RESULT_DRY_RUN)
		port->link->ours.reshaped_at = context->now;
	if (request->action == ACTION_DEGRADE &&
	    (result == RESULT_FAILED || result == RESULT_ROLLED_BACK))
		port->degrade_failed_at = context->now;
	if (request->action == ACTION_NOTIFY_JOB && result == RESULT_DONE)
		port->notice.done_at = context->now;
	action_note_result(context, port, request, result);
	if (result == RESULT_DONE)
		recovery_on_done(context, port, request, outcome);
}

static void finish(const struct engine_context *context, struct port_policy *port,
		   struct request request, const struct action_record *outcome)
{
	enum result result = outcome->result && outcome->result != RESULT_REQUESTED
				     ? outcome->result
				     : RESULT_FAILED;

	apply(context, port, &request, result, outcome);
	/* An operator's restore undoes both, one after the other. */
	if (result == RESULT_DONE && request.undo == ACTION_ADMIN_DOWN && !request.trial &&
	    port->state.degraded) {
		request.undo = ACTION_DEGRADE;
		request.orphaned = request.earlier_run = false;
		(void)request_submit(context, port, &request);
		return;
	}
	request_report(context, port, &request, result, outcome->why, outcome);
	if (result != RESULT_DONE)
		action_try_next(context, port, &request, result);
}

void outcome_on_record(const struct engine_context *context, struct port_policy *port,
		       const struct action_record *outcome)
{
	struct request request;

	if (take_request(port, outcome->id, &request)) {
		finish(context, port, request, outcome);
	} else if (is_held(port) && text_equal(outcome->id, port->hold.id) && outcome->note) {
		/* Whether the wire went down too is known only some seconds later. */
		request = port->hold;
		apply(context, port, &request, RESULT_DONE, outcome);
		request_report(context, port, &request, RESULT_DONE, NULL, outcome);
	}
}

void outcome_recall(const struct engine_context *context, struct port_policy *port,
		    const struct action_record *action)
{
	struct request request = { .earlier_run = true,
				   .action = action->action,
				   .undo = action->undo,
				   .lanes = action->lanes.value,
				   .force = action->force,
				   .ignore_rdma = action->ignore_rdma,
				   .trial = CLAMP(action->trial, 0, MOST_TRIALS) };
	int rule = rule_by_name(&context->policy, action->rule);

	notice_recall(context, port, action);
	TEXT_COPY(request.id, action->id);
	TEXT_COPY(request.rule, action->rule);
	TEXT_COPY(request.why, action->why);
	if (action->result == RESULT_REQUESTED) {
		if (action->id && action_table[action->action].carried_out)
			request_begin(port, &request);
	} else if (take_request(port, action->id, &request) || action->result == RESULT_DONE ||
		   action->result == RESULT_DRY_RUN) {
		/* What an observing daemon only noted is left for an enforcing one to do. */
		apply(context, port, &request,
		      action->result == RESULT_DRY_RUN && context->policy.enforce ? RESULT_REFUSED
										  : action->result,
		      action);
	} else if (rule >= 0) {
		port->rules[rule].blamed = request.lanes;
	}
}

void outcome_on_port(const struct engine_context *context, struct port_policy *port,
		     enum port_change change)
{
	/* A port also turns up again as a split is undone, and then no daemon has stopped. */
	if (change == CHANGE_FOUND &&
	    (port->request.earlier_run || !split_is_under_way(context, port->link)))
		port->request.orphaned = port->hook.orphaned = port->notice.request.orphaned = true;
	if (change == CHANGE_ADMIN)
		recovery_on_admin_change(context, port);
	/* Other records may be about to overtake this one. */
	if (change && (hold_of(port) || awaits_answer(port) || port->hook.id[0] ||
		       port->notice.request.id[0]))
		port->review_at = context->now + CATCH_UP;
}

bool outcome_review_is_due(const struct engine_context *context, struct port_policy *port)
{
	if (!port->review_at)
		return false;
	wake_at(context, port->review_at);
	if (context->now < port->review_at)
		return false;
	port->review_at = 0;
	return true;
}

static void answer(const struct engine_context *context, struct port_policy *port,
		   const struct request *request, enum result result, const char *why)
{
	outcome_on_record(
		context, port,
		&(struct action_record){ .id = request->id, .result = result, .why = why });
}

/* The daemon stopped between asking and hearing back. */
void outcome_settle_orphans(const struct engine_context *context, struct port_policy *port)
{
	struct request request = port->request, hook = port->hook, notice = port->notice.request;

	if (awaits_answer(port) && request.orphaned) {
		port->request.orphaned = port->request.earlier_run = false;
		/* Of a degrade, only the daemon knows how far it had come. */
		if (request_reshapes(&request))
			request_report(context, port, &request, RESULT_REQUESTED, NULL, NULL);
		else if (link_is_closed(port->link) == (port->state.mode == MODE_CLOSING))
			answer(context, port, &request, RESULT_DONE, "found done after a restart");
		else
			answer(context, port, &request, RESULT_INTERRUPTED,
			       "the daemon stopped before it had acted");
	}
	if (hook.id[0] && hook.orphaned)
		answer(context, port, &hook, RESULT_INTERRUPTED,
		       "the daemon stopped while the hook ran");
	if (notice.id[0] && notice.orphaned)
		answer(context, port, &notice, RESULT_INTERRUPTED,
		       "the daemon stopped while it warned the jobs");
}
