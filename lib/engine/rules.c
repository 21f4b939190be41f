// SPDX-License-Identifier: GPL-2.0-or-later
/* When a rule holds. It acts as it begins to, and again only if that had no effect. */
#include <inttypes.h>

#include "engine/state.h"
#include "model/text.h"

#define RETRY_SPACING MINUTE

static int64_t count_for(const struct engine *engine, const struct port_state *port, size_t index,
			 bool with_grace, int64_t *ret_oldest)
{
	const struct rule *rule = &engine->policy.rules[index];
	int64_t from = engine->now - rule->window_us + 1;

	if (from < port->rules[index].counts_from)
		from = port->rules[index].counts_from;
	return tally_since(rule->trigger == TRIGGER_FLAPS ? &port->link.flaps
							  : &port->link.episodes,
			   from, with_grace, ret_oldest);
}

static bool count_holds(const struct engine *engine, struct port_state *port, size_t index,
			bool with_grace)
{
	const struct rule *rule = &engine->policy.rules[index];
	int64_t oldest;

	if (count_for(engine, port, index, with_grace, &oldest) < rule->threshold) {
		/* An episode is dated by its start, but lasts while the link keeps bouncing. */
		int64_t quiet_at = port->link.last_flap_at + rule->window_us;

		if (rule->trigger != TRIGGER_EPISODES || !port->rules[index].holds ||
		    engine->now >= quiet_at)
			return false;
		oldest = port->link.last_flap_at;
	}
	wake_at(engine, port, oldest + rule->window_us);
	return true;
}

static bool outage_holds(const struct engine *engine, struct port_state *port, size_t index)
{
	const struct rule *rule = &engine->policy.rules[index];
	struct rule_state *state = &port->rules[index];
	const struct link *link = &port->link;
	int64_t since =
		link->changed_at > state->counts_from ? link->changed_at : state->counts_from;
	int64_t due = since + rule->threshold;

	if (state->holds) {
		if (link->up)
			wake_at(engine, port, link->changed_at + rule->window_us);
		return !link->up || engine->now < link->changed_at + rule->window_us;
	}
	if (!link_is_failed(link))
		return false;

	if (rule->actions[0] != ACTION_WARN && engine->policy.grace_us && due < link->grace_until)
		due = link->grace_until;
	due = MAX(due, engine->caught_up_at);
	wake_at(engine, port, due);
	state->outage_us = engine->now - link->changed_at;
	return engine->now >= due;
}

/* The action failed or was refused, and the link goes on flapping. */
static bool is_worth_retrying(const struct engine *engine, const struct port_state *port,
			      const struct rule_state *state)
{
	return engine->policy.enforce && !port->held_by[0] && !port->request.id[0] &&
	       port->link.last_flap_at >= state->acted_at + RETRY_SPACING;
}

void rules_update(const struct engine *engine, struct port_state *port)
{
	for (size_t i = 0; i < engine->policy.rule_count; i++) {
		const struct rule *rule = &engine->policy.rules[i];
		struct rule_state *state = &port->rules[i];
		bool held = state->holds, was_excused = state->excused;

		if (rule->actions[0] == ACTION_NONE)
			continue;
		if (rule->trigger == TRIGGER_DOWN) {
			state->holds = outage_holds(engine, port, i);
		} else {
			/* A warning harms nothing, so the grace does not hide flaps from it. */
			state->holds =
				count_holds(engine, port, i, rule->actions[0] == ACTION_WARN);
			state->excused = !state->holds && count_holds(engine, port, i, true);
		}

		bool acts = state->holds && (!held || is_worth_retrying(engine, port, state));

		if (acts)
			state->acted_at = engine->now;
		if (engine->recalling)
			continue;
		if (acts)
			action_take(engine, port, i);
		else if (state->excused && !was_excused && !held)
			action_excuse(engine, port, i);
	}
}

void rules_start_afresh(const struct engine *engine, struct port_state *port)
{
	for (size_t i = 0; i < MAX_RULES; i++)
		port->rules[i] = (struct rule_state){ .counts_from = engine->now + 1 };
	/* So that the next flap is an episode, however soon it comes. */
	port->link.episode_over = true;
}

void rule_explain(const struct engine *engine, const struct port_state *port, size_t index,
		  char *out, size_t size)
{
	const struct rule *rule = &engine->policy.rules[index];
	int64_t oldest, count;

	if (rule->trigger == TRIGGER_DOWN) {
		snprintf(out, size, "down for %s or more",
			 duration_format(port->rules[index].outage_us).text);
		return;
	}
	count = count_for(engine, port, index, true, &oldest) ?: 1;
	snprintf(out, size,
		 rule->trigger == TRIGGER_FLAPS ? "%" PRId64 " flap%s in %s"
						: "%" PRId64 " episode%s of flapping in %s",
		 count, text_plural((double)count), duration_format(rule->window_us).text);
}
