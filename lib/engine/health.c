// SPDX-License-Identifier: GPL-2.0-or-later
/* The light of a port, and its reasons in words. */
#include "engine/state.h"
#include "model/text.h"

static const char *const health_names[] = { "unknown", "ok", "warning", "critical" };

struct assessment {
	enum health health;
	uint64_t causes;
	json_t *reasons; /* NULL to find out only whether anything changed */
	enum health optic_health;
	char optic[256]; /* the worst reason that comes from the optic */
};

const char *health_name(enum health health)
{
	return health_names[health];
}

/* Returns whether the caller should put the cause into words. */
static bool add_cause(struct assessment *assessment, enum health level, uint64_t cause)
{
	if (level > assessment->health)
		assessment->health = level;
	assessment->causes = (assessment->causes * 31 + cause) * 5 + level + 1;
	return assessment->reasons;
}

static void add_reason(struct assessment *assessment, enum health level, const char *text)
{
	/* The worst comes first, for whoever shows only one. */
	json_array_insert_new(assessment->reasons,
			      level == HEALTH_CRITICAL ? 0 : json_array_size(assessment->reasons),
			      json_from_format("%s", text));
}

static void assess_rules(const struct engine *engine, const struct port_state *port,
			 struct assessment *assessment)
{
	for (size_t i = 0; i < engine->policy.rule_count; i++) {
		const struct rule *rule = &engine->policy.rules[i];
		enum health level = HEALTH_WARNING;
		char text[256];

		for (const enum action *action = rule->actions; *action; action++)
			if (*action == ACTION_DRAIN)
				level = HEALTH_CRITICAL;
		if (!port->rules[i].holds || !add_cause(assessment, level, 100 + i))
			continue;
		rule_explain(engine, port, i, text, sizeof(text));
		TEXT_APPEND(text, " (rule %s)", rule->name);
		add_reason(assessment, level, text);
	}
}

static void add_optic_reason(struct assessment *assessment, enum health level, const char *text)
{
	add_reason(assessment, level, text);
	if (level > assessment->optic_health) {
		assessment->optic_health = level;
		TEXT_COPY(assessment->optic, text);
	}
}

static void assess_optic(const struct port_state *port, struct assessment *assessment)
{
	char text[256];

	if (port->module_fault[0] && add_cause(assessment, HEALTH_CRITICAL, 1)) {
		snprintf(text, sizeof(text), "the module reports a fault: %s", port->module_fault);
		add_optic_reason(assessment, HEALTH_CRITICAL, text);
	}
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const struct excess *excess = port->excesses[metric];

		if (!excess || excess->level <= HEALTH_OK ||
		    !add_cause(assessment, excess->level, 200 + metric))
			continue;
		snprintf(text, sizeof(text), "%s is %s", metric_table[metric].label,
			 metric_format_with_unit(metric, excess->value).text);
		if (metric_is_array(metric) && metric_table[metric].scope != SCOPE_DATA_PATH)
			TEXT_APPEND(text, " on %s", text_lanes(excess->lanes).text);
		TEXT_APPEND(text, ", %s the module's %s level of %s",
			    excess->limit % 2 ? "below" : "above",
			    excess->level == HEALTH_CRITICAL ? "alarm" : "warning",
			    metric_format_with_unit(metric, excess->limits[excess->limit]).text);
		add_optic_reason(assessment, excess->level, text);
	}
}

static void assess(const struct engine *engine, const struct port_state *port,
		   struct assessment *assessment)
{
	const struct link *link = &port->link;
	const char *unused = link->absent     ? "the port is gone"
			     : link->closed   ? "administratively down"
			     : !link->seen_up ? "never seen up"
					      : NULL;
	/* The kernel's word that the port is down can overtake the outcome of our request. */
	bool closing =
		link->closed && port->request.id[0] && port->request.action == ACTION_ADMIN_DOWN;
	const char *held_by = closing ? port->request.rule : port->held_by;
	char text[128];

	/* A port that nobody uses is no fault. */
	if (unused && !held_by[0]) {
		if (add_cause(assessment, HEALTH_UNKNOWN, 2 + link->absent + 2 * link->closed))
			add_reason(assessment, HEALTH_UNKNOWN, unused);
		return;
	}

	assess_rules(engine, port, assessment);
	assess_optic(port, assessment);
	if (held_by[0] && add_cause(assessment, HEALTH_CRITICAL, 6)) {
		snprintf(text, sizeof(text),
			 "taken down by rule %s; \"zfctl restore\" brings it back", held_by);
		add_reason(assessment, HEALTH_CRITICAL, text);
	}
	if (assessment->causes)
		return;

	/* A bounce for a new MTU is over before anybody could act on it. */
	if (link->up || link->unsettled ||
	    (port->health == HEALTH_OK && engine->now < link->changed_at + SECOND))
		(void)add_cause(assessment, HEALTH_OK, 7);
	else if (add_cause(assessment, link->planned ? HEALTH_UNKNOWN : HEALTH_WARNING, 8))
		add_reason(assessment, assessment->health,
			   link->planned ? "waiting for the link" : "the link is down");
}

void health_update(const struct engine *engine, struct port_state *port)
{
	struct assessment quick = {}, full = {};

	if (!port->link.up)
		wake_at(engine, port, port->link.changed_at + SECOND);
	if (engine->recalling)
		return;
	assess(engine, port, &quick);
	if (quick.causes == port->causes)
		return;

	full.reasons = must(json_array());
	assess(engine, port, &full);

	bool news = full.health != port->health || !json_equal(full.reasons, port->reasons);

	json_decref(port->reasons);
	port->reasons = full.reasons;
	port->health = full.health;
	port->causes = full.causes;
	if (news) {
		struct record *record = derived_new(engine, port, RECORD_HEALTH);

		json_put_text(record->body, "state", health_name(full.health));
		json_put(record->body, "reasons", json_deep_copy(full.reasons));
		derived_emit(engine, record);
	}
	/* Downs open their own incidents. */
	if (full.optic_health > port->optic_health)
		incident_add_trigger(engine, port, full.optic);
	port->optic_health = full.optic_health;
}

void health_recall(struct port_state *port, const struct record *record)
{
	json_decref(port->reasons);
	port->reasons = json_deep_copy(json_object_get(record->body, "reasons"));
	port->health = HEALTH_UNKNOWN;
	for (size_t health = 0; health < ARRAY_SIZE(health_names); health++)
		if (text_equal(health_names[health], json_get_text(record->body, "state")))
			port->health = health;
	/* So that a reading that is still bad does not open a second incident. */
	port->optic_health = port->health >= HEALTH_WARNING ? port->health : HEALTH_UNKNOWN;
}
