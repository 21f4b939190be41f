// SPDX-License-Identifier: GPL-2.0-or-later
/* Ports that are down or apart because of us, and their ways back. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/policy/policy.h"

#define LONGEST_BACK_OFF (7 * DAY)

static void schedule_trial(const struct engine_context *context, struct port_policy *port)
{
	int64_t first = context->policy.trial_after_us;

	port->trial_due_at =
		context->now + MAX(MIN(first << MIN(port->trials, 20), LONGEST_BACK_OFF), first);
}

static void release(const struct engine_context *context, struct port_policy *port)
{
	port_change_mode(port, EVENT_RELEASED);
	port->hold_note[0] = '\0';
	port->state_lost_at.known = false;
	port->degrade_failed_at = LONG_AGO;
	rules_start_afresh(context, port, true);
}

static void make_whole(const struct engine_context *context, struct port_policy *port)
{
	port->degradation = (struct degradation){};
	port_change_mode(port, EVENT_WHOLE);
	ARRAY_EACH(child, *port->all)
		if ((*child)->parent == port)
			release(context, *child);
}

static void on_degraded(const struct engine_context *context, struct port_policy *port,
			const struct request *request, const struct action_record *outcome)
{
	port->degradation = (struct degradation){
		.lanes = request->lanes,
		.capacity_mbps = CLAMP(outcome->capacity_mbps.value, 0, INT32_MAX),
		.full_mbps =
			CLAMP(VALUE_OR(outcome->full_mbps, port->link->speed_mbps), 0, INT32_MAX),
	};
	TEXT_COPY(port->degradation.rule, request->rule);
	TEXT_COPY(port->degradation.mode, outcome->mode);
	port_change_mode(port, EVENT_DEGRADED);
	/* What was wrong has been taken out of the link. */
	signals_forget_findings(port->signals);
	rules_start_afresh(context, port, true);
}

void recovery_on_done(const struct engine_context *context, struct port_policy *port,
		      const struct request *request, const struct action_record *outcome)
{
	if (request->action == ACTION_ADMIN_DOWN) {
		port_change_mode(port, EVENT_CLOSED);
		TEXT_COPY(port->hold_note, outcome->note);
		port->hold = *request;
		port->trials = request->trial;
		schedule_trial(context, port);
	} else if (request->action == ACTION_DEGRADE) {
		on_degraded(context, port, request, outcome);
	} else if (request->action == ACTION_RESTORE) {
		release(context, port);
		if (request->undo == ACTION_DEGRADE)
			make_whole(context, port);
		if (request->trial)
			port_change_mode(port, EVENT_TRIAL_BEGUN);
		port->trials = request->trial;
		port->trial_due_at = context->now;
		TEXT_COPY(port->hold.rule, request->rule);
	}
}

static const char *restore_obstacle(const struct port_policy *port, enum action undo)
{
	const struct link *link = port->link;

	if (awaits_answer(port))
		return "another action is under way";
	if (undo != ACTION_ADMIN_DOWN)
		return !undo && link_is_closed(link) && !link->track.absent
			       ? "somebody else took the port down; use \"ip link set up\""
			       : NULL;
	return link->track.absent ? "the port is gone"
	       : link->elsewhere  ? "the port is in another network namespace"
				  : NULL;
}

/* It undoes only what we did. */
void recovery_restore(const struct engine_context *context, struct port_policy *port,
		      const char *id, const char *why)
{
	if (!is_held(port) && port->parent && port->parent->state.degraded)
		port = port->parent;
	/* There is nothing left to open. */
	if (port->link->track.absent && port->state.mode == MODE_HELD)
		port_change_mode(port, EVENT_RELEASED);

	struct request request = request_by_hand(context, port, ACTION_RESTORE, id);
	const char *obstacle = restore_obstacle(port, hold_of(port));

	request.undo = hold_of(port);
	request.ignore_rdma = true;
	TEXT_COPY(request.why, why);
	if (obstacle) {
		request_report(context, port, &request, RESULT_REFUSED, obstacle, NULL);
	} else if (request.undo) {
		(void)request_submit(context, port, &request);
	} else {
		release(context, port);
		link_accept(port->link);
		request_report(context, port, &request, RESULT_DONE,
			       "the port was not held down; its rules are cleared", NULL);
	}
}

/* A person's "ip link set up" wins. */
void recovery_on_admin_change(const struct engine_context *context, struct port_policy *port)
{
	if (!link_is_closed(port->link) && is_held(port) &&
	    !(awaits_answer(port) && port->request.trial))
		release(context, port);
}

