// SPDX-License-Identifier: GPL-2.0-or-later
/* The engine's clock and its ports, and the order in which a record reaches its parts. */
#include <inttypes.h>
#include <search.h>

#include "base/hash.h"
#include "base/text.h"
#include "engine/state.h"

/* Records of different ports may be this much out of order without the clock having stepped. */
#define DISORDER (5 * SECOND)
/* Only a file whose times leap back and forth by centuries gets here; the clock then stands. */
#define CLOCK_LIMIT (INT64_C(1) << 60)

struct engine *engine_new(const struct policy *policy, engine_emit_fn emit, void *context)
{
	struct engine *engine = must_calloc(1, sizeof(*engine));

	*engine = (struct engine){ .policy = *policy,
				   .emit = emit,
				   .context = context,
				   .outages = must_calloc(1, sizeof(struct outage_history)),
				   .deadline = NEVER,
				   .stamp.wall = -1 };
	return engine;
}

static void port_free(void *pointer)
{
	struct port_state *port = pointer;

	readings_clear(&port->readings);
	incident_clear(&port->incident);
	for (size_t i = 0; i < MAX_VERIFICATIONS; i++)
		free(port->verifications[i]);
	json_decref(port->published);
	free(port);
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	tdestroy(engine->by_key, port_free);
	free(engine->ports);
	free(engine->outages);
	free(engine);
}

/* A port starts with its origin, so an origin serves as the key. */
static int compare_origins(const void *a, const void *b)
{
	const struct origin *left = a, *right = b;

	return strcmp(origin_key(left), origin_key(right)) ?: strcmp(left->host, right->host);
}

struct port_state *port_find(const struct engine *engine, const struct origin *origin)
{
	struct port_state **found = tfind(origin, &engine->by_key, compare_origins);

	return found ? *found : NULL;
}

static const struct rule_state new_rule_state = { .counts_from = LONG_AGO,
						  .cleared_at = LONG_AGO,
						  .fault_at = LONG_AGO };

static struct port_state *port_add(struct engine *engine, const struct origin *origin)
{
	if (engine->port_count == ENGINE_MAX_PORTS)
		return NULL;

	struct port_state *port = must_calloc(1, sizeof(*port));

	port->origin = *origin;
	port->link.grace_until = engine->now + engine->policy.grace_us;
	port->link.last_flap_at = port->link.up_at = port->outage.told_at = LONG_AGO;
	port->postponed_until = port->reshaped_at = port->degrade_failed_at = LONG_AGO;
	readings_clear(&port->readings);
	for (size_t i = 0; i < MAX_RULES; i++)
		port->rules[i] = new_rule_state;
	must(tsearch(port, &engine->by_key, compare_origins));
	engine->ports =
		must_resize(engine->ports, engine->port_count + 1, sizeof(struct port_state *));
	engine->ports[engine->port_count++] = port;
	return port;
}

struct record *derived_new(const struct engine *engine, const struct port_state *port,
			   enum record_type type)
{
	struct record *record = record_new(type, &port->origin, engine->stamp);

	TEXT_COPY(record->origin.boot_id, engine->boot_id);
	return record;
}

void derived_emit(const struct engine *engine, struct record *record)
{
	record_sync(record); /* TRANSITION */
	if (engine->recalling)
		record_free(record);
	else
		engine->emit(engine->context, record);
}

void derived_id(const struct engine *engine, const struct port_state *port, const char *kind,
		char id[ID_SIZE])
{
	CLEANUP(free)
	char *seed = must_format("%s %s %s %" PRId64, kind, port->origin.host,
				 origin_key(&port->origin), engine->stamp.wall);
	uint64_t hash = hash_bytes(0, seed, strlen(seed));

	/* People type the first digits, so let the last byte reach those too. */
	snprintf(id, ID_SIZE, "%016" PRIx64, (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15));
}

int64_t wall_time_of(const struct engine *engine, int64_t at)
{
	int64_t wall = engine->stamp.wall - (engine->now - at);

	return wall < 0 ? 0 : wall;
}

int64_t engine_time_of(const struct engine *engine, int64_t wall)
{
	return engine->now - (engine->stamp.wall - wall);
}

void wake_at(const struct engine *engine, struct port_state *port, int64_t at)
{
	if (at > engine->now && at < port->deadline)
		port->deadline = at;
}

/* Every step depends only on the state and the time, and asks to be woken when that matters. */
static void update_one(struct engine *engine, struct port_state *port)
{
	port->deadline = NEVER;
	link_update(engine, port);
	maintenance_update(engine, port);
	action_update(engine, port);
	verify_update(engine, port);
	recovery_update(engine, port);
	port->found = (struct assessment){};
	readings_assess(engine, port, &port->found);
	incident_update(engine, port);
	rules_update(engine, port);
	health_update(engine, port);
	outage_update(engine, port);
	if (port->deadline < engine->deadline)
		engine->deadline = port->deadline;
}

static void port_update(struct engine *engine, struct port_state *port)
{
	update_one(engine, port);
	if (port->parent)
		update_one(engine, port->parent);
}

/* What happens to a parent, such as a maintenance, bears on its children. */
static void update_children(struct engine *engine, const struct port_state *port)
{
	for (size_t i = 0; i < engine->port_count; i++)
		if (engine->ports[i]->parent == port)
			update_one(engine, engine->ports[i]);
}

static void move_clock(struct engine *engine, int64_t to)
{
	engine->stamp.wall += to - engine->now;
	if (engine->stamp.boot)
		engine->stamp.boot += to - engine->now;
	engine->now = to;
}

