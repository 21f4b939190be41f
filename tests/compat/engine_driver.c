// SPDX-License-Identifier: GPL-2.0-or-later
/* Plays the daemon for the engine: feeds it a history, answers its requests and restarts it.
 * compare_builds.py links this with two releases, so it reads records only as JSON.
 *
 * Among the records on standard input are directives, with a time like theirs:
 *   x-describe   print the engine's view of the ports and of the policy
 *   x-stop       throw the engine away
 *   x-start      recall the ledger into a new one, with the "config"th file
 *   x-reload     give that file to the running engine */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "config/config.h"
#include "engine/engine.h"
#include "model/record.h"

#define US INT64_C(1000000)
#define RECALLED_EVENTS_US (US * 7 * 86400)
#define RECALLED_SAMPLES_US (US * 6 * 60)
#define MOST_NICS 16

/* A port of the history, and what our actions have made of it. */
struct nic {
	json_t *port; /* its latest port record, with the present state of its link */
	bool closed, slower;
	int children;
	unsigned closed_children;
};

static struct {
	struct engine *engine;
	struct config config;
	char **configs;
	int config_count;
	bool print_samples;
	const char *seed;

	json_t *ledger, *requests;
	json_t *origins; /* by port id: a record of each port that there has been */
	int64_t seq;
	struct nic nics[MOST_NICS];
	int nic_count;

	char boot_id[40], stopped_at[32];
	int64_t boot_us, wall_offset_us;
} lab;

static void __attribute__((noreturn)) give_up(const char *why)
{
	fprintf(stderr, "engine_driver: %s\n", why);
	exit(2);
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static int64_t integer_of(const json_t *object, const char *key)
{
	return (int64_t)json_number_value(json_object_get(object, key));
}

static bool has(const json_t *object, const char *key, const char *text)
{
	return !strcmp(text_of(object, key), text);
}

static void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_string(text));
}

/* A function of its arguments alone, so that one difference between builds causes no others. */
static unsigned roll(const char *about, const char *purpose, unsigned sides)
{
	const char *parts[] = { lab.seed, about, purpose };
	uint64_t hash = UINT64_C(14695981039346656037);

	for (size_t i = 0; i < 3; i++)
		for (const char *at = parts[i]; *at; at++)
			hash = (hash ^ (unsigned char)*at) * UINT64_C(1099511628211);
	return (unsigned)(hash >> 24) % sides;
}

static void print(const json_t *object)
{
	char *line = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));

	puts(line);
	free(line);
}

static struct record *parse(const json_t *object)
{
	char *line = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));
	struct record *record;
	struct error error;

	if (record_parse(line, strlen(line), &record, &error) < 0)
		give_up(error.message);
	free(line);
	return record;
}

static json_t *store(const struct record *record)
{
	json_t *object = record_to_json(record);

	lab.seq = record->at.wall > lab.seq ? record->at.wall : lab.seq + 1;
	json_object_set_new(object, "seq", json_integer(lab.seq));
	json_array_append_new(lab.ledger, object);
	if (lab.print_samples || !has(object, "type", "sample"))
		print(object);
	return object;
}

static void on_derived(void *context, struct record *record)
{
	json_t *object = store(record);

	if (has(object, "type", "action") && has(object, "result", "requested"))
		json_array_append(lab.requests, object);
	record_free(record);
}

/* Takes over the object. Without an engine, nobody sees what happens. */
static void submit(json_t *object)
{
	if (lab.engine) {
		struct record *record = parse(object);

		engine_reach(lab.engine, record);
		json_object_set(lab.origins, text_of(object, "port_id"), store(record));
		(void)engine_feed(lab.engine, record);
		record_free(record);
	}
	json_decref(object);
}

