// SPDX-License-Identifier: GPL-2.0-or-later
/* The engine's clock and its ports. */
#include "engine/engine.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/stages.h"

/* Records of different ports may be this much out of order without the clock having stepped. */
#define DISORDER (5 * SECOND)
/* Only a file whose times leap back and forth by centuries gets here; the clock then stands. */
#define CLOCK_LIMIT (INT64_C(1) << 60)

struct engine {
	struct engine_context context;
	const struct engine_pipeline *pipeline;
	struct map ports; /* by host and port, in the order of their first records */
	struct diagnoses diagnoses;
	policy_list policies;
	int64_t deadline;
};

struct engine *engine_new(const struct policy *policy, engine_emit_fn emit, void *context)
{
	struct engine *engine = must_calloc(1, sizeof(*engine));

	engine->context = (struct engine_context){
		.policy = *policy, .emit = emit, .listener = context, .stamp.wall = -1
	};
	engine->pipeline = &live_pipeline;
	engine->deadline = NEVER;
	return engine;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	map_clear(&engine->ports, stages_free);
	free(engine->diagnoses.ports.items);
	free(engine->policies.items);
	free(engine);
}

struct port_key {
	char text[sizeof(struct origin)];
};

/* Neither of the two has a line break, since both are printable. */
static struct port_key key_of(const struct origin *origin)
{
	struct port_key key;

	stpcpy(stpcpy(stpcpy(key.text, origin->host), "\n"), origin_key(origin));
	return key;
}

static struct port_stages *port_find(const struct engine *engine, const struct origin *origin)
{
	return map_get(&engine->ports, key_of(origin).text);
}

static struct port_stages *port_add(struct engine *engine, const struct origin *origin)
{
	if (engine->ports.count == ENGINE_MAX_PORTS)
		return NULL;

	struct port_stages *port =
		stages_new(&engine->context, &engine->diagnoses, &engine->policies);

	port->link.origin = *origin;
	return map_obtain(&engine->ports, key_of(origin).text)->value = port;
}

static struct port_stages *parent_named(const struct engine *engine, const struct record *record)
{
	if (record->type != RECORD_PORT || !record->port.parent)
		return NULL;

	struct origin parent = record->origin;

	TEXT_COPY(parent.port_id, record->port.parent);
	return port_find(engine, &parent);
}

static void update_one(struct engine *engine, struct port_stages *port)
{
	port->deadline = NEVER;
	engine->context.deadline = &port->deadline;
	engine->pipeline->update(&engine->context, port);
	engine->deadline = MIN(engine->deadline, port->deadline);
}

static void update_with_parent(struct engine *engine, struct port_stages *port)
{
	update_one(engine, port);
	if (port->link.parent)
		update_one(engine, (struct port_stages *)port->link.parent);
}

/* What happens to a parent, such as a maintenance, bears on its children. */
static void update_children(struct engine *engine, const struct port_stages *port)
{
	MAP_EACH(entry, engine->ports)
		if (((struct port_stages *)entry->value)->link.parent == &port->link)
			update_one(engine, entry->value);
}

static void move_clock(struct engine_context *context, int64_t to)
{
	context->stamp.wall += to - context->now;
	if (context->stamp.boot)
		context->stamp.boot += to - context->now;
	context->now = to;
}

static void run_deadlines(struct engine *engine, int64_t until)
{
	while (engine->deadline <= until) {
		move_clock(&engine->context, engine->deadline);
		engine->deadline = NEVER;
		MAP_EACH(entry, engine->ports) {
			struct port_stages *port = entry->value;

			if (port->deadline <= engine->context.now)
				update_with_parent(engine, port);
			else
				engine->deadline = MIN(engine->deadline, port->deadline);
		}
	}
}

/* Bring the clock up to a stamp, and return the stamp's time on it. That can be in the past: a
 * daemon that restarts learns of old edges late. */
