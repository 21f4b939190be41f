// SPDX-License-Identifier: GPL-2.0-or-later
/* The engine's state, for whoever asks. */
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

static const char *held_as(const struct port_state *port)
{
	return hold_of(port) ? action_names[hold_of(port)] : NULL;
}

static json_t *verdict_in_brief(const json_t *incident)
{
	static const char *const keys[] = { "id",	  "side",    "candidates",
					    "cause",	  "lanes",   "lane_kind",
					    "confidence", "summary", "advice" };
	json_t *verdict = must(json_object());

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_put(verdict, keys[i], json_deep_copy(json_object_get(incident, keys[i])));
	return verdict;
}

void engine_describe(const struct engine *engine, const struct origin *origin, json_t *status)
{
	const struct port_state *port = port_find(engine, origin);

	if (!port) {
		json_put_text(status, "state", health_name(HEALTH_UNKNOWN));
		json_put(status, "reasons", json_array());
		return;
	}

	const struct maintenance *maintenance = maintenance_at(port, engine->now);

	json_object_update_new(status, health_describe(engine, port));
	json_put_integer(status, "flaps_24h", link_flaps_today(&port->link, engine->now));
	json_put_integer(status, "flaps_total", port->link.flaps_total);
	if (port->link.last_flap_at != LONG_AGO)
		json_put_time(status, "last_flap", port->link.last_flap_wall);
	json_put_flag(status, "held", held_as(port));
	json_put_text(status, "held_as", held_as(port));
	if (maintenance) {
		json_t *about = must(json_object());

		json_put_time(about, "until", wall_time_of(engine, maintenance->until));
		json_put_text(about, "reason", maintenance->reason);
		json_put(status, "maintenance", about);
	}
	if (port->outage.lasts)
		json_put(status, "outage", outage_describe(engine, port));
	if (port->health >= HEALTH_WARNING && port->incident.told && !port->incident.sealed &&
	    (incident_is_current(engine, port) || port->incident.flaps))
		json_put(status, "verdict", verdict_in_brief(port->incident.told));
}

enum action engine_hold(const struct engine *engine, const struct origin *origin)
{
	const struct port_state *port = port_find(engine, origin);

	return port ? hold_of(port) : ACTION_NONE;
}

bool engine_suspects(const struct engine *engine, const struct origin *origin)
{
	const struct port_state *port = port_find(engine, origin);
	bool verifying = false;

	for (size_t i = 0; port && i < MAX_VERIFICATIONS; i++)
		verifying |= port->verifications[i] != NULL;
	return port && !port->link.closed && (port->health >= HEALTH_WARNING || verifying);
}

static json_t *describe_rule(const struct rule *rule)
{
	json_t *object = must(json_object()), *actions = must(json_array());

	for (const enum action *action = rule->actions; *action; action++)
		json_add_text(actions, "%s", action_names[*action]);
	json_put_text(object, "name", rule->name);
	json_put_text(object, "when", rule->when);
	json_put_number(object,
			rule->trigger == TRIGGER_PENALTY ? "half_life_s"
			: rule->trigger > TRIGGER_DOWN	 ? "for_s"
							 : "within_s",
			(double)rule->window_us / SECOND);
	json_put(object, "actions", actions);
	json_put_text(object, "ports", rule->ports);
	json_put_text(object, "part", rule->part);
	json_put_text(object, "command", rule->command);
	return object;
}

static json_t *describe_nearness(const struct engine *engine, const struct port_state *port)
{
	struct request request = { .action = ACTION_ADMIN_DOWN, .rule = "any" };
	json_t *object = must(json_object()), *rules = must(json_array());

	for (size_t i = 0; i < engine->policy.rule_count; i++) {
		const struct rule *rule = &engine->policy.rules[i];

		if (!rule_applies(rule, port))
			continue;

		double progress =
			trigger_measure(engine, port, i, rule->actions[0] == ACTION_WARN).progress;
		json_t *entry =
			json_pack("{ss sb}", "name", rule->name, "holds", port->rules[i].holds);

		json_put_number(entry, "progress", round(CLAMP(progress, 0, 1) * 100) / 100);
		json_put_text(entry, "detail", trigger_describe(engine, port, i).text);
		json_array_append_new(rules, entry);
	}
	json_put_text(object, "port", port->origin.port);
	json_put_text(object, "port_id", port->origin.port_id);
	json_put_text(object, "held_as", held_as(port));
	json_put_text(object, "guard", guard_obstacle(engine, port, &request).text);
	json_put_text(object, "cannot_degrade", port->facts.cannot_degrade);
	json_put(object, "rules", rules);
	return object;
}

json_t *engine_describe_policy(const struct engine *engine)
{
	json_t *object = must(json_object()), *rules = must(json_array()),
	       *ports = must(json_array());

	for (size_t i = 0; i < engine->policy.rule_count; i++)
		if (engine->policy.rules[i].actions[0] != ACTION_NONE)
			json_array_append_new(rules, describe_rule(&engine->policy.rules[i]));
	for (size_t i = 0; i < engine->port_count; i++)
		if (!engine->ports[i]->link.absent || held_as(engine->ports[i]))
			json_array_append_new(ports, describe_nearness(engine, engine->ports[i]));
	json_put_text(object, "mode", engine->policy.enforce ? "enforce" : "observe");
	json_put_integer(object, "max_isolated", engine->policy.max_isolated);
	json_put_integer(object, "isolated", guard_isolated(engine, NULL));
	json_put(object, "rules", rules);
	json_put(object, "ports", ports);
	return object;
}
