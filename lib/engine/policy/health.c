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
	SLOW,
	MISSING,
	STATE_LOST,
	NO_MANAGER,
	UNREADABLE,
	DISABLED,
	JOBS_WARNED,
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

bool port_is_unused(const struct port_policy *port)
{
	const struct link *link = port->link;
	bool may_have_cable = link->track.seen_up || link->setup.ib_state == IB_NO_MANAGER ||
			      link->setup.ib_state == IB_UNREADABLE;

	return (link->track.absent || link_is_closed(link) || !may_have_cable) &&
	       !holder_of(port) && !is_lost(port) && !link->presence.missing &&
	       !port->link->ours.reshaping && !(port->state.degraded && link->track.absent);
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
	if (degradation->full_mbps && capacity_now(context, port) >= 0)
		TEXT_APPEND(out.text, ": %g of %gG left",
			    (double)capacity_now(context, port) / 1000,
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
		ADD(findings, MAX(capacity_health(context, port), HEALTH_WARNING), DEGRADED,
		    describe_degradation(context, port).text);
	else if (!port->link->track.absent && capacity_health(context, port) > HEALTH_OK)
		ADD(findings, capacity_health(context, port), SLOW,
		    capacity_describe(context, port).text);
}

static void assess_missing(const struct engine_context *context, const struct link *link,
			   struct findings *findings)
{
	if (context->now < link->presence.due_at || link_maintenance(link, context->now))
		ADD(findings, HEALTH_UNKNOWN, MISSING, "waiting for the NIC, which is missing");
	else
		ADD(findings, HEALTH_CRITICAL, MISSING,
		    "the NIC is missing; \"zfctl restore\" accepts that");
}

/* Returns whether no job can be promised the port, although it is too early to give up on it. */
static bool assess_ib_state(const struct engine_context *context, const struct link *link,
			    struct findings *findings)
{
	bool in_maintenance = link_maintenance(link, context->now);
	enum health level = context->now >= setup_stalled_from(context, link) && !in_maintenance
				    ? HEALTH_CRITICAL
				    : HEALTH_UNKNOWN;

	if (link_is_closed(link))
		return false;
	if (link->setup.ib_state == IB_NO_MANAGER)
		ADD(findings, level, NO_MANAGER,
		    level == HEALTH_CRITICAL
			    ? "no subnet manager has activated the port; the link has "
			      "trained, so the fault is the fabric's"
			    : "waiting for the fabric's subnet manager");
	else if (link->setup.ib_state == IB_UNREADABLE)
		ADD(findings, level, UNREADABLE,
		    "the NIC does not answer, so its link cannot be seen");
	else if (link->setup.ib_state == IB_DISABLED && track_is_failed(&link->track))
		ADD(findings, HEALTH_WARNING, DISABLED,
		    "the port is disabled: its module is out or has failed, or somebody disabled "
		    "it");
	return setup_stalled_from(context, link) != NEVER;
}

/* A warning is still fit, and this port may have been drained. */
static void assess_memory(const struct port_policy *port, struct findings *findings)
{
	if (!port->state_lost_at.known || findings->health == HEALTH_CRITICAL)
		return;
	ADD(findings, HEALTH_UNKNOWN, STATE_LOST,
	    "its history was lost, with any drain; \"zfctl verify\" or \"zfctl restore\" clears "
	    "that");
	findings->health = HEALTH_UNKNOWN;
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
	if (port_is_unused(port)) {
		assess_unused(port, findings);
		return;
	}
	assess_mode(context, port, findings);
	if (port->link->presence.missing && !is_lost(port)) {
		assess_missing(context, port->link, findings);
		return;
	}
	/* The children of a split speak for themselves. */
	if (is_lost(port))
		ADD(findings, HEALTH_CRITICAL, GONE,
		    "the port is gone; \"zfctl restore\" accepts that");
	else if (port->link->track.absent && !holder_of(port))
		return;

	bool stalled = assess_ib_state(context, port->link, findings);

	if (port->signals->findings.count || findings->reasons)
		signals_assess(context, port->signals, findings);
	rules_assess(context, port, findings);
	if (context->now < port->notice.done_at + KEPT_OFF && rules_notify(context, port))
		ADD(findings, HEALTH_CRITICAL, JOBS_WARNED,
		    "its jobs have just been warned, so new ones are kept off it");
	if (!findings->count)
		assess_link(context, port, findings);
	assess_memory(port, findings);
	if (stalled && findings->health < HEALTH_CRITICAL)
		findings->health = HEALTH_UNKNOWN;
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

		if (!state->draining || rule_trigger(&context->policy.rules[i]) == TRIGGER_DOWN)
			continue;

		json_t *drain = must(json_object());

		json_put_time(drain, "last_fault", wall_time_of(context, state->fault_at));
		json_put_flag(drain, "waiting", state->waiting);
		drains = drains ?: must(json_object());
		json_put(drains, context->policy.rules[i].name, drain);
	}
	return drains;
}

static int64_t best_speed(const struct link *link)
{
	return link->setup.best_mbps > link->speed_mbps ? link->setup.best_mbps : 0;
}

json_t *health_describe(const struct engine_context *context, const struct port_policy *port)
{
	CLEANUP(json_decref) json_t *reasons = must(json_array());
	CLEANUP(json_decref) json_t *drains = describe_drains(context, port);
	CLEANUP(json_decref) json_t *losses = losses_describe(context, port->signals);
	struct findings findings = { .reasons = reasons };
	int64_t capacity = capacity_now(context, port);

	assess(context, port, &findings);
	return codec_to_json(
		&health_schema,
		&(struct health_record){
			.state = findings.health,
			.reasons = reasons,
			.capacity_mbps = { capacity, capacity >= 0 },
			.full_mbps = { capacity_expected(context, port), capacity >= 0 },
			.best_mbps = best_speed(port->link),
			.missing = port->link->presence.missing,
			.state_lost = { wall_time_of(context, port->state_lost_at.value),
					port->state_lost_at.known },
			.unused = port_is_unused(port),
			.in_maintenance = link_maintenance(port->link, context->now),
			.drains = drains,
			.uncorrectable = losses,
		});
}

void health_update(const struct engine_context *context, struct port_policy *port)
{
	const struct tally_entry *lossy = tally_back(&port->signals->lossy_minutes, 0);
	struct health_gist gist = {
		.marks = { capacity_now(context, port), capacity_expected(context, port),
			   best_speed(port->link), !!link_maintenance(port->link, context->now),
			   port->state_lost_at.known }
	};

	assess(context, port, &gist.findings);
	for (size_t i = 0; i < context->policy.rule_count; i++)
		if (rule_trigger(&context->policy.rules[i]) != TRIGGER_DOWN)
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
	port->state_lost_at = (maybe_time){ engine_time_of(context, record->state_lost.value),
					    record->state_lost.known };
	link_recall(port->link, record);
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
