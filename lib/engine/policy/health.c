// SPDX-License-Identifier: GPL-2.0-or-later
/* A port's health, from the findings of its signals, its rules and its mode. */
#include "base/text.h"
#include "engine/policy/policy.h"

/* The subjects of FINDING_STATE. */
enum port_condition {
	NEVER_UP,
	CLOSED,
	GONE,
	KEPT_DOWN,
	HELD,
	WIRE_STAYED_UP,
	DEGRADED,
	RESHAPING,
	ON_TRIAL,
	FINE,
	DOWN,
	IN_MAINTENANCE,
};

#define ADD(findings, level, condition, text)                                                      \
	FINDINGS_ADD(findings, text, FINDING_STATE, level, condition)

/* The kernel's word that the port is down can overtake the outcome of our request. */
static const struct request *holder_of(const struct port_policy *port)
{
	if (link_is_closed(port->link) && port->state.mode == MODE_CLOSING)
		return &port->request;
	return is_held(port) ? &port->hold : NULL;
}

/* A bounce is over before anybody could plan around it. */
static int64_t own_capacity(const struct engine_context *context, const struct link *link)
{
	bool bouncing = link->track.bounced && !link_is_closed(link) &&
			context->now < link->track.changed_at + SECOND;

	return link->track.up || bouncing ? link->speed_mbps : 0;
}

/* In Mb/s, of a split port with its children; -1 if unknown. */
static int64_t capacity_of(const struct engine_context *context, const struct port_policy *port)
{
	int64_t capacity = 0;
	bool known = false;

	if (!port->state.degraded || !port->link->track.absent)
		return port->link->speed_mbps ? own_capacity(context, port->link) : -1;
	ARRAY_EACH(each, *port->all) {
		const struct link *child = (*each)->link;

		if (child->parent != port->link)
			continue;
		capacity += own_capacity(context, child);
		known = true;
		if (child->track.up && !child->speed_mbps)
			return port->degradation.capacity_mbps;
	}
	return known ? capacity : port->degradation.capacity_mbps;
}

/* A drained port that vanishes, other than into its children, has not got better. */
static bool is_lost(const struct port_policy *port)
{
	for (size_t i = 0; port->link->track.absent && !port->link->parent_id[0] &&
			   !port->link->has_split && i < MAX_RULES;
	     i++)
		if (port->rules[i].draining)
			return !port->link->ours.reshaping && !port->state.degraded;
	return false;
}

/* A port that nobody uses is no fault. */
static bool is_unused(const struct port_policy *port)
{
	const struct link *link = port->link;

	return (link->track.absent || link_is_closed(link) || !link->track.seen_up) &&
	       !holder_of(port) && !is_lost(port) && !port->link->ours.reshaping &&
	       !(port->state.degraded && link->track.absent);
}

static void assess_unused(const struct port_policy *port, struct findings *findings)
{
	const struct link *link = port->link;

	if (link->track.absent)
		ADD(findings, HEALTH_UNKNOWN, GONE, "the port is gone");
	else if (link_is_closed(link) && port->parent &&
		 link->media_lanes & port->parent->degradation.lanes)
		ADD(findings, HEALTH_UNKNOWN, KEPT_DOWN, "kept down, since it has a bad lane");
	else if (link_is_closed(link))
		ADD(findings, HEALTH_UNKNOWN, CLOSED, "administratively down");
	else
		ADD(findings, HEALTH_UNKNOWN, NEVER_UP, "never seen up");
}

static struct finding_text describe_degradation(const struct engine_context *context,
						const struct port_policy *port)
{
	const struct degradation *degradation = &port->degradation;
	struct finding_text out = { "degraded" };

	if (degradation->mode[0])
		TEXT_APPEND(out.text, " to %s", degradation->mode);
	if (degradation->lanes)
		TEXT_APPEND(out.text, " without %s", text_lanes(degradation->lanes).text);
	if (degradation->full_mbps && capacity_of(context, port) >= 0)
		TEXT_APPEND(out.text, ": %g of %gG left", (double)capacity_of(context, port) / 1000,
			    (double)degradation->full_mbps / 1000);
	if (degradation->rule[0])
		TEXT_APPEND(out.text, " (rule %s)", degradation->rule);
	return out;
}

static void assess_mode(const struct engine_context *context, const struct port_policy *port,
			struct findings *findings)
{
	const struct request *holder = holder_of(port);

	if (holder)
		ADD(findings, HEALTH_CRITICAL, HELD,
		    finding_text("taken down by rule %s; \"zfctl restore\" brings it back",
				 holder->rule)
			    .text);
	if (port->hold_note[0])
		ADD(findings, HEALTH_CRITICAL, WIRE_STAYED_UP, port->hold_note);
	if (is_on_trial(port) && !holder)
		ADD(findings, HEALTH_CRITICAL, ON_TRIAL, "on trial; it has not passed yet");
	if (port->link->ours.reshaping)
		ADD(findings, HEALTH_WARNING, RESHAPING,
		    port->state.mode == MODE_RESTORING ? "being restored" : "being degraded");
	else if (port->state.degraded)
		ADD(findings, HEALTH_WARNING, DEGRADED, describe_degradation(context, port).text);
}

static void assess_link(const struct engine_context *context, const struct port_policy *port,
			struct findings *findings)
{
	const struct maintenance *maintenance = link_maintenance(port->link, context->now);
	const struct track *track = &port->link->track;

