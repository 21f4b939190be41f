/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The SQLite file: events, the telemetry that must outlive the rings, and the daemon's own state.
 * Readers take a NULL database as an empty one. */
#pragma once

#include "store/cursor.h"
#include "store/sql.h"

#define LEDGER_VERSION 1
/* The telemetry around an incident that is kept with it. */
#define WINDOW_BEFORE (10 * MINUTE)
#define WINDOW_AFTER (2 * MINUTE)

/* -EPROTONOSUPPORT for a later version, and -EBADMSG for a file that is no ledger. */
int ledger_open(const char *path, sqlite3 **ret, struct error *error);

/* These return 1 if they added something, and 0 if it was there already. */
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
 */
#define STANDING_EVENTS                                                                            \
	"type IN ('port', 'health', 'guard', 'baseline') OR type = 'verification' AND"             \
	" record ->> 'result' = 'pass' OR type = 'action' AND record ->> 'result' = 'done'"
#define STANDING_KINDS "type, record ->> 'admin', record ->> 'action', record ->> 'undo'"
/* An SQL condition on two ids: a split's child has its parent's, then "s" and a number. */
#define IS_CHILD_OF(child, parent) "rtrim(" child ", '0123456789') = " parent " || 's'"

/* Drop what is older than `oldest_seq`, and then more until the file holds at most `bytes`. */
int ledger_trim(sqlite3 *db, int64_t oldest_seq, int64_t bytes);