static void format_now(char text[32])
{
	int64_t wall = lab.boot_us + lab.wall_offset_us;
	time_t seconds = wall / US;
	struct tm parts;
	size_t length = strftime(text, 32, "%FT%T", gmtime_r(&seconds, &parts));

	snprintf(text + length, 32 - length, ".%06dZ", (int)(wall % US));
}

/* Submits `body`, which it takes over, as a present record of the port that `of` is about. */
static void tell(const json_t *of, const char *type, json_t *body)
{
	static const char *const keys[] = { "port", "port_id", "host", "neighbour" };
	char now[32];

	format_now(now);
	for (size_t i = 0; i < 4; i++)
		json_object_set(body, keys[i], json_object_get(of, keys[i]));
	set_text(body, "type", type);
	set_text(body, "time", now);
	set_text(body, "boot_id", lab.boot_id);
	json_object_set_new(body, "boot_us", json_integer(lab.boot_us));
	submit(body);
}

static void tell_edge(const json_t *of, const char *type)
{
	tell(of, type, json_pack("{ss sb}", "timing", "edge", "planned", true));
}

static struct nic *nic_of(const json_t *record)
{
	for (int i = 0; i < lab.nic_count; i++) {
		const char *id = text_of(lab.nics[i].port, "port_id");

		if (!strncmp(text_of(record, "port_id"), id, strlen(id)))
			return &lab.nics[i];
	}
	if (lab.nic_count == MOST_NICS || !has(record, "type", "port"))
		give_up("a history has few ports, and each begins with a port record");
	lab.nics[lab.nic_count].port = json_deep_copy(record);
	return &lab.nics[lab.nic_count++];
}

/* Here and below, a child of -1 is the port itself. */
static json_t *as_child(const json_t *record, int child)
{
	json_t *copy = json_copy((json_t *)record);

	for (int id = 0; id < 2 && child >= 0; id++)
		json_object_set_new(
			copy, id ? "port_id" : "port",
			json_sprintf("%ss%d", text_of(record, id ? "port_id" : "port"), child));
	return copy;
}

static bool is_closed(const struct nic *nic, int child)
{
	return child < 0 ? nic->closed : nic->closed_children >> child & 1;
}

static int lanes_each(const struct nic *nic)
{
	return (int)integer_of(nic->port, "lane_count") / nic->children;
}

static json_t *describe_port(const struct nic *nic, int child, const char *change)
{
	json_t *port = as_child(nic->port, child);
	int64_t speed = integer_of(port, "speed_mbps");

	set_text(port, "change", change);
	if (child >= 0) {
		json_t *lanes = json_array();

		for (int i = 1; i <= lanes_each(nic); i++)
			json_array_append_new(lanes, json_integer(child * lanes_each(nic) + i));
		json_object_update_new(port,
				       json_pack("{ss si sO so si sI}", "parent",
						 text_of(nic->port, "port_id"), "split",
						 nic->children, "media_lanes", lanes, "host_lanes",
						 lanes, "lane_count", lanes_each(nic), "speed_mbps",
						 (json_int_t)(speed / nic->children)));
		/* A child is found before its speed is known. */
		if (!strcmp(change, "found"))
			json_object_del(port, "speed_mbps");
	} else if (nic->slower) {
		json_object_set_new(port, "speed_mbps", json_integer(speed / 2));
	}
	if (is_closed(nic, child)) {
		set_text(port, "admin", "down");
		set_text(port, "link", "down");
	}
	if (!strcmp(change, "found") || !strcmp(change, "removed"))
		json_object_set_new(port, "module", json_object());
	if (!strcmp(change, "removed")) {
		json_object_del(port, "admin");
		set_text(port, "link", "absent");
	}
	return port;
}

static void tell_port(const struct nic *nic, int child, const char *change)
{
	json_t *port = describe_port(nic, child, change);

	tell(port, "port", port);
}

static int first_child(const struct nic *nic)
{
	return nic->children ? 0 : -1;
}

