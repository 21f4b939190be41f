// SPDX-License-Identifier: GPL-2.0-or-later
/* The engine's clock and its ports. */
#include "engine/engine.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/stages.h"

/* Records of different ports may be this much out of order without the clock having stepped. */
#define DISORDER (5 * SECOND)
/* A host that seems to have been off for so long has come back with a wrong clock. */
#define IMPLAUSIBLE_ABSENCE (730 * DAY)
/* Only a file whose times leap back and forth by centuries gets here; the clock then stands. */
#define CLOCK_LIMIT (INT64_C(1) << 60)

struct engine {
	struct engine_context context;
	const struct engine_pipeline *pipeline;
	struct map hosts; /* by name */
	size_t port_count;
	uint64_t ports_added;
	agenda agenda;
};

struct engine *engine_new(const struct policy *policy, engine_emit_fn emit, void *context)
{
	struct engine *engine = must_calloc(1, sizeof(*engine));

	engine->context = (struct engine_context){
		.policy = *policy, .emit = emit, .listener = context, .stamp.wall = -1
	};
	engine->pipeline = &live_pipeline;
	return engine;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	map_clear(&engine->hosts, host_free);
	free(engine->agenda.items);
	json_decref(engine->context.priors);
	free(engine);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared here */
#define PORTS_EACH(entry, engine)                                                                  \
	MAP_EACH(host_, (engine)->hosts)                                                           \
		MAP_EACH(entry, ((struct host *)host_->value)->ports)
/* NOLINTEND(bugprone-macro-parentheses) */

static struct port_stages *port_find(const struct engine *engine, const struct origin *origin)
{
	const struct host *host = map_get(&engine->hosts, origin->host);

	return host ? map_get(&host->ports, origin_key(origin)) : NULL;
}

static struct port_stages *port_add(struct engine *engine, const struct origin *origin)
{
	if (engine->port_count == ENGINE_MAX_PORTS)
		return NULL;

	struct host *host = map_obtain_zeroed(&engine->hosts, origin->host, sizeof(*host));
	struct port_stages *port = stages_new(&engine->context, host, origin);

