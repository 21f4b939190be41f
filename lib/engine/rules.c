// SPDX-License-Identifier: GPL-2.0-or-later
/* When a rule holds. It acts as it begins to, and again only if that had no effect. A drain
 * outlasts its trigger, until the port has been quiet. */
#include <fnmatch.h>

#include "base/text.h"
#include "engine/state.h"

#define RETRY_AFTER_FLAP MINUTE
#define RETRY_CONDITION (10 * MINUTE)

static bool matches(const char *pattern, const struct origin *origin)
{
	return !fnmatch(pattern, origin->port, 0) || !fnmatch(pattern, origin->port_id, 0);
}

bool rule_applies(const struct rule *rule, const struct port_state *port)
{
	return rule->actions[0] != ACTION_NONE &&
	       (!rule->part[0] || !fnmatch(rule->part, port->readings.part, 0)) &&
	       (!rule->ports[0] || matches(rule->ports, &port->origin) ||
		(port->parent && matches(rule->ports, &port->parent->origin)));
}

int rule_by_name(const struct policy *policy, const char *name)
{
	for (size_t i = 0; i < policy->rule_count; i++)
		if (text_equal(policy->rules[i].name, name))
			return (int)i;
	return -1;
}

bool rule_is_same(const struct rule *a, const struct rule *b)
{
	return text_equal(a->when, b->when) && a->window_us == b->window_us &&
	       !memcmp(a->actions, b->actions, sizeof(a->actions));
}

static int64_t quiet_time(const struct engine *engine, const struct rule *rule)
{
	return rule->quiet_us ?: engine->policy.quiet_us;
}

/* The action failed or was refused, and the trouble goes on. */
static bool is_worth_retrying(const struct engine *engine, struct port_state *port, size_t index)
{
	const struct rule *rule = &engine->policy.rules[index];
	const struct rule_state *state = &port->rules[index];

	if (state->tried || rule->actions[0] <= ACTION_DRAIN || port->held_by[0] ||
	    port->request.id[0])
		return false;
	if (state->waiting)
		return !port->facts.queue_pairs;
	if (!engine->policy.enforce || !state->triggered)
		return false;
	if (rule->trigger < TRIGGER_DOWN)
		return port->link.last_flap_at >= state->acted_at + RETRY_AFTER_FLAP;
	if (rule->trigger == TRIGGER_DOWN && port->link.up)
		return false;
	wake_at(engine, port, state->acted_at + RETRY_CONDITION);
	return engine->now >= state->acted_at + RETRY_CONDITION;
}

/* Returns whether the drain goes on. */
static bool follow_drain(const struct engine *engine, struct port_state *port, size_t index)
{
	const struct rule *rule = &engine->policy.rules[index];
	struct rule_state *state = &port->rules[index];

	if (rule->trigger == TRIGGER_DOWN)
		return state->triggered;
	state->fault_at = MAX(state->fault_at, port->link.last_flap_at);
	if (rule->trigger == TRIGGER_LOSSY_MINUTES)
		state->fault_at = MAX(state->fault_at, port->readings.lost_at);
	/* A link that is down makes no faults, and is not quiet. */
	if (link_is_failed(&port->link))
		return true;
	if (port->link.bounced && !port->link.planned)
		state->fault_at = MAX(state->fault_at, port->link.up_at);

	wake_at(engine, port, state->fault_at + quiet_time(engine, rule));
	if (engine->now < state->fault_at + quiet_time(engine, rule))
		return true;
	state->cleared_at = engine->now;
	state->triggered = false;
	return false;
}

