// SPDX-License-Identifier: GPL-2.0-or-later
/* The light of a port, and its reasons in words. */
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "engine/state.h"

#define NOTED_LOSSES 8

enum key {
	KEY_NEVER_UP = 2,
	KEY_CLOSED,
	KEY_GONE,
	KEY_KEPT_DOWN,
	KEY_HELD,
	KEY_NOTE,
	KEY_DEGRADED,
	KEY_RESHAPING,
	KEY_TRIAL,
	KEY_FINE,
	KEY_DOWN,
	KEY_MAINTENANCE,
};

void assessment_add(struct assessment *assessment, struct finding finding, const char *text)
{
	assessment->health = MAX(assessment->health, finding.level);
	if (finding.of_link)
		assessment->link_health = MAX(assessment->link_health, finding.level);
	assessment->key = (assessment->key * 1031 + finding.key) * 5 + finding.level + 1;

	/* The worst comes first, for whoever shows only one. */
	if (assessment->reasons && *text)
		json_array_insert_new(assessment->reasons,
				      finding.level == HEALTH_CRITICAL
					      ? assessment->critical_reasons++
					      : json_array_size(assessment->reasons),
				      json_from_format("%s", text));
}

static void add(struct assessment *assessment, enum health level, enum key key, const char *text)
{
	assessment_add(assessment, (struct finding){ level, key, false }, text);
}

/* The kernel's word that the port is down can overtake the outcome of our request. */
static const char *holder_of(const struct port_state *port)
{
	return port->link.closed && port->request.id[0] && port->request.action == ACTION_ADMIN_DOWN
		       ? port->request.rule
		       : port->held_by;
}

static bool is_changing(const struct port_state *port)
{
	return port->request.id[0] && request_reshapes(&port->request);
}

/* A drained port that vanishes, other than into its children, has not got better. */
static bool is_lost(const struct port_state *port)
{
	for (size_t i = 0;
	     port->link.absent && !port->parent_id[0] && !port->has_split && i < MAX_RULES; i++)
		if (port->rules[i].draining)
			return !is_changing(port) && !port->degraded.rule[0];
	return false;
}

/* A port that nobody uses is no fault. */
static bool is_unused(const struct port_state *port)
{
	const struct link *link = &port->link;

	return (link->absent || link->closed || !link->seen_up) && !holder_of(port)[0] &&
	       !is_lost(port) && !is_changing(port) && !(port->degraded.rule[0] && link->absent);
}

static void assess_unused(const struct port_state *port, struct assessment *assessment)
{
	const struct link *link = &port->link;

	if (link->absent)
		add(assessment, HEALTH_UNKNOWN, KEY_GONE, "the port is gone");
	else if (link->closed && port->parent && port->own_lanes[0] & port->parent->degraded.lanes)
		add(assessment, HEALTH_UNKNOWN, KEY_KEPT_DOWN,
		    "kept down, since it has a bad lane");
	else if (link->closed)
		add(assessment, HEALTH_UNKNOWN, KEY_CLOSED, "administratively down");
	else
		add(assessment, HEALTH_UNKNOWN, KEY_NEVER_UP, "never seen up");
}

static void assess_degraded(const struct engine *engine, const struct port_state *port,
			    struct assessment *assessment)
{
	const struct degraded *degraded = &port->degraded;
	char text[256] = "degraded";

	if (degraded->mode[0])
		TEXT_APPEND(text, " to %s", degraded->mode);
	if (degraded->lanes)
		TEXT_APPEND(text, " without %s", text_lanes(degraded->lanes).text);
	if (degraded->full_mbps && family_capacity(engine, port) >= 0)
		TEXT_APPEND(text, ": %g of %gG left", (double)family_capacity(engine, port) / 1000,
			    (double)degraded->full_mbps / 1000);
	if (!text_equal(degraded->rule, "operator"))
		TEXT_APPEND(text, " (rule %s)", degraded->rule);
	add(assessment, HEALTH_WARNING, KEY_DEGRADED, text);
}

static void assess_holds(const struct engine *engine, const struct port_state *port,
			 struct assessment *assessment)
{
	char text[160];