static int64_t reach(struct engine *engine, const char *boot_id, struct moment_us stamp,
		     bool resumes)
{
	struct engine_context *context = &engine->context;
	bool same_boot = stamp.boot && context->stamp.boot && text_equal(boot_id, context->boot_id);
	int64_t step =
		same_boot ? stamp.boot - context->stamp.boot : stamp.wall - context->stamp.wall;

	if (context->stamp.wall < 0 || (!same_boot && step < -DISORDER) ||
	    context->now > CLOCK_LIMIT)
		step = 0;

	int64_t at = context->now + step;

	if (resumes)
		context->caught_up_at = at + CATCH_UP;
	if (step >= 0) {
		run_deadlines(engine, at);
		context->now = at;
		context->stamp = stamp;
	} else if (!same_boot && stamp.boot) {
		context->stamp = (struct moment_us){ stamp.wall - step, stamp.boot - step };
	}
	if (!same_boot && (step >= 0 || stamp.boot))
		TEXT_COPY(context->boot_id, boot_id);
	return at;
}

void engine_advance(struct engine *engine, const char *boot_id, struct moment_us now)
{
	(void)reach(engine, boot_id, now, false);
}

static int64_t reach_record(struct engine *engine, const struct record *record)
{
	bool resumes =
		(record->type == RECORD_GAP && gap_cause_of(&record->gap) == GAP_DAEMON_STOPPED) ||
		(record->type == RECORD_PORT && record->port.change == CHANGE_FOUND);

	return reach(engine, record->origin.boot_id, record->at, resumes);
}

void engine_reach(struct engine *engine, const struct record *record)
{
	(void)reach_record(engine, record);
}

void engine_conclude(struct engine *engine)
{
	int64_t until = LONG_AGO;

	ARRAY_EACH(port, engine->policies)
		until = MAX(until, (*port)->postponed_until);
	run_deadlines(engine, until);
}

int64_t engine_deadline(const struct engine *engine)
{
	return engine->deadline == NEVER
		       ? NEVER
		       : engine->context.stamp.boot + engine->deadline - engine->context.now;
}

static int take(struct engine *engine, const struct record *record)
{
	if (record->type == RECORD_OTHER || record->type == RECORD_MINUTE)
		return 0;

	int64_t at = reach_record(engine, record);
	struct port_stages *port =
		port_find(engine, &record->origin) ?: port_add(engine, &record->origin);

	if (!port)
		return -E2BIG;
	engine->context.deadline = &port->deadline;
	engine->pipeline->take(&engine->context, port, parent_named(engine, record), record, at);
	update_with_parent(engine, port);
	if (record->type == RECORD_COMMAND || record->type == RECORD_OUTCOME)
		update_children(engine, port);
	return 0;
}

int engine_feed(struct engine *engine, const struct record *record)
{
	return record_is_derived(record) && record->type != RECORD_BASELINE ? 0
									    : take(engine, record);
}

void engine_recall(struct engine *engine, const struct record *record)
{
	engine_emit_fn emit = TAKE(engine->context.emit);

	engine->pipeline = &recall_pipeline;
	(void)take(engine, record);
	engine->pipeline = &live_pipeline;
	engine->context.emit = emit;
}

void engine_set_policy(struct engine *engine, const struct policy *policy)
{
	CLEANUP(free) struct policy *old = must_calloc(1, sizeof(*old));

	*old = engine->context.policy;
	engine->context.policy = *policy;
	ARRAY_EACH(port, engine->policies) {
		rules_adopt(&engine->context, *port, old);
		(*port)->link->grace_until += policy->grace_us - old->grace_us;
		/* The same findings may now have other words. */
		(*port)->gist = (struct health_gist){};
	}
	MAP_EACH(entry, engine->ports)
		update_with_parent(engine, entry->value);
}

void engine_describe(const struct engine *engine, const struct origin *origin, json_t *status)
{
	const struct port_stages *port = port_find(engine, origin);
	CLEANUP(json_decref) json_t *no_reasons = must(json_array());

	if (port)
		describe_port(&engine->context, &port->policy, status);
	else
		codec_encode(&health_schema, &(struct health_record){ .reasons = no_reasons },
			     status);
}

enum action engine_hold(const struct engine *engine, const struct origin *origin)
{
	const struct port_stages *port = port_find(engine, origin);

	return port ? hold_of(&port->policy) : ACTION_NONE;
}

bool engine_suspects(const struct engine *engine, const struct origin *origin)
{
	const struct port_stages *port = port_find(engine, origin);

	return port && !link_is_closed(&port->link) &&
	       (port->policy.health >= HEALTH_WARNING || verify_is_running(&port->policy, false));
}

json_t *engine_describe_policy(const struct engine *engine)
{
	return describe_policy(&engine->context, &engine->policies);
}