static void tell_ports(const struct nic *nic, const char *change)
{
	for (int child = first_child(nic); child < nic->children; child++)
		tell_port(nic, child, change);
}

static void reshape(struct nic *nic, int children, const json_t *bad_lanes)
{
	if (!nic->children)
		tell_edge(nic->port, "link-down");
	tell_ports(nic, "removed");
	nic->children = children;
	nic->closed_children = 0;
	for (size_t i = 0; children && i < json_array_size(bad_lanes); i++)
		nic->closed_children |= 1U << (json_integer_value(json_array_get(bad_lanes, i)) -
					       1) / lanes_each(nic);
	tell_ports(nic, "found");
	tell_ports(nic, "optic");
}

static void set_slower(struct nic *nic, bool slower)
{
	nic->slower = slower;
	tell_edge(nic->port, "link-down");
	tell_edge(nic->port, "link-up");
	tell_port(nic, -1, "mode");
}

static void set_closed(struct nic *nic, const json_t *request, bool closed)
{
	const char *suffix = text_of(request, "port_id") + strlen(text_of(nic->port, "port_id"));
	int child = *suffix ? suffix[1] - '0' : -1;

	if (child >= nic->children || (child < 0 && nic->children))
		return;
	if (child < 0)
		nic->closed = closed;
	else
		nic->closed_children = (nic->closed_children & ~(1U << child)) | closed << child;
	if (closed)
		tell_edge(request, "link-down");
	tell_port(nic, child, "admin");
	if (!closed && has(nic->port, "link", "up"))
		tell_edge(request, "link-up");
}

static void degrade(struct nic *nic, const json_t *request, json_t *outcome)
{
	int way = (int)roll(text_of(request, "id"), "way", 4);
	json_int_t full = integer_of(nic->port, "speed_mbps"), left = full / 2;

	if (way) {
		reshape(nic, way == 1 ? 2 : 4, json_object_get(request, "lanes"));
		left = full - full / nic->children * __builtin_popcount(nic->closed_children);
	} else {
		set_slower(nic, true);
	}
	json_object_update_new(outcome,
			       json_pack("{ss ss sI sI}", "way", way ? "split" : "slower", "mode",
					 way > 1 ? "4x200"
					 : way	 ? "2x400"
						 : "1x400",
					 "capacity_mbps", left, "full_mbps", full));
}

static void carry_out(struct nic *nic, const json_t *request, json_t *outcome)
{
	if (has(request, "action", "admin-down") || has(request, "undo", "admin-down"))
		set_closed(nic, request, has(request, "action", "admin-down"));
	else if (has(request, "action", "degrade") && !nic->children)
		degrade(nic, request, outcome);
	else if (has(request, "undo", "degrade") && nic->children)
		reshape(nic, 0, NULL);
	else if (has(request, "undo", "degrade"))
		set_slower(nic, false);
}

static void answer(const json_t *request)
{
	static const char *const results[] = { "failed", "refused", "rolled-back", "" };
	const char *id = text_of(request, "id");
	unsigned luck = roll(id, json_object_get(request, "resume") ? "resumed" : "result", 14);
	const char *result = luck < 4 ? results[luck] : "done";
	json_t *outcome = json_pack("{ss ss}", "id", id, "result", result);
	struct nic *nic = nic_of(request);

	if (luck >= 4 || (!*result && roll(id, "unreported", 2)))
		carry_out(nic, request, outcome);
	else
		set_text(outcome, "why", "the driver said no");
	if (luck == 1 && roll(id, "queue pairs", 2))
		tell(request, "guard", json_pack("{si}", "rdma_queue_pairs", 2));
	if (luck == 2 && has(request, "action", "degrade") && !nic->children) {
		reshape(nic, 2, NULL);
		reshape(nic, 0, NULL);
	}
	if (*result)
		tell(request, "outcome", outcome);
	else
		json_decref(outcome);
	if (luck > 11 && has(request, "action", "admin-down"))
		tell(request, "outcome",
		     json_pack("{ss ss ss}", "id", id, "result", "done", "note",
			       "the wire stayed up"));
}