	if (holder_of(port)[0]) {
		snprintf(text, sizeof(text),
			 "taken down by rule %s; \"zfctl restore\" brings it back",
			 holder_of(port));
		add(assessment, HEALTH_CRITICAL, KEY_HELD, text);
	}
	if (port->hold_note[0])
		add(assessment, HEALTH_CRITICAL, KEY_NOTE, port->hold_note);
	if (port->trial.running && !holder_of(port)[0])
		add(assessment, HEALTH_CRITICAL, KEY_TRIAL, "on trial; it has not passed yet");
	if (is_changing(port))
		add(assessment, HEALTH_WARNING, KEY_RESHAPING,
		    port->request.undo ? "being restored" : "being degraded");
	else if (port->degraded.rule[0])
		assess_degraded(engine, port, assessment);
}

static void assess_link(const struct engine *engine, const struct port_state *port,
			struct assessment *assessment)
{
	const struct maintenance *maintenance = maintenance_at(port, engine->now);
	const struct link *link = &port->link;
	char text[256];

	/* A bounce for a new MTU is over before anybody could act on it. */
	if (link->up || link->unsettled ||
	    (port->health == HEALTH_OK && engine->now < link->changed_at + SECOND)) {
		add(assessment, HEALTH_OK, KEY_FINE, "");
	} else if (maintenance && link->planned) {
		snprintf(text, sizeof(text), "down for maintenance: %s", maintenance->reason);
		add(assessment, HEALTH_UNKNOWN, KEY_MAINTENANCE, text);
	} else {
		add(assessment, link->planned ? HEALTH_UNKNOWN : HEALTH_WARNING, KEY_DOWN,
		    link->planned ? "waiting for the link" : "the link is down");
	}
}

static struct assessment assess(const struct engine *engine, const struct port_state *port,
				json_t *reasons)
{
	struct assessment assessment = { .reasons = reasons };

	if (is_unused(port)) {
		assess_unused(port, &assessment);
		return assessment;
	}
	assess_holds(engine, port, &assessment);
	/* The children of a split speak for themselves. */
	if (is_lost(port))
		add(&assessment, HEALTH_CRITICAL, KEY_GONE,
		    "the port is gone; \"zfctl restore\" accepts that");
	else if (port->link.absent && !holder_of(port)[0])
		return assessment;

	if (reasons)
		readings_assess(engine, port, &assessment);
	else if (port->found.key)
		assessment_add(&assessment,
			       (struct finding){ port->found.health, port->found.key, true }, "");
	rules_assess(engine, port, &assessment);
	if (!assessment.key)
		assess_link(engine, port, &assessment);
	return assessment;
}

/* Samples are not recalled after a restart, so a drain that rests on them is noted here. The hour
 * is rounded up, so that this is written at most once in it. */
static int64_t drain_mark(const struct rule_state *state)
{
	return state->draining ? (state->fault_at - state->acted_at + HOUR - 1) / HOUR + 1 : 0;
}

static json_t *describe_drains(const struct engine *engine, const struct port_state *port)
{
	json_t *drains = NULL;

	for (size_t i = 0; i < engine->policy.rule_count; i++) {
		const struct rule_state *state = &port->rules[i];

		if (!state->draining || engine->policy.rules[i].trigger == TRIGGER_DOWN)
			continue;

		json_t *drain = must(json_object());

		json_put_time(drain, "last_fault", wall_time_of(engine, state->fault_at));
		json_put_flag(drain, "waiting", state->waiting);
		drains = drains ?: must(json_object());
		json_put(drains, engine->policy.rules[i].name, drain);
	}
	return drains;
}

/* And so are the latest minutes with uncorrectable blocks, for an hour. */
static json_t *describe_losses(const struct engine *engine, const struct port_state *port)
{
	const struct tally_entry *minute;
	json_t *times = NULL;

	for (size_t age = 0;
	     age < NOTED_LOSSES && (minute = tally_back(&port->link.lossy_minutes, age)) &&
	     engine->now - minute->at < HOUR && port->readings.lost_at != LONG_AGO;
	     age++) {
		times = times ?: must(json_array());
		json_array_insert_new(
			times, 0,
			json_string(timestamp_format(wall_time_of(engine, minute->at)).text));
	}
	return times ? json_pack("{so so}", "blocks", json_from_number(port->readings.lost_blocks),
				 "minutes", times)
		     : NULL;
}

