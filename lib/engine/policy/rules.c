// SPDX-License-Identifier: GPL-2.0-or-later
/* When a rule holds. It acts as it begins to, and again only if that had no effect. A drain
 * outlasts its trigger, until the port has been quiet. */
#include <fnmatch.h>

#include "base/text.h"
#include "engine/policy/policy.h"

#define RETRY_AFTER_FLAP MINUTE
#define RETRY_CONDITION (10 * MINUTE)

bool port_matches(const char *pattern, const struct link *link)
{
	return port_name_matches(pattern, link->origin.port) ||
	       !fnmatch(pattern, link->origin.port_id, 0) ||
	       rdma_name_matches(pattern, link->setup.rdma);
}

bool rule_applies(const struct rule *rule, const struct port_policy *port)
{
	return rule->actions[0] != ACTION_NONE &&
	       (!rule->part[0] || !fnmatch(rule->part, port->signals->optic.part, 0)) &&
	       (!rule->ports[0] || port_matches(rule->ports, port->link) ||
		(port->parent && port_matches(rule->ports, port->parent->link)));
}

static bool rule_is_same(const struct rule *a, const struct rule *b)
{
	return text_equal(a->when, b->when) && a->window_us == b->window_us &&
	       a->for_us == b->for_us && a->also_runs == b->also_runs &&
	       a->notifies == b->notifies && !memcmp(a->actions, b->actions, sizeof(a->actions));
}

static int64_t quiet_time(const struct engine_context *context, const struct rule *rule)
{
	return rule->quiet_us ?: context->policy.quiet_us;
}

/* The action failed or was refused, and the trouble goes on. */
static bool is_worth_retrying(const struct engine_context *context, struct port_policy *port,
			      size_t index)
{
	const struct rule *rule = &context->policy.rules[index];
	const struct rule_state *state = &port->rules[index];

	if (state->tried || !action_table[rule->actions[0]].carried_out ||
	    rule_only_notifies(rule) || is_held(port) || awaits_answer(port))
		return false;
	if (state->waiting)
		return !port->facts.queue_pairs;
	if (!context->policy.enforce || !state->triggered)
		return false;
	if (rule_trigger(rule) < TRIGGER_DOWN)
		return port->link->last_flap_at >= state->acted_at + RETRY_AFTER_FLAP;
	if (rule_trigger(rule) == TRIGGER_DOWN && port->link->track.up)
		return false;
	wake_at(context, state->acted_at + RETRY_CONDITION);
	return context->now >= state->acted_at + RETRY_CONDITION;
}

/* Returns whether the drain goes on. */
static bool follow_drain(const struct engine_context *context, struct port_policy *port,
			 size_t index)
{
	const struct rule *rule = &context->policy.rules[index];
	struct rule_state *state = &port->rules[index];

	if (rule_trigger(rule) == TRIGGER_DOWN)
		return state->triggered;
	if (context->now < port->link->undecided_until) {
		wake_at(context, port->link->undecided_until);
		return true;
	}

	int64_t own_flap = link_last_own_flap(port->link);

	state->fault_at = MAX(state->fault_at, own_flap);
	/* Nor is a link quiet whose errors can no longer be counted. */
	if (rule_trigger(rule) == TRIGGER_LOSSY_MINUTES)
		state->fault_at = MAX(state->fault_at,
				      port->link->setup.stuck_counters >> IB_SYMBOL_ERRORS & 1
					      ? context->now
					      : port->signals->errors.lost_at);
	/* A link that is down makes no faults, and is not quiet. */
	if (track_is_failed(&port->link->track))
		return true;
	if (port->link->track.bounced && !port->link->track.planned &&
	    own_flap == port->link->last_flap_at)
		state->fault_at = MAX(state->fault_at, port->link->track.up_at);

	wake_at(context, state->fault_at + quiet_time(context, rule));
	if (context->now < state->fault_at + quiet_time(context, rule))
		return true;
	state->cleared_at = context->now;
	state->triggered = false;
	return false;
}

static void follow_trigger(const struct engine_context *context, struct port_policy *port,
			   size_t index)
{
	const struct rule *rule = &context->policy.rules[index];
	struct rule_state *state = &port->rules[index];

	trigger_observe(context, port, index);

	/* A warning harms nothing, so the grace does not hide flaps from it. */
	struct measure measure =
		trigger_measure(context, port, index, rule->actions[0] == ACTION_WARN);

	if (measure.holds && !state->holds && action_table[rule->actions[0]].disrupts &&
	    context->now < guard_undecided_until(port)) {
		port->postponed_until = guard_undecided_until(port);
		wake_at(context, port->postponed_until);
		return;
	}
	if (measure.undecided)
		port->postponed_until = port->link->last_flap_at + TOGETHER;
	wake_at(context, measure.changes_at);
	if (rule_trigger(rule) == TRIGGER_DOWN && !state->holds)
		state->outage_us = context->now - port->link->track.changed_at;
	if (measure.holds)
		state->fault_at = MAX(state->fault_at, measure.fault_at);
	state->triggered = measure.holds;
	state->suppressed_by_grace = !measure.holds && rule_trigger(rule) < TRIGGER_DOWN &&
				     trigger_measure(context, port, index, true).holds;
}

