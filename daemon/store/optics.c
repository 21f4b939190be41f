// SPDX-License-Identifier: GPL-2.0-or-later
/* The life of each optic, worked out from the events of the ports that it sat in. Nothing extra is
 * stored, so an import brings an optic's past along. */
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "store/internal.h"
#include "store/maintenance.h"
#include "store/query.h"

struct walk {
	struct store *store;
	const char *serial;
	json_t *optics; /* by vendor, part and serial */
	char port_id[PORT_ID_SIZE];
	json_t *optic, *stay; /* borrowed; NULL while the cage is empty */
	json_t *maintenance;
	bool up;
	int64_t accounted; /* the time up to which the stay is counted */
};

static void add_to(json_t *object, const char *key, double amount)
{
	json_put_number(object, key, fmax(json_get_number(object, key), 0) + amount);
}

static void count(const struct walk *walk, const char *key, double amount)
{
	if (!walk->optic)
		return;
	add_to(walk->optic, key, amount);
	add_to(walk->stay, key, amount);
}

static void advance(struct walk *walk, int64_t wall)
{
	if (wall <= walk->accounted)
		return;
	if (walk->up)
		count(walk, "hours_up", (double)(wall - walk->accounted) / HOUR);
	walk->accounted = wall;
	if (!walk->optic)
		return;
	json_put_time(walk->stay, "until", wall);
	if (wall > json_get_time(walk->optic, "last_seen", 0))
		json_put_time(walk->optic, "last_seen", wall);
}

static json_t *new_counts(void)
{
	return json_pack("{si si si}", "hours_up", 0, "flaps", 0, "incidents", 0);
}

static json_t *optic_of(struct walk *walk, const struct record *record)
{
	const json_t *module = json_object_get(record->body, "module");
	const char *serial = json_get_text(module, "serial");

	if (!serial || (walk->serial && strcasecmp(serial, walk->serial) != 0))
		return NULL;

	CLEANUP(free)
	char *key = must_format("%s\n%s\n%s", json_get_text(module, "vendor") ?: "",
				json_get_text(module, "part") ?: "", serial);
	json_t *optic = json_object_get(walk->optics, key);

	if (!optic) {
		optic = json_pack("{s[] s[] s[]}", "stays", "firmware_history", "verifications");
		json_put_text(optic, "vendor", json_get_text(module, "vendor"));
		json_put_text(optic, "part", json_get_text(module, "part"));
		json_put_text(optic, "serial", serial);
		json_object_update_new(optic, new_counts());
		json_put(walk->optics, key, optic);
	}
	if (record->at.wall < json_get_time(optic, "first_seen", NEVER)) {
		json_put_time(optic, "first_seen", record->at.wall);
		json_put(optic, "first_metrics",
			 json_incref(json_object_get(record->body, "metrics")));
	}
	return optic;
}

/* Ports are walked one after the other, so entries do not come in the order of time. */
static void insert_by_time(json_t *list, json_t *entry)
{
	size_t at = json_array_size(list);

	while (at && json_get_time(json_array_get(list, at - 1), "since", 0) >
			     json_get_time(entry, "since", 0))
		at--;
	json_array_insert_new(list, at, entry);
}

static void on_port(struct walk *walk, const struct record *record)
{
	const char *firmware = json_get_text(json_object_get(record->body, "module"), "firmware");
	json_t *optic = optic_of(walk, record);

	walk->up = text_equal(json_get_text(record->body, "link"), "up");
	/* A port is found before its optic is read, and a busy optic is still there. */
	if (!json_object_size(json_object_get(record->body, "module")) && walk->up)
		return;

	if (optic && optic != walk->optic) {
		walk->stay = new_counts();
		json_put_text(walk->stay, "port_id", walk->port_id);
		json_put_text(walk->stay, "host", record->origin.host);
		json_put_time(walk->stay, "since", record->at.wall);
		json_put_time(walk->stay, "until", record->at.wall);
		insert_by_time(json_object_get(optic, "stays"), walk->stay);
	}
	walk->optic = optic;
	if (!optic)
		return;
	json_put_text(walk->stay, "port", record->origin.port);
	if (record->at.wall > json_get_time(optic, "last_seen", 0))
		json_put_time(optic, "last_seen", record->at.wall);
	if (firmware)
		insert_by_time(json_object_get(optic, "firmware_history"),
			       json_pack("{ss ss}", "version", firmware, "since",
					 timestamp_format(record->at.wall).text));
}