static void recall_losses(const struct engine *engine, struct port_state *port,
			  const json_t *losses)
{
	const json_t *times = json_object_get(losses, "minutes");
	int64_t wall;

	for (size_t i = 0; i < MIN(json_array_size(times), NOTED_LOSSES); i++) {
		if (timestamp_parse(json_string_value(json_array_get(times, i)) ?: "", &wall) < 0)
			continue;

		int64_t at = MIN(engine_time_of(engine, wall), engine->now);

		tally_add_minute(&port->link.lossy_minutes, at,
				 engine->policy.grace_us && at < port->link.grace_until);
		port->readings.lost_at = MAX(port->readings.lost_at, at);
		port->readings.lost_blocks = fmax(json_get_number(losses, "blocks"), 1);
	}
}

json_t *health_describe(const struct engine *engine, const struct port_state *port)
{
	json_t *body = must(json_object()), *reasons = must(json_array());
	int64_t capacity = family_capacity(engine, port);

	json_put_text(body, "state", health_name(assess(engine, port, reasons).health));
	json_put(body, "reasons", reasons);
	if (capacity >= 0) {
		json_put_integer(body, "capacity_mbps", capacity);
		json_put_integer(body, "full_mbps",
				 port->degraded.full_mbps ?: port->link.speed_mbps);
	}
	json_put_flag(body, "unused", is_unused(port));
	json_put_flag(body, "in_maintenance", maintenance_at(port, engine->now));
	json_put(body, "drains", describe_drains(engine, port));
	json_put(body, "uncorrectable", describe_losses(engine, port));
	return body;
}

void health_update(const struct engine *engine, struct port_state *port)
{
	if (!port->link.up)
		wake_at(engine, port, port->link.changed_at + SECOND);
	if (engine->recalling)
		return;

	struct assessment quick = assess(engine, port, NULL);

	quick.key = quick.key * 31 + 2 * family_capacity(engine, port) +
		    !maintenance_at(port, engine->now);
	for (size_t i = 0; i < engine->policy.rule_count; i++)
		if (engine->policy.rules[i].trigger != TRIGGER_DOWN)
			quick.key = quick.key * 31 + drain_mark(&port->rules[i]);
	if (quick.health < HEALTH_CRITICAL && port->link.lossy_minutes.length)
		quick.key += tally_back(&port->link.lossy_minutes, 0)->at;
	if (quick.key == port->health_key)
		return;

	CLEANUP(json_decref) json_t *body = health_describe(engine, port);

	port->health = quick.health;
	port->health_key = quick.key;
	if (json_equal(body, port->published))
		return;

	struct record *record = derived_new(engine, port, RECORD_HEALTH);

	json_object_update_new(record->body, json_deep_copy(body));
	json_decref(port->published);
	port->published = TAKE(body);
	derived_emit(engine, record);
}

void health_recall(const struct engine *engine, struct port_state *port, const json_t *body)
{
	json_decref(port->published);
	port->published = json_deep_copy(body);
	/* The daemon adds this to every event. */
	json_object_del(port->published, "neighbour");
	recall_losses(engine, port, json_object_get(body, "uncorrectable"));
	port->health = HEALTH_UNKNOWN;
	for (enum health health = 0; health <= HEALTH_CRITICAL; health++)
		if (text_equal(health_name(health), json_get_text(body, "state")))
			port->health = health;

	for (size_t i = 0; i < engine->policy.rule_count; i++) {
		const json_t *drain = json_object_get(json_object_get(body, "drains"),
						      engine->policy.rules[i].name);
		struct rule_state *state = &port->rules[i];

		if (!drain)
			continue;
		state->holds = state->draining = true;
		state->waiting = json_get_flag(drain, "waiting");
		state->acted_at = engine->now;
		state->fault_at = MAX(state->fault_at,
				      engine_time_of(engine, json_get_time(drain, "last_fault",
									   engine->stamp.wall)));
	}
}
