// SPDX-License-Identifier: GPL-2.0-or-later
/* The engine's state, for whoever asks. */
#include "base/text.h"
#include "engine/policy/policy.h"
#include "engine/signals/captured.h"

static const char *held_as(const struct port_policy *port)
{
	return code_name(&action_codes, hold_of(port));
}

/* A storm is published only once a minute, so the count is the present one. */
static json_t *verdict_in_brief(const struct engine_context *context,
				const struct incident *incident)
{
	const struct incident_record *record = incident->last_published;

	return codec_to_json(&incident_schema,
			     &(struct incident_record){
				     .id = record->id,
				     .side = record->side,
				     .candidates = record->candidates,
				     .cause = record->cause,
				     .lanes = record->lanes,
				     .lane_kind = record->lane_kind,
				     .confidence = record->confidence,
				     .summary = record->summary,
				     .advice = record->advice,
				     .odds = record->odds,
				     .symptom = record->symptom,
				     .steps = record->steps,
				     .flaps = KNOWN(incident->flaps),
				     .until = KNOWN(wall_time_of(context, incident->last_at)) });
}

/* What is wrong with it whatever its past; NULL if nothing is. */
static json_t *describe_audit(const struct engine_context *context, const struct port_policy *port)
{
	CLEANUP(json_decref) json_t *reasons = must(json_array());
	const struct signals *signals = port->signals;

	if (port->link->presence.missing)
		json_add_text(reasons, "the NIC is missing");
	if (!port_is_unused(port) && !port->link->track.absent) {
		if (!port->state.degraded && capacity_health(context, port) > HEALTH_OK)
			json_add_text(reasons, "%s", capacity_describe(context, port).text);
		for (int check = 0; check < CHECK_COUNT; check++)
			if (signals->audits[check].holds)
				json_add_text(reasons, "%s",
					      outlier_describe(signals, check,
							       &signals->audits[check].latest)
						      .text);
		setup_assess(signals, &(struct findings){ .reasons = reasons });
	}
	return json_array_size(reasons) ? TAKE(reasons) : NULL;
}

void describe_port(const struct engine_context *context, const struct port_policy *port,
		   json_t *status)
{
	const struct incident *incident = &port->diagnosis->incident;
	const struct maintenance *maintenance = link_maintenance(port->link, context->now);

	json_object_update_new(status, health_describe(context, port));
	json_put(status, "audit", describe_audit(context, port));
	json_put(status, "notes", captured_notes(port->signals));
	json_put_integer(status, "flaps_24h", link_flaps_today(port->link, context->now));
	json_put_integer(status, "flaps_total", port->link->flaps_total);
	if (port->link->last_flap_at != LONG_AGO)
		json_put_time(status, "last_flap", port->link->last_flap_wall);
	json_put_flag(status, "default_route", port->link->setup.default_route);
	json_put(status, "jobs", json_deep_copy(port->diagnosis->jobs));
	json_put_flag(status, "held", held_as(port));
	json_put_text(status, "held_as", held_as(port));
	if (maintenance) {
		json_t *about = must(json_object());

		json_put_time(about, "until", wall_time_of(context, maintenance->until));
		json_put_text(about, "reason", maintenance->reason);
		json_put(status, "maintenance", about);
	}
	if (port->diagnosis->outage.lasts) {
		struct outage_record estimate = outage_estimate(context, port->diagnosis);

		json_put(status, "outage", codec_to_json(&outage_schema, &estimate));
	}
	if ((port->health >= HEALTH_WARNING || port->link->setup.ib_state == IB_NO_MANAGER) &&
	    incident->last_published && !incident->evidence_closed &&
	    (incident_is_current(port->diagnosis) || incident->flaps))
		json_put(status, "verdict", verdict_in_brief(context, incident));
}

static json_t *describe_rule(const struct rule *rule)
{
	json_t *object = must(json_object()), *actions = must(json_array());

	for (const enum action *action = rule->actions; *action; action++)
		json_add_text(actions, "%s", code_name(&action_codes, *action));
	json_put_text(object, "name", rule->name);
	json_put_text(object, "when", rule->when);
	if (rule_trigger(rule) <= TRIGGER_DOWN)
		json_put_number(object,
				rule_trigger(rule) == TRIGGER_PENALTY ? "half_life_s" : "within_s",
				(double)rule->window_us / SECOND);
	if (rule_has(rule, TRIGGER_HEALTH, TRIGGER_METRIC))
		json_put_number(object, "for_s", (double)rule->for_us / SECOND);
	json_put_flag(object, "also_runs", rule->also_runs);
	json_put_flag(object, "also_notifies", rule->notifies && !rule_only_notifies(rule));
	json_put(object, "actions", actions);
	json_put_text(object, "ports", rule->ports);
	json_put_text(object, "part", rule->part);
	json_put_text(object, "command", rule->command);
	return object;
}

static json_t *describe_nearness(const struct engine_context *context,
				 const struct port_policy *port)
{
	struct request request = { .action = ACTION_ADMIN_DOWN, .rule = "any" };
	CLEANUP(json_decref) json_t *health = health_describe(context, port);
	json_t *object = must(json_object()), *rules = must(json_array());

	for (size_t i = 0; i < context->policy.rule_count; i++) {
		const struct rule *rule = &context->policy.rules[i];

		if (!rule_applies(rule, port))
			continue;

		double progress =
			trigger_measure(context, port, i, rule->actions[0] == ACTION_WARN).progress;
		json_t *entry =
			json_pack("{ss sb}", "name", rule->name, "holds", port->rules[i].holds);

		json_put_number(entry, "progress", round(CLAMP(progress, 0, 1) * 100) / 100);
		json_put_text(entry, "detail", trigger_describe(context, port, i).text);
		json_array_append_new(rules, entry);
	}
	json_put_text(object, "port", port->link->origin.port);
	json_put_text(object, "port_id", port->link->origin.port_id);
	json_put(object, "state", json_incref(json_object_get(health, "state")));
	json_put(object, "reasons", json_incref(json_object_get(health, "reasons")));
	json_put_text(object, "held_as", held_as(port));
	json_put_text(object, "guard", guard_obstacle(context, port, &request).text);
	json_put_text(object, "cannot_degrade", port->facts.cannot_degrade);
	json_put(object, "rules", rules);
	return object;
}

json_t *describe_policy(const struct engine_context *context, const policy_list *all)
{
	json_t *object = must(json_object()), *rules = must(json_array()),
	       *ports = must(json_array());

	for (size_t i = 0; i < context->policy.rule_count; i++)
		if (context->policy.rules[i].actions[0] != ACTION_NONE)
			json_array_append_new(rules, describe_rule(&context->policy.rules[i]));
	ARRAY_EACH(port, *all)
		if (!(*port)->link->track.absent || !port_is_unused(*port))
			json_array_append_new(ports, describe_nearness(context, *port));
	json_put_text(object, "mode", context->policy.enforce ? "enforce" : "observe");
	json_put_integer(object, "max_isolated", context->policy.max_isolated);
	json_put_integer(object, "isolated", guard_isolated(all, NULL));
	json_put(object, "rules", rules);
	json_put(object, "ports", ports);
	return object;
}