/* It counts for the optic that it began with, and only if that is still in the cage. */
static void on_verification(struct walk *walk, const struct record *record)
{
	json_t *entry = must(json_object());

	json_put_time(entry, "since", json_get_time(record->body, "since", record->at.wall));
	json_put_time(entry, "until", record->at.wall);
	json_put_text(entry, "port", record->origin.port);
	json_put_text(entry, "result", json_get_text(record->body, "result"));
	json_put(entry, "reasons", json_incref(json_object_get(record->body, "reasons")));
	if (text_equal(json_get_text(json_object_get(record->body, "module"), "serial"),
		       json_get_text(walk->optic, "serial")))
		insert_by_time(json_object_get(walk->optic, "verifications"), entry);
	else
		json_decref(entry);
}

/* How long the port was watched before `seq`, by the telemetry that came with an import. */
static void advance_to_last_telemetry(struct walk *walk, int64_t seq)
{
	advance(walk,
		sql_integer(walk->store->db, 0,
			    "SELECT max(max_wall) FROM blocks WHERE port_id = ? AND last_seq < ?",
			    "si", walk->port_id, seq));
}

static void on_row(struct walk *walk, sqlite3_stmt *row)
{
	const char *type = sql_text(row, 1), *text = sql_text(row, 5);
	int64_t wall = CLAMP(sqlite3_column_int64(row, 0), 0, TIMESTAMP_MAX - 1);
	CLEANUP(record_free) struct record *record = NULL;
	struct error ignored;

	if (*text)
		(void)record_parse(text, strlen(text), &record, &ignored);

	/* Time that nobody watched does not count. */
	if (record && record->type == RECORD_GAP &&
	    text_equal(json_get_text(record->body, "why"), "daemon stopped")) {
		advance(walk, json_get_time(record->body, "since", wall));
		walk->accounted = wall;
	} else if (record && text_equal(json_get_text(record->body, "change"), "found")) {
		advance_to_last_telemetry(walk, sqlite3_column_int64(row, 2));
		walk->accounted = wall;
	}
	advance(walk, wall);

	if (record && record->type == RECORD_PORT)
		on_port(walk, record);
	else if (record && record->type == RECORD_VERIFICATION)
		on_verification(walk, record);
	else if (text_equal(type, "link-up") || text_equal(type, "link-down"))
		walk->up = text_equal(type, "link-up");
	if (maintenance_reason(walk->maintenance, wall))
		return;
	count(walk, "flaps", sqlite3_column_double(row, 3));
	if (sqlite3_column_int(row, 4))
		count(walk, "incidents", 1);
}

static void walk_port(struct walk *walk)
{
	STATEMENT rows =
		sql_prepare(walk->store->db,
			    "SELECT wall, type, seq, flaps, id IS NOT NULL AND rowid = (SELECT "
			    "min(rowid) FROM events AS same WHERE same.id = events.id), CASE WHEN "
			    "type IN ('port', 'gap', 'verification') THEN record END FROM events "
			    "WHERE port_id = ? AND type IN ('port', 'gap', 'link-up', 'link-down', "
			    "'reconfigure', 'incident', 'verification') ORDER BY seq",
			    "s", walk->port_id);

	while (sql_next(rows))
		on_row(walk, rows);
	advance_to_last_telemetry(walk, NEVER);
	advance(walk, store_last_heard(walk->store, walk->port_id));
}

static void drop_repeated_firmware(json_t *list)
{
	for (size_t at = json_array_size(list); at > 1; at--)
		if (text_equal(json_get_text(json_array_get(list, at - 1), "version"),
			       json_get_text(json_array_get(list, at - 2), "version")))
			json_array_remove(list, at - 1);
}

json_t *query_optics(struct store *store, const char *serial)
{
	STATEMENT ports = sql_prepare(store->db, "SELECT port_id FROM ports ORDER BY name", "");
	CLEANUP(json_decref) json_t *optics = must(json_object());
	json_t *list = must(json_array()), *optic;
	const char *key;

	while (sql_next(ports)) {
		CLEANUP(json_decref)
		json_t *maintenance = maintenance_load(store, sql_text(ports, 0));
		struct walk walk = { .store = store,
				     .serial = serial,
				     .optics = optics,
				     .maintenance = maintenance };

		TEXT_COPY(walk.port_id, sql_text(ports, 0));
		walk_port(&walk);
	}
	json_object_foreach(optics, key, optic) {
		drop_repeated_firmware(json_object_get(optic, "firmware_history"));
		json_array_append(list, optic);
	}
	return json_pack("{so}", "optics", list);
}