/* Runs the deadlines and the requests that fall due. Requests are served in turn. */
static void run_until(int64_t boot_us)
{
	static const int64_t delays[] = { 2000, 300000, 2 * US, 20 * US };

	while (lab.engine) {
		json_t *request = json_array_get(lab.requests, 0);
		int64_t deadline = engine_deadline(lab.engine);
		int64_t due = request ? integer_of(request, "boot_us") +
						delays[roll(text_of(request, "id"), "delay", 4)]
				      : INT64_MAX;
		int64_t next = due < deadline ? due : deadline;

		if (next > boot_us)
			break;
		lab.boot_us = next > lab.boot_us ? next : lab.boot_us;
		if (due < deadline) {
			json_array_remove(lab.requests, 0); /* the ledger still holds it */
			answer(request);
		} else {
			engine_advance(lab.engine, lab.boot_id,
				       (struct moment_us){ .wall = lab.boot_us + lab.wall_offset_us,
							   .boot = lab.boot_us });
		}
	}
}

static void describe(void)
{
	json_t *policy = engine_describe_policy(lab.engine), *latest;
	const char *id;

	json_object_foreach(lab.origins, id, latest) {
		struct record *record = parse(latest);
		json_t *status = json_pack("{ss ss sb}", "type", "x-status", "port_id", id,
					   "suspect", engine_suspects(lab.engine, &record->origin));

		engine_describe(lab.engine, &record->origin, status);
		print(status);
		json_decref(status);
		record_free(record);
	}
	set_text(policy, "type", "x-policy");
	print(policy);
	json_decref(policy);
}

/* What daemon/store/recall.c takes from before its window. */
static bool is_standing(const json_t *record)
{
	static const char *const types[] = { "link-up", "link-down", "incident", "port",
					     "health",	"guard",     "baseline" };

	for (size_t i = 0; i < sizeof(types) / sizeof(*types); i++)
		if (has(record, "type", types[i]))
			return true;
	return (has(record, "type", "verification") && has(record, "result", "pass")) ||
	       (has(record, "type", "action") && has(record, "result", "done"));
}

static void recall(void)
{
	json_t *newest = json_object(), *chosen = json_array();

	for (size_t i = json_array_size(lab.ledger); i--;) {
		json_t *record = json_array_get(lab.ledger, i);
		int64_t seq = integer_of(record, "seq");
		char kind[300];

		snprintf(kind, sizeof(kind), "%s %s %s %s %s", text_of(record, "port_id"),
			 text_of(record, "type"), text_of(record, "admin"),
			 text_of(record, "action"), text_of(record, "undo"));
		if (has(record, "type", "sample")) {
			if (!json_object_get(newest, kind))
				json_object_set(newest, kind, json_object_get(record, "seq"));
			if (seq < integer_of(newest, kind) - RECALLED_SAMPLES_US)
				continue;
		} else if (seq <= lab.seq - RECALLED_EVENTS_US) {
			if (!is_standing(record) || json_object_get(newest, kind))
				continue;
			json_object_set_new(newest, kind, json_true());
		}
		json_array_append(chosen, record);
	}
	for (size_t i = json_array_size(chosen); i--;) {
		struct record *record = parse(json_array_get(chosen, i));

		engine_recall(lab.engine, record);
		record_free(record);
	}
	json_decref(chosen);
	json_decref(newest);
}

static void load_config(int64_t index)
{
	struct error error;

	lab.config = config_default();
	if (config_load(&lab.config, lab.configs[index % lab.config_count], &error) < 0)
		give_up(error.message);
}

static void stop(void)
{
	engine_free(lab.engine);
	lab.engine = NULL;
	format_now(lab.stopped_at);
	/* The daemon may have acted, and not lived to say so. */
	for (size_t i = 0; i < json_array_size(lab.requests); i++)
		answer(json_array_get(lab.requests, i));
	json_array_clear(lab.requests);
}