	/* A bounce for a new MTU is over before anybody could act on it. */
	if (track->up || track->unsettled ||
	    (port->health == HEALTH_OK && context->now < track->changed_at + SECOND))
		ADD(findings, HEALTH_OK, FINE, "");
	else if (maintenance && track->planned)
		ADD(findings, HEALTH_UNKNOWN, IN_MAINTENANCE,
		    finding_text("down for maintenance: %s", maintenance->reason).text);
	else if (track->planned)
		ADD(findings, HEALTH_UNKNOWN, DOWN, "waiting for the link");
	else
		ADD(findings, HEALTH_WARNING, DOWN, "the link is down");
}

static void assess(const struct engine_context *context, const struct port_policy *port,
		   struct findings *findings)
{
	if (is_unused(port)) {
		assess_unused(port, findings);
		return;
	}
	assess_mode(context, port, findings);
	/* The children of a split speak for themselves. */
	if (is_lost(port))
		ADD(findings, HEALTH_CRITICAL, GONE,
		    "the port is gone; \"zfctl restore\" accepts that");
	else if (port->link->track.absent && !holder_of(port))
		return;

	if (port->signals->findings.count || findings->reasons)
		signals_assess(context, port->signals, findings);
	rules_assess(context, port, findings);
	if (!findings->count)
		assess_link(context, port, findings);
}

/* Samples are not recalled after a restart, so a drain that rests on them is noted here. The hour
 * is rounded up, so that this is written at most once in it. */
static int64_t drain_mark(const struct rule_state *state)
{
	return state->draining ? (state->fault_at - state->acted_at + HOUR - 1) / HOUR + 1 : 0;
}

static json_t *describe_drains(const struct engine_context *context, const struct port_policy *port)
{
	json_t *drains = NULL;

	for (size_t i = 0; i < context->policy.rule_count; i++) {
		const struct rule_state *state = &port->rules[i];

		if (!state->draining || context->policy.rules[i].trigger == TRIGGER_DOWN)
			continue;

		json_t *drain = must(json_object());

		json_put_time(drain, "last_fault", wall_time_of(context, state->fault_at));
		json_put_flag(drain, "waiting", state->waiting);
		drains = drains ?: must(json_object());
		json_put(drains, context->policy.rules[i].name, drain);
	}
	return drains;
}

json_t *health_describe(const struct engine_context *context, const struct port_policy *port)
{
	CLEANUP(json_decref) json_t *reasons = must(json_array());
	CLEANUP(json_decref) json_t *drains = describe_drains(context, port);
	CLEANUP(json_decref) json_t *losses = losses_describe(context, port->signals);
	struct findings findings = { .reasons = reasons };
	int64_t capacity = capacity_of(context, port);

	assess(context, port, &findings);
	return codec_to_json(
		&health_schema,
		&(struct health_record){
			.state = findings.health,
			.reasons = reasons,
			.capacity_mbps = { capacity, capacity >= 0 },
			.full_mbps = { port->degradation.full_mbps ?: port->link->speed_mbps,
				       capacity >= 0 },
			.unused = is_unused(port),
			.in_maintenance = link_maintenance(port->link, context->now),
			.drains = drains,
			.uncorrectable = losses,
		});
}

void health_update(const struct engine_context *context, struct port_policy *port)
{
	const struct tally_entry *lossy = tally_back(&port->signals->lossy_minutes, 0);
	struct health_gist gist = { .marks = { capacity_of(context, port),
					       !!link_maintenance(port->link, context->now) } };

	assess(context, port, &gist.findings);
	for (size_t i = 0; i < context->policy.rule_count; i++)
		if (context->policy.rules[i].trigger != TRIGGER_DOWN)
			gist.marks.drain_hours[i] = drain_mark(&port->rules[i]);
	if (gist.findings.health < HEALTH_CRITICAL && lossy)
		gist.marks.lossy_minute = lossy->at;
	if (findings_equal(&gist.findings, &port->gist.findings) &&
	    !memcmp(&gist.marks, &port->gist.marks, sizeof(gist.marks)))
		return;

	CLEANUP(json_decref) json_t *keys = health_describe(context, port);

	port->health = gist.findings.health;
	port->gist = gist;
	if (json_equal(keys, port->last_published))
		return;

	struct health_record *record = codec_from_json(&health_schema, keys);

	PUBLISH(context, &port->link->origin, RECORD_HEALTH, .health = *record);
	codec_free(&health_schema, record);
	json_decref(port->last_published);
	port->last_published = TAKE(keys);
}

void health_recall(const struct engine_context *context, struct port_policy *port,
		   const struct health_record *record)
{
	CLEANUP(json_decref) json_t *keys = codec_to_json(&health_schema, record);

	json_decref(port->last_published);
	port->last_published = json_deep_copy(keys);
	port->health = record->state;
	losses_recall(context, port->signals, record->uncorrectable);

	for (size_t i = 0; i < context->policy.rule_count; i++) {
		const json_t *drain =
			json_object_get(record->drains, context->policy.rules[i].name);
		struct rule_state *state = &port->rules[i];

		if (!drain)
			continue;
		state->holds = state->draining = true;
		state->waiting = json_get_flag(drain, "waiting");
		state->acted_at = context->now;
		state->fault_at = MAX(state->fault_at,
				      engine_time_of(context, json_get_time(drain, "last_fault",
									    context->stamp.wall)));
	}
}
