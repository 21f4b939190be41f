// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeping the ledger within its age and its size. */
#include "base/map.h"
#include "base/text.h"
#include "store/ledger.h"

static int64_t bytes_in_use(sqlite3 *db)
{
	return sql_integer(db, 0,
			   "SELECT (page_count - freelist_count) * page_size FROM "
			   "pragma_page_count, pragma_freelist_count, pragma_page_size",
			   "");
}

/* A port's events up to a seq, less what a restart needs because it still holds: the latest of each
 * kind, and a down that lasts beyond. With ?3, all its descriptions stay. */
#define DROPPED                                                                                    \
	" FROM events WHERE port_id = ?1 AND seq <= ?2 AND NOT (?3 AND type = 'port')"             \
	" AND seq NOT IN (SELECT max(seq) FROM events WHERE port_id = ?1 AND (" STANDING_EVENTS    \
	")"                                                                                        \
	" GROUP BY " STANDING_KINDS ") AND (type != 'link-down' OR seq < (SELECT max(seq)"         \
	" FROM events WHERE port_id = ?1 AND seq <= ?2 AND type IN ('link-down', 'link-up')))"

/* A gap takes their place, or that time would pass for a quiet one. Returns how many rows fewer
 * there are. */
static int drop_events(sqlite3 *db, const char *port_id, int64_t cut, bool expired)
{
	CLEANUP(cursor_free)
	struct cursor *rows = ledger_select(
		sql_prepare(db, "SELECT " EVENT_COLUMNS DROPPED " ORDER BY wall DESC LIMIT 1",
			    "sii", port_id, cut, (int64_t)expired));
	CLEANUP(record_free) struct record *last = cursor_take(rows);

	cursor_free(TAKE(rows));
	/* It would only be replaced by its like, every hour. */
	if (!last || (expired && last->type == RECORD_GAP))
		return 0;

	int64_t since =
		sql_integer(db, 0, "SELECT min(wall) FROM events WHERE port_id = ?", "s", port_id);
	CLEANUP(record_free)
	struct record *gap =
		RECORD_NEW(RECORD_GAP, &last->origin, { .wall = last->at.wall }, .seq = cut + 1,
			   .gap = { .since = KNOWN(CLAMP(since, 0, last->at.wall)),
				    .why = expired ? "it is older than the retention"
						   : "the ledger reached ledger_size",
				    .why_code = GAP_TRIMMED,
				    .lost = LOST_EVENTS });

	gap->origin.boot_id[0] = '\0';

	/* The gap comes first, so that no crash leaves the hole unmarked. */
	int added = ledger_add_event(db, gap);
	int dropped =
		added < 0 ? added
			  : sql_run(db, "DELETE" DROPPED, "sii", port_id, cut, (int64_t)expired);

	return dropped < 0 ? dropped : MAX(dropped - added, 0);
}

/* Imported telemetry that no incident needs goes first. After that the largest port pays, so that
 * one storm does not wipe out the history of the others. */
static int drop_some(sqlite3 *db)
{
	int dropped = sql_run(db,
			      "DELETE FROM blocks WHERE rowid IN (SELECT rowid FROM blocks WHERE "
			      "imported AND NOT EXISTS (SELECT 1 FROM windows"
			      " WHERE windows.port_id = blocks.port_id AND since_seq <= last_seq "
			      "AND until_seq >= first_seq) ORDER BY minutes, first_seq LIMIT 64)",
			      "");

	if (dropped)
		return dropped;

	STATEMENT largest =
		sql_prepare(db,
			    "SELECT port_id FROM (SELECT port_id, length(record) AS size FROM "
			    "events UNION ALL SELECT port_id, length(data) FROM blocks)"
			    " GROUP BY port_id ORDER BY sum(size) DESC LIMIT 1",
			    "");
	char port_id[PORT_ID_SIZE];

	TEXT_COPY(port_id, sql_next(largest) ? sql_text(largest, 0) : "");
	sqlite3_reset(largest);

	int64_t cut = sql_integer(
		db, 0,
		"WITH kept AS (SELECT seq FROM events WHERE port_id = ?1 UNION ALL SELECT last_seq "
		"FROM blocks WHERE port_id = ?1)"
		" SELECT seq FROM kept ORDER BY seq LIMIT 1 OFFSET (SELECT count(*) / 5 FROM kept)",
		"s", port_id);
	int events = drop_events(db, port_id, cut, false);
	int blocks = sql_run(db, "DELETE FROM blocks WHERE port_id = ? AND last_seq <= ?", "si",
			     port_id, cut);

	return events < 0 ? events : blocks < 0 ? blocks : events + blocks;
}

/* Port records stay: they are few, and they tell which optic was where. */
static int expire(sqlite3 *db, int64_t oldest_seq)
{
	struct map port_ids = {};
	STATEMENT ports = sql_prepare(
		db, "SELECT DISTINCT port_id FROM events WHERE seq < ? AND type != 'port'", "i",
		oldest_seq);
	int r = sql_run(db, "DELETE FROM blocks WHERE last_seq < ?", "i",
			oldest_seq - WINDOW_BEFORE);

	while (sql_next(ports))
		(void)map_obtain(&port_ids, sql_text(ports, 0));
	MAP_EACH(port, port_ids)
		r = r < 0 ? r : drop_events(db, port->key, oldest_seq - 1, true);
	map_clear(&port_ids, NULL);
	return r < 0 ? r : sql_run(db, "DELETE FROM windows WHERE until_seq < ?", "i", oldest_seq);
}

int ledger_trim(sqlite3 *db, int64_t oldest_seq, int64_t bytes)
{
	int r = oldest_seq > 0 ? expire(db, oldest_seq) : 0;

	for (int dropped = 1; r >= 0 && dropped > 0 && bytes_in_use(db) > bytes;)
		r = dropped = drop_some(db);
	return MIN(r, 0);
}
