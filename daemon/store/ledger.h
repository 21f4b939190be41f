/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The SQLite file: events, the telemetry that must outlive the rings, and the daemon's own state.
 * Readers take a NULL database as an empty one. */
#pragma once

#include "store/cursor.h"
#include "store/sql.h"

#define LEDGER_VERSION 2
/* The telemetry around an incident that is kept with it. */
#define WINDOW_BEFORE (10 * MINUTE)
#define WINDOW_AFTER (2 * MINUTE)

/* One connection. -EPROTONOSUPPORT for a later version, and -EBADMSG for a file that is no ledger.
 */
int ledger_open(const char *path, sqlite3 **ret, struct error *error);
int ledger_refuse(const char *path, int64_t later_version, struct error *error);
/* An empty ledger, in memory if `path` is NULL. A file is filled within the transaction that this
 * begins, and is of no use until ledger_finish(). */
int ledger_create(const char *path, sqlite3 **ret);
int ledger_finish(sqlite3 *db);
/* Moves the log into the file, and syncs both. */
int ledger_checkpoint(sqlite3 *db);
/* The same, as far as SQLite can be made to, whatever the file's header says. */
int ledger_checkpoint_file(const char *path);

/* The columns of the table `events`. */
struct event_row {
	int64_t seq, digest, wall;
	const char *port_id, *type, *id;
	int64_t flaps;
	const char *record;
};

/* NULL unless the text is a record with that digest. */
struct record *ledger_verify(const char *text, int64_t digest);
/* Adds the ports that only ledger_add_row() has seen. */
int ledger_find_ports(sqlite3 *db);

/* These return 1 if they added something, and 0 if it was there already. */
int ledger_add_row(sqlite3 *db, const struct event_row *row);
int ledger_add_event(sqlite3 *db, const struct record *record);
int ledger_add_block(sqlite3 *db, const char *port_id, const struct bytes *block, bool imported);
int ledger_note_port(sqlite3 *db, const struct record *record);

/* Set each key of the object; null deletes it. */
int ledger_put_state(sqlite3 *db, json_t *state);
json_t *ledger_get_state(sqlite3 *db);

/* `port_id` and `type` are NULL for all. */
struct cursor *ledger_events(sqlite3 *db, const char *port_id, const char *type, struct span span);
struct cursor *ledger_blocks(sqlite3 *db, const char *port_id, enum record_type type,
			     struct span span, bool imported_only);
/* The events in the first column of a query, which also gives their seq, time and port's id. */
struct cursor *ledger_select(sqlite3_stmt *stolen);
#define EVENT_COLUMNS "record, seq, wall, port_id"
/* An SQL condition on the events that hold until a later one of their port and kind, and the kind.
 * standing.c says the same in C. */
#define KEY_OF(type, key) "CASE type WHEN '" type "' THEN json_extract(record, '$." key "') END"
/* clang-format off */
#define STANDING_EVENTS \
	"type IN ('port', 'health', 'guard', 'baseline', 'jobs')" \
	" OR " KEY_OF("verification", "result") " = 'pass'" \
	" OR " KEY_OF("action", "result") " = 'done'" \
	" OR " KEY_OF("gap", "why_code") " = 'trimmed'"
#define STANDING_KINDS \
	"type, " KEY_OF("port", "admin") ", " KEY_OF("action", "action") ", " KEY_OF("action", "undo") \
	", " KEY_OF("gap", "lost")
/* clang-format on */
/* An SQL condition on two ids: a split's child has its parent's, then "s" and a number. */
#define IS_CHILD_OF(child, parent) "rtrim(" child ", '0123456789') = " parent " || 's'"