static void start(bool rebooted)
{
	lab.engine = engine_new(&lab.config.policy, on_derived, NULL);
	recall();
	describe();
	for (struct nic *nic = lab.nics; nic < lab.nics + lab.nic_count; nic++) {
		if (rebooted && nic->children)
			tell_ports(nic, "removed");
		if (rebooted)
			*nic = (struct nic){ .port = nic->port };
		if (has(nic->port, "link", "absent"))
			continue;
		for (int child = first_child(nic); child < nic->children; child++) {
			json_t *of = as_child(nic->port, child);
			json_t *gap = json_pack("{ss ss}", "since", lab.stopped_at, "why",
						"daemon stopped");

			if (!rebooted && roll(lab.stopped_at, "kernel module", 2))
				set_text(gap, "lost", "samples");
			tell(of, "gap", gap);
			json_decref(of);
		}
		tell_ports(nic, "found");
		tell_ports(nic, "optic");
	}
}

/* A history knows nothing of our actions, so its records are fitted to what they have done. */
static void route(json_t *record)
{
	struct nic *nic = nic_of(record);
	bool edge = has(record, "type", "link-down") || has(record, "type", "link-up");
	int child = nic->children ? (int)roll(text_of(record, "port"), "child", nic->children) : -1;

	if (edge)
		set_text(nic->port, "link", text_of(record, "type") + strlen("link-"));
	if (has(record, "type", "port")) {
		json_decref(nic->port);
		nic->port = json_deep_copy(record);
		nic->closed &= !has(record, "change", "admin");
		tell_ports(nic, text_of(record, "change"));
	} else if (has(record, "type", "sample") || has(record, "type", "guard")) {
		for (child = first_child(nic); child < nic->children; child++)
			submit(as_child(record, child));
	} else if (has(record, "type", "command")) {
		submit(as_child(record, roll(text_of(record, "time"), "whose", 2) ? child : -1));
	} else if (!is_closed(nic, child) || !(edge || has(record, "type", "snapshot"))) {
		submit(as_child(record, child));
	}
}

static void take(json_t *line)
{
	struct record *record = parse(line);
	bool rebooted = !has(line, "boot_id", lab.boot_id);

	run_until(record->at.boot);
	if (rebooted || record->at.boot > lab.boot_us)
		lab.boot_us = record->at.boot;
	lab.wall_offset_us = record->at.wall - record->at.boot;
	snprintf(lab.boot_id, sizeof(lab.boot_id), "%s", text_of(line, "boot_id"));
	record_free(record);

	if (has(line, "type", "x-start")) {
		load_config(integer_of(line, "config"));
		start(rebooted);
	} else if (has(line, "type", "x-reload")) {
		load_config(integer_of(line, "config"));
		engine_set_policy(lab.engine, &lab.config.policy);
	} else if (has(line, "type", "x-stop")) {
		describe();
		stop();
	} else if (has(line, "type", "x-describe")) {
		describe();
	} else {
		route(line);
	}
}

int main(int argc, char **argv)
{
	char *text = NULL;
	size_t size = 0;

	if (argc < 4)
		give_up("usage: engine_driver events|samples SEED CONFIG... <HISTORY");
	lab.print_samples = !strcmp(argv[1], "samples");
	lab.seed = argv[2];
	lab.configs = argv + 3;
	lab.config_count = argc - 3;
	lab.ledger = json_array();
	lab.requests = json_array();
	lab.origins = json_object();

	while (getline(&text, &size, stdin) > 0) {
		json_t *line = json_loads(text, 0, NULL);

		if (!line)
			give_up("a line of the history is not JSON");
		take(line);
		json_decref(line);
	}
	free(text);
	engine_free(lab.engine);
	return 0;
}