static void run_deadlines(struct engine *engine, int64_t until)
{
	while (engine->deadline <= until) {
		move_clock(engine, engine->deadline);
		engine->deadline = NEVER;
		for (size_t i = 0; i < engine->port_count; i++) {
			struct port_state *port = engine->ports[i];

			if (port->deadline <= engine->now)
				port_update(engine, port);
			else if (port->deadline < engine->deadline)
				engine->deadline = port->deadline;
		}
	}
}

/* Bring the clock up to a stamp, and return the stamp's time on it. That can be in the past: a
 * daemon that restarts learns of old edges late. */
static int64_t reach(struct engine *engine, const char *boot_id, struct moment_us stamp,
		     bool resumes)
{
	bool same_boot = stamp.boot && engine->stamp.boot && text_equal(boot_id, engine->boot_id);
	int64_t step =
		same_boot ? stamp.boot - engine->stamp.boot : stamp.wall - engine->stamp.wall;
	int64_t at;

	if (engine->stamp.wall < 0 || (!same_boot && step < -DISORDER) || engine->now > CLOCK_LIMIT)
		step = 0;
	at = engine->now + step;
	if (resumes)
		engine->caught_up_at = at + CATCH_UP;
	if (step >= 0) {
		run_deadlines(engine, at);
		engine->now = at;
		engine->stamp = stamp;
		if (!same_boot)
			TEXT_COPY(engine->boot_id, boot_id);
	} else if (!same_boot && stamp.boot) {
		engine->stamp = (struct moment_us){ stamp.wall - step, stamp.boot - step };
		TEXT_COPY(engine->boot_id, boot_id);
	}
	return at;
}

void engine_advance(struct engine *engine, const char *boot_id, struct moment_us now)
{
	(void)reach(engine, boot_id, now, false);
}

static int64_t reach_record(struct engine *engine, const struct record *record)
{
	record_sync(record); /* TRANSITION */
	bool resumes = (record->type == RECORD_GAP &&
			text_equal(json_get_text(record->body, "why"), "daemon stopped")) ||
		       (record->type == RECORD_PORT &&
			text_equal(json_get_text(record->body, "change"), "found"));

	return reach(engine, record->origin.boot_id, record->at, resumes);
}

void engine_reach(struct engine *engine, const struct record *record)
{
	(void)reach_record(engine, record);
}

void engine_conclude(struct engine *engine)
{
	int64_t until = LONG_AGO;

	for (size_t i = 0; i < engine->port_count; i++)
		until = MAX(until, engine->ports[i]->postponed_until);
	run_deadlines(engine, until);
}

int64_t engine_deadline(const struct engine *engine)
{
	return engine->deadline == NEVER ? NEVER
					 : engine->stamp.boot + engine->deadline - engine->now;
}

static void dispatch(const struct engine *engine, struct port_state *port,
		     const struct record *record, int64_t at)
{
	if (record->type == RECORD_HEALTH)
		health_recall(engine, port, record->body);
	else if (record->type == RECORD_INCIDENT)
		incident_recall(engine, port, record->body);
	else if (record->type == RECORD_GUARD)
		guard_on_record(port, record->body);

	link_on_record(engine, port, record, at);
	if (record->type == RECORD_PORT)
		family_on_port(engine, port, record->body);
	readings_on_record(engine, port, record);
	if (record->type == RECORD_SAMPLE && record->parts[PART_LOCAL])
		trigger_on_sample(engine, port, record->parts[PART_LOCAL]);
	evidence_on_record(engine, port, record, at);
	outage_on_record(engine, port, record, at);
	verify_on_record(engine, port, record);
	action_on_record(engine, port, record);
}

int engine_feed(struct engine *engine, const struct record *record)
{
	if (record->type == RECORD_OTHER || record->type == RECORD_MINUTE ||
	    (record_is_derived(record) && record->type != RECORD_BASELINE && !engine->recalling))
		return 0;

	int64_t at = reach_record(engine, record);
	struct port_state *port =
		port_find(engine, &record->origin) ?: port_add(engine, &record->origin);

	if (!port)
		return -E2BIG;
	port->origin = record->origin;
	dispatch(engine, port, record, at);
	port_update(engine, port);
	if (record->type == RECORD_COMMAND || record->type == RECORD_OUTCOME)
		update_children(engine, port);
	return 0;
}

void engine_recall(struct engine *engine, const struct record *record)
{
	engine->recalling = true;
	(void)engine_feed(engine, record);
	engine->recalling = false;
}

void engine_set_policy(struct engine *engine, const struct policy *policy)
{
	CLEANUP(free) struct policy *old = must_calloc(1, sizeof(*old));

	*old = engine->policy;
	engine->policy = *policy;
	for (size_t i = 0; i < engine->port_count; i++) {
		struct port_state *port = engine->ports[i];
		struct rule_state states[MAX_RULES];

		for (size_t rule = 0; rule < MAX_RULES; rule++) {
			int was = rule < policy->rule_count
					  ? rule_by_name(old, policy->rules[rule].name)
					  : -1;

			states[rule] = was < 0 ? new_rule_state : port->rules[was];
			/* A rule that says something else is judged anew, on the same history. */
			if (was >= 0 && (!rule_is_same(&old->rules[was], &policy->rules[rule]) ||
					 (states[rule].isolates && policy->enforce)))
				states[rule] = (struct rule_state){
					.counts_from = states[rule].counts_from,
					.cleared_at = states[rule].cleared_at,
					.fault_at = LONG_AGO,
				};
		}
		memcpy(port->rules, states, sizeof(states));
		port->link.grace_until += policy->grace_us - old->grace_us;
		port->health_key = 0;
	}
	for (size_t i = 0; i < engine->port_count; i++)
		port_update(engine, engine->ports[i]);
}