static void rule_update(const struct engine_context *context, struct port_policy *port,
			size_t index, rule_fn act)
{
	const struct rule *rule = &context->policy.rules[index];
	struct rule_state *state = &port->rules[index];
	bool held = state->holds, was_suppressed = state->suppressed_by_grace;

	follow_trigger(context, port, index);
	state->draining |= state->triggered && rule->actions[0] == ACTION_DRAIN;
	state->draining = state->draining && follow_drain(context, port, index);
	state->waiting &= state->draining;
	state->holds = state->triggered || state->draining;
	state->tried &= state->holds;
	state->dry_run_isolated &= state->holds;

	if (state->holds && (!held || is_worth_retrying(context, port, index))) {
		state->acted_at = context->now;
		state->is_retrying = held;
		if (act)
			act(context, port, index);
		/* The action may have begun a drain, whose end needs a deadline too. */
		if (state->draining)
			(void)follow_drain(context, port, index);
	} else if (state->suppressed_by_grace && !was_suppressed && !held && act) {
		act(context, port, index);
	}
}

void rules_update(const struct engine_context *context, struct port_policy *port, rule_fn act)
{
	/* Rules on health go last, since they see the others. */
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < context->policy.rule_count; i++) {
			const struct rule *rule = &context->policy.rules[i];

			if (rule_has(rule, TRIGGER_HEALTH, TRIGGER_HEALTH) != pass)
				continue;
			if (rule_applies(rule, port))
				rule_update(context, port, i, act);
			else
				port->rules[i].holds = port->rules[i].triggered =
					port->rules[i].draining = false;
		}
}

void rules_adopt(const struct engine_context *context, struct port_policy *port,
		 const struct policy *old)
{
	const struct policy *policy = &context->policy;
	struct rule_state before[MAX_RULES];

	memcpy(before, port->rules, sizeof(before));
	for (size_t i = 0; i < MAX_RULES; i++) {
		int was = old && i < policy->rule_count ? rule_by_name(old, policy->rules[i].name)
							: -1;

		/* A rule that says something else is judged anew, on the same history. */
		if (was >= 0 && rule_is_same(&old->rules[was], &policy->rules[i]) &&
		    !(before[was].dry_run_isolated && policy->enforce))
			port->rules[i] = before[was];
		else
			port->rules[i] = (struct rule_state){
				.counts_from = was < 0 ? LONG_AGO : before[was].counts_from,
				.cleared_at = was < 0 ? LONG_AGO : before[was].cleared_at,
				.fault_at = LONG_AGO,
			};
	}
}

/* Whatever else a rule rests on brings it back at once, without a new action. */
void rules_excuse(const struct engine_context *context, struct port_policy *port, int64_t from,
		  int64_t until)
{
	for (size_t i = 0; i < context->policy.rule_count; i++) {
		struct rule_state *state = &port->rules[i];
		bool by_outage = rule_trigger(&context->policy.rules[i]) == TRIGGER_DOWN;
		int64_t began = by_outage ? state->acted_at - state->outage_us : state->acted_at;

		if (began < from || began > until)
			continue;
		state->draining = state->waiting = false;
		state->holds &= !by_outage;
	}
}

void rules_start_afresh(const struct engine_context *context, struct port_policy *port,
			bool keep_history)
{
	for (size_t i = 0; i < MAX_RULES; i++) {
		bool keeps = keep_history && context->policy.rules[i].actions[0] == ACTION_DRAIN;

		port->rules[i] = (struct rule_state){
			.counts_from = keeps ? port->rules[i].counts_from : context->now + 1,
			.cleared_at = context->now,
			.fault_at = LONG_AGO,
		};
	}
	port->notice.done_at = LONG_AGO;
	link_end_episode(port->link);
}

static struct finding_text describe(const struct engine_context *context,
				    const struct port_policy *port, size_t index)
{
	const struct rule *rule = &context->policy.rules[index];
	const struct rule_state *state = &port->rules[index];
	struct finding_text words =
		state->triggered ? trigger_describe(context, port, index)
				 : finding_text("drained until it has been quiet for %s",
						duration_format(quiet_time(context, rule)).text);

	TEXT_APPEND(words.text, "%s (rule %s)",
		    state->waiting ? "; waiting for its RDMA queue pairs to close" : "",
		    rule->name);
	return words;
}

bool rules_notify(const struct engine_context *context, const struct port_policy *port)
{
	for (size_t i = 0; i < context->policy.rule_count; i++)
		if (context->policy.rules[i].notifies && port->rules[i].holds)
			return true;
	return false;
}

void rules_assess(const struct engine_context *context, const struct port_policy *port,
		  struct findings *findings)
{
	for (size_t i = 0; i < context->policy.rule_count; i++) {
		const struct rule_state *state = &port->rules[i];

		if (state->holds && !rule_only_notifies(&context->policy.rules[i]))
			FINDINGS_ADD(findings, describe(context, port, i).text, FINDING_RULE,
				     state->draining ? HEALTH_CRITICAL : HEALTH_WARNING, i,
				     state->triggered << 1 | state->waiting);
	}
}