static void follow_trigger(const struct engine *engine, struct port_state *port, size_t index)
{
	const struct rule *rule = &engine->policy.rules[index];
	struct rule_state *state = &port->rules[index];

	trigger_observe(engine, port, index);

	/* A warning harms nothing, so the grace does not hide flaps from it. */
	struct measure measure =
		trigger_measure(engine, port, index, rule->actions[0] == ACTION_WARN);
	bool disrupts = rule->actions[0] == ACTION_DEGRADE || rule->actions[0] == ACTION_ADMIN_DOWN;

	if (measure.holds && !state->holds && disrupts &&
	    engine->now < guard_undecided_until(engine, port)) {
		port->postponed_until = guard_undecided_until(engine, port);
		wake_at(engine, port, port->postponed_until);
		return;
	}
	wake_at(engine, port, measure.changes_at);
	if (rule->trigger == TRIGGER_DOWN && !state->holds)
		state->outage_us = engine->now - port->link.changed_at;
	if (measure.holds)
		state->fault_at = MAX(state->fault_at, measure.fault_at);
	state->triggered = measure.holds;
	state->excused = !measure.holds && rule->trigger < TRIGGER_DOWN &&
			 trigger_measure(engine, port, index, true).holds;
}

static void rule_update(const struct engine *engine, struct port_state *port, size_t index)
{
	const struct rule *rule = &engine->policy.rules[index];
	struct rule_state *state = &port->rules[index];
	bool held = state->holds, was_excused = state->excused;

	follow_trigger(engine, port, index);
	state->draining |= state->triggered && rule->actions[0] == ACTION_DRAIN;
	state->draining = state->draining && follow_drain(engine, port, index);
	state->waiting &= state->draining;
	state->holds = state->triggered || state->draining;
	state->tried &= state->holds;
	state->isolates &= state->holds;

	if (state->holds && (!held || is_worth_retrying(engine, port, index))) {
		state->acted_at = engine->now;
		if (!engine->recalling)
			action_take(engine, port, index);
		/* The action may have begun a drain, whose end needs a deadline too. */
		if (state->draining)
			(void)follow_drain(engine, port, index);
	} else if (state->excused && !was_excused && !held && !engine->recalling) {
		action_excuse(engine, port, index);
	}
}

void rules_update(const struct engine *engine, struct port_state *port)
{
	/* Rules on health go last, since they see the others. */
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < engine->policy.rule_count; i++) {
			const struct rule *rule = &engine->policy.rules[i];

			if ((rule->trigger == TRIGGER_HEALTH) != pass)
				continue;
			if (rule_applies(rule, port))
				rule_update(engine, port, i);
			else
				port->rules[i].holds = port->rules[i].triggered =
					port->rules[i].draining = false;
		}
}

void rules_start_afresh(const struct engine *engine, struct port_state *port, bool keep_history)
{
	for (size_t i = 0; i < MAX_RULES; i++) {
		bool keeps = keep_history && engine->policy.rules[i].actions[0] == ACTION_DRAIN;

		port->rules[i] = (struct rule_state){
			.counts_from = keeps ? port->rules[i].counts_from : engine->now + 1,
			.cleared_at = engine->now,
			.fault_at = LONG_AGO,
		};
	}
	/* So that the next flap is an episode, however soon it comes. */
	port->link.episode_over = true;
}

void rules_assess(const struct engine *engine, const struct port_state *port,
		  struct assessment *assessment)
{
	for (size_t i = 0; i < engine->policy.rule_count; i++) {
		const struct rule *rule = &engine->policy.rules[i];
		const struct rule_state *state = &port->rules[i];
		struct finding_text words = { "" };

		if (!state->holds)
			continue;
		if (assessment->reasons && state->triggered)
			words = trigger_describe(engine, port, i);
		else if (assessment->reasons)
			TEXT_APPEND(words.text, "drained until it has been quiet for %s",
				    duration_format(quiet_time(engine, rule)).text);
		if (assessment->reasons && state->waiting)
			TEXT_APPEND(words.text, "; waiting for its RDMA queue pairs to close");
		if (assessment->reasons)
			TEXT_APPEND(words.text, " (rule %s)", rule->name);
		assessment_add(
			assessment,
			(struct finding){ state->draining ? HEALTH_CRITICAL : HEALTH_WARNING,
					  1000 + 4 * i + 2 * state->triggered + state->waiting,
					  false },
			words.text);
	}
}