	port->due.rank = engine->ports_added++;
	engine->port_count++;
	return port;
}

static void update_one(struct engine *engine, struct port_stages *port)
{
	engine->context.deadline = &port->next_due;
	port->next_due = NEVER;
	engine->pipeline->update(&engine->context, port);
	agenda_set(&engine->agenda, &port->due, port->next_due);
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
	MAP_EACH(entry, port->host->ports)
		if (((struct port_stages *)entry->value)->link.parent == &port->link)
			update_one(engine, entry->value);
}

/* A port's description bears on what is expected of its peers. */
static void survey_peers(struct engine *engine, struct port_stages *port)
{
	size_t count = 0;

	peers_survey(&port->signals);
	MAP_EACH(entry, port->host->ports)
		if (entry->value == port || ++count == MAX_PEERS)
			break;
	if (count == MAX_PEERS)
		return;
	MAP_EACH(entry, port->host->ports) {
		struct port_stages *peer = entry->value;
		int64_t before = peer->signals.peers.usual_mbps;

		if (peer == port)
			continue;
		peers_survey(&peer->signals);
		if (peer->signals.peers.usual_mbps != before)
			update_one(engine, peer);
	}
}

/* Each port of a host has just one capture, so the earlier ones could not be held against it. */
static void review_captures(struct engine *engine, const struct port_stages *port)
{
	size_t count = 0;

	MAP_EACH(entry, port->host->ports) {
		struct port_stages *peer = entry->value;

		if (++count > MAX_PEERS)
			break;
		if (peer != port && port->signals.part_kind &&
		    peer->signals.part_kind == port->signals.part_kind &&
		    audit_review_peers(&engine->context, &peer->signals))
			update_one(engine, peer);
	}
}

/* A daemon says which ports it misses. In a file from one that did not, a port is missing if the
 * next boot has nothing of it. */
static void follow_boot(struct engine *engine, struct port_stages *port,
			const struct record *record)
{
	struct host *host = port->host;

	port->silent_until = 0;
	port->is_recalled = engine->pipeline == &recall_pipeline;
	if (record->type != RECORD_PORT || record->port.change != CHANGE_FOUND ||
	    !record->origin.boot_id[0] || text_equal(host->boot_id, record->origin.boot_id))
		return;
	TEXT_COPY(host->boot_id, record->origin.boot_id);
	MAP_EACH(entry, host->ports) {
		struct port_stages *other = entry->value;

		if (other == port || other->is_recalled || !other->link.origin.boot_id[0] ||
		    text_equal(other->link.origin.boot_id, host->boot_id))
			continue;
		other->silent_until =
			engine->context.now + MAX(engine->context.policy.grace_us, DISORDER);
		update_one(engine, other);
	}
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
	for (struct appointment *due; (due = agenda_first(&engine->agenda)) && due->at <= until;) {
		move_clock(&engine->context, due->at);
		update_with_parent(engine,
				   (void *)((char *)due - offsetof(struct port_stages, due)));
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
	    (!same_boot && resumes && step > IMPLAUSIBLE_ABSENCE) || context->now > CLOCK_LIMIT)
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

	PORTS_EACH(entry, engine)
		until = MAX(until, ((struct port_stages *)entry->value)->policy.postponed_until);
	run_deadlines(engine, until);
}

int64_t engine_deadline(const struct engine *engine)
{
	const struct appointment *due = agenda_first(&engine->agenda);

	return due ? engine->context.stamp.boot + due->at - engine->context.now : NEVER;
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
	follow_boot(engine, port, record);
	engine->context.deadline = &port->next_due;
	engine->pipeline->take(&engine->context, port, record, at);
	if (record->type == RECORD_PORT || record->type == RECORD_GUARD)
		survey_peers(engine, port);
	update_with_parent(engine, port);
	if (record_is_capture(record))
		review_captures(engine, port);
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
	PORTS_EACH(entry, engine) {
		struct port_stages *port = entry->value;

		rules_adopt(&engine->context, &port->policy, old);
		port->link.grace_until += policy->grace_us - old->grace_us;
		/* The same findings may now have other words. */
		port->policy.gist = (struct health_gist){};
	}
	PORTS_EACH(entry, engine)
		update_with_parent(engine, entry->value);
}

void engine_set_priors(struct engine *engine, json_t *priors)
{
	json_incref(priors);
	json_decref(engine->context.priors);
	engine->context.priors = priors;
}

void engine_rename_host(struct engine *engine, const char *old_name, const char *new_name)
{
	struct host *host =
		map_get(&engine->hosts, new_name) ? NULL : map_remove(&engine->hosts, old_name);

	if (!host)
		return;
	map_obtain(&engine->hosts, new_name)->value = host;
	MAP_EACH(entry, host->ports)
		TEXT_COPY(((struct port_stages *)entry->value)->link.origin.host, new_name);
}

static bool forget(struct engine *engine, const struct origin *origin, bool may_return)
{
	struct port_stages *port = port_find(engine, origin);

	if (!port)
		return true;
	if ((!port->link.track.absent && (port->link.track.seen_up || port->link.track.admin)) ||
	    port_is_worth_keeping(&engine->context, &port->policy, may_return))
		return false;
	agenda_set(&engine->agenda, &port->due, NEVER);
	stages_remove(port);
	engine->port_count--;
	return true;
}

bool engine_forget(struct engine *engine, const struct origin *origin)
{
	return forget(engine, origin, true);
}

bool engine_discard(struct engine *engine, const struct origin *origin)
{
	return forget(engine, origin, false);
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

json_t *engine_describe_expectations(const struct engine *engine, const char *host_name)
{
	const struct host *host = map_get(&engine->hosts, host_name);

	return expectations_describe(&engine->context, host ? &host->policies : &(policy_list){});
}

json_t *engine_describe_policy(const struct engine *engine)
{
	const struct host *host = engine->hosts.first ? engine->hosts.first->value : NULL;

	return describe_policy(&engine->context, host ? &host->policies : &(policy_list){});
}