void recovery_review(const struct engine_context *context, struct port_policy *port)
{
	const struct link *link = port->link;

	if (awaits_answer(port))
		return;
	if (is_held(port) && !link_is_closed(link) && !link->track.absent)
		release(context, port);
	/* A reboot or a person has made it whole. */
	if (port->state.degraded && !split_is_under_way(context, link) && link->track.up &&
	    link->speed_at > link->ours.reshaped_at &&
	    link->speed_mbps >= port->degradation.full_mbps) {
		make_whole(context, port);
		release(context, port);
	}
}

void recovery_on_new_optic(const struct engine_context *context, struct port_policy *port)
{
	for (struct port_policy *own = port; own; own = own == port ? port->parent : NULL) {
		rules_start_afresh(context, own, false);
		evidence_close(own->diagnosis);
		port_change_mode(own, EVENT_TRIAL_DROPPED);
		own->trials = 0;
		own->trial_due_at = NEVER;
		own->degrade_failed_at = LONG_AGO;
		own->has_new_optic = hold_of(own);
	}
}

void recovery_on_pass(const struct engine_context *context, struct port_policy *port,
		      const struct verification_record *record)
{
	if (record->ended_maintenance)
		(void)maintenances_end(context, port, false);
	signals_forget_findings(port->signals);
	evidence_close(port->diagnosis);
	release(context, port);
}

static struct request trial_request(const struct engine_context *context,
				    const struct port_policy *port, enum action action)
{
	struct request request = { .action = action, .trial = port->trials };

	TEXT_COPY(request.rule, port->hold.rule);
	context_make_id(context, &port->link->origin, "trial", request.id);
	return request;
}

void recovery_on_failed_trial(const struct engine_context *context, struct port_policy *port)
{
	struct request request = trial_request(context, port, ACTION_ADMIN_DOWN);
	int rule = rule_by_name(&context->policy, request.rule);

	if (link_is_closed(port->link))
		port_change_mode(port, EVENT_TRIAL_DROPPED);
	if (!is_on_trial(port))
		return;
	TEXT_APPEND(request.why, "trial %" PRId64 " did not pass", request.trial);
	request.ignore_rdma = rule >= 0 && context->policy.rules[rule].ignore_rdma;
	if (!context->policy.enforce)
		request_report(context, port, &request, RESULT_DRY_RUN, NULL, NULL);
	/* If a guard refuses, the port stays on trial, and drained. */
	if (!context->policy.enforce || !request_submit(context, port, &request))
		port->trial_due_at = context->now + context->policy.trial_length_us;
}

static void begin_trial(const struct engine_context *context, struct port_policy *port)
{
	port->trials++;
	/* For the case that this fails. */
	schedule_trial(context, port);

	struct request request = trial_request(context, port, ACTION_RESTORE);

	request.undo = ACTION_ADMIN_DOWN;
	TEXT_APPEND(request.why, "trial %" PRId64 ", for %s", request.trial,
		    duration_format(context->policy.trial_length_us).text);
	(void)request_submit(context, port, &request);
}

void recovery_update(const struct engine_context *context, struct port_policy *port)
{
	const struct policy *policy = &context->policy;

	/* Any drain would have ended by then. */
	if (port->state_lost_at.known) {
		int64_t due = MAX(port->state_lost_at.value, link_last_own_flap(port->link)) +
			      policy->quiet_us;

		wake_at(context, due);
		port->state_lost_at.known = context->now < due;
	}
	if (awaits_answer(port))
		return;
	if (port->has_new_optic) {
		port->has_new_optic = false;
		/* What an operator split stays so. */
		if (policy->enforce && (is_held(port) || port->degradation.rule[0]))
			recovery_restore(context, port, NULL, "it has a new optic");
	} else if (is_on_trial(port)) {
		wake_at(context, port->trial_due_at);
		if (context->now >= port->trial_due_at && !verify_is_running(port, true))
			verify_begin(context, port, NULL, policy->trial_length_us, false, true);
	} else if (is_held(port) && policy->enforce && policy->trial_after_us &&
		   !restore_obstacle(port, ACTION_ADMIN_DOWN)) {
		int64_t due = MAX(port->trial_due_at, context->caught_up_at + CATCH_UP);

		wake_at(context, due);
		if (context->now >= due)
			begin_trial(context, port);
	}
}

bool port_is_worth_keeping(const struct engine_context *context, const struct port_policy *port,
			   bool may_return)
{
	for (size_t i = 0; i < context->policy.rule_count; i++) {
		const struct rule *rule = &context->policy.rules[i];

		if (port->rules[i].draining ||
		    (may_return && rule_trigger(rule) == TRIGGER_EPISODES &&
		     rule->actions[0] > ACTION_WARN &&
		     trigger_measure(context, port, i, false).progress > 0))
			return true;
	}
	return port->link->presence.missing || port->state.mode != MODE_NORMAL ||
	       port->hook.id[0] || verify_is_running(port, false);
}
