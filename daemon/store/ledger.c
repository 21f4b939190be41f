// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/ledger.h"

#include "base/text.h"
#include "store/seal.h"

/* "ZFLG", so that some other program's database is not taken for ours. */
#define APPLICATION_ID 0x5a464c47

/* The first commit writes the page that says that pages are sealed. */
static const char schema[] =
	"PRAGMA page_size = 4096; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN;"
	"CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;"
	"CREATE TABLE ports (port_id TEXT PRIMARY KEY, name TEXT NOT NULL, seq INTEGER NOT NULL)"
	" WITHOUT ROWID;"
	"CREATE TABLE events (seq INTEGER NOT NULL, digest INTEGER NOT NULL, wall INTEGER NOT NULL,"
	" port_id TEXT NOT NULL, type TEXT NOT NULL, id TEXT, flaps INTEGER NOT NULL,"
	" record TEXT NOT NULL, UNIQUE (seq, digest));"
	"CREATE INDEX events_by_port ON events (port_id, seq, wall, type);"
	"CREATE INDEX events_by_id ON events (id) WHERE id IS NOT NULL;"
	"CREATE TABLE blocks (port_id TEXT NOT NULL, minutes INTEGER NOT NULL,"
	" first_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL, min_wall INTEGER NOT NULL,"
	" max_wall INTEGER NOT NULL, imported INTEGER NOT NULL, data BLOB NOT NULL,"
	" UNIQUE (port_id, minutes, first_seq));"
	"CREATE INDEX blocks_by_end ON blocks (port_id, minutes, last_seq);"
	"CREATE TABLE windows (id TEXT PRIMARY KEY, port_id TEXT NOT NULL,"
	" since_seq INTEGER NOT NULL, until_seq INTEGER NOT NULL, copied_seq INTEGER NOT NULL)"
	" WITHOUT ROWID;"
	"CREATE INDEX windows_open ON windows (port_id) WHERE copied_seq < until_seq;"
	"CREATE INDEX events_by_type ON events (port_id, type, seq, wall);"
	"PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT;";

/* A commit is in the kernel's hands when it returns, and on the disk at the next checkpoint. What
 * is deleted is zeroed, so that no salvage brings it back. */
static const char settings[] = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
			       "PRAGMA cache_size = -512; PRAGMA journal_size_limit = 1048576;"
			       "PRAGMA temp_store = MEMORY; PRAGMA cache_spill = OFF;";

static bool connect_to(const char *path, int flags, sqlite3 **db)
{
	if (sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | flags, seal_vfs()) != SQLITE_OK)
		return false;
	sqlite3_db_config(*db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	/* Closing must change nothing, since the file may be damaged or of a later release. */
	sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	return true;
}

int ledger_refuse(const char *path, int64_t later_version, struct error *error)
{
	return error_set(error, -EPROTONOSUPPORT,
			 "%s is in format %lld, from a newer release; this one reads formats up to "
			 "%d, and leaves the file as it is",
			 path, (long long)later_version, LEDGER_VERSION);
}

int ledger_open(const char *path, sqlite3 **ret, struct error *error)
{
	CLEANUP(sql_close) sqlite3 *db = NULL;
	int64_t version = -1;

	if (connect_to(path, 0, &db)) {
		if (seal_is_read_only(db))
			sqlite3_exec(db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
		version = sql_integer(db, -1, "PRAGMA user_version", "");
	}
	if (version < 0)
		return error_set(error, sqlite3_errcode(db) ? sql_errno(db) : -EBADMSG, "%s: %s",
				 path, sqlite3_errmsg(db));
	if (!version || sql_integer(db, 0, "PRAGMA application_id", "") != APPLICATION_ID)
		return error_set(error, -EBADMSG, "%s is not a ledger", path);
	if (version > LEDGER_VERSION)
		return ledger_refuse(path, version, error);
	if (sqlite3_exec(db, settings, NULL, NULL, NULL) != SQLITE_OK)
		return error_set(error, sql_errno(db), "%s: %s", path, sqlite3_errmsg(db));
	/* It changes nothing in a file that has a log. */
	if (seal_is_read_only(db) &&
	    !sql_integer(db, 0, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", ""))
		sqlite3_exec(db, "PRAGMA journal_mode = MEMORY", NULL, NULL, NULL);
	*ret = TAKE(db);
	return 0;
}

int ledger_create(const char *path, sqlite3 **ret)
{
	CLEANUP(free) char *create = must_format(schema, APPLICATION_ID, LEDGER_VERSION);
	CLEANUP(sql_close) sqlite3 *db = NULL;
	int reserved = SEAL_SIZE;

	if (!connect_to(path ?: ":memory:", SQLITE_OPEN_CREATE, &db) ||
	    sqlite3_file_control(db, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved) != SQLITE_OK ||
	    sqlite3_exec(db, create, NULL, NULL, NULL) != SQLITE_OK ||
	    (path && sqlite3_exec(db, "BEGIN", NULL, NULL, NULL) != SQLITE_OK))
		return sql_errno(db);
	*ret = TAKE(db);
	return 0;
}

int ledger_finish(sqlite3 *db)
{
	return sqlite3_exec(db, "COMMIT; PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL",
			    NULL, NULL, NULL) == SQLITE_OK
		       ? 0
		       : sql_errno(db);
}

int ledger_checkpoint(sqlite3 *db)
{
	int frames = 0, moved = 0;

	if (!db || sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_PASSIVE, &frames,
					     &moved) != SQLITE_OK)
		return sql_errno(db);
	return moved < frames ? -EBUSY : 0;
}

int ledger_checkpoint_file(const char *path)
{
	CLEANUP(sql_close) sqlite3 *db = NULL;

	/* A read opens the log, even if it then fails. */
	if (connect_to(path, 0, &db))
		(void)sql_integer(db, 0, "PRAGMA user_version", "");
	return ledger_checkpoint(db);
}

int ledger_note_port(sqlite3 *db, const struct record *record)
{
	return sql_run(
		db,
		"INSERT INTO ports VALUES (?, ?, ?) ON CONFLICT (port_id) DO UPDATE SET name = "
		"excluded.name, seq = excluded.seq"
		" WHERE excluded.seq > seq AND (excluded.name != name OR ?)",
		"ssii", origin_key(&record->origin), record->origin.port, record->seq,
		(int64_t)(record->type == RECORD_PORT));
}

int ledger_find_ports(sqlite3 *db)
{
	return sql_run(
		db,
		"INSERT OR IGNORE INTO ports SELECT port_id, json_extract(record, '$.port'),"
		" max(seq) FROM events WHERE type != 'gap' AND port_id != '' GROUP BY port_id",
		"");
}

/* seq runs with the boot clock, so a window of seq is safe from steps of the wall clock. */
static int widen_window(sqlite3 *db, const struct record *incident)
{
	int64_t offset = incident->seq - incident->at.wall;
	int64_t since = record_since(incident) + offset - WINDOW_BEFORE;
	int64_t until =
		VALUE_OR(incident->incident.until, incident->at.wall) + offset + WINDOW_AFTER;

	return sql_run(
		db,
		"INSERT INTO windows VALUES (?1, ?2, ?3, ?4, ?3) ON CONFLICT (id) DO UPDATE SET "
		"until_seq = max(until_seq, excluded.until_seq)",
		"ssii", incident->incident.id ?: "", origin_key(&incident->origin), since, until);
}

/* No release after 0.1.0 reads this column, but a ledger that has no room to migrate stays in its
 * format. */
static int64_t flaps_column(const struct record *record)
{
	if (record->type == RECORD_RECONFIGURE)
		return -record_count(record);
	return record->type == RECORD_LINK_DOWN && !record->link.planned ? record_count(record) : 0;
}

/* The same record is the same whatever a tool has done to the order of its keys. */
static int64_t digest_of(const json_t *object)
{
	CLEANUP(free) char *sorted = must(json_dumps(object, JSON_LINE | JSON_SORT_KEYS));

	return checksum(sorted, strlen(sorted));
}

struct record *ledger_verify(const char *text, int64_t digest)
{
	CLEANUP(json_decref) json_t *object = json_loads(text, 0, NULL);
	struct record *record = NULL;
	struct error ignored;

	if (object && digest_of(object) == digest)
		(void)record_from_json(object, &record, &ignored);
	return record;
}

/* The rowid is the seq, or the next free number. So the rows lie in the order of time, even after
 * an import, and those around a damaged page tell when its records were made. */
int ledger_add_row(sqlite3 *db, const struct event_row *row)
{
	return sql_run(
		db,
		"WITH RECURSIVE free (id) AS (SELECT ifnull(max(rowid), ?1) FROM events WHERE"
		" seq = ?1 UNION ALL SELECT free.id + 1 FROM free, events WHERE"
		" events.rowid = free.id) INSERT OR IGNORE INTO events (rowid, seq, digest,"
		" wall, port_id, type, id, flaps, record)"
		" VALUES ((SELECT max(id) FROM free), ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
		"iiisssis", row->seq, row->digest, row->wall, row->port_id, row->type, row->id,
		row->flaps, row->record);
}

int ledger_add_event(sqlite3 *db, const struct record *record)
{
	CLEANUP(json_decref) json_t *object = record_to_json(record);
	CLEANUP(free) char *text = must(json_dumps(object, JSON_LINE));
	struct event_row row = { record->seq,
				 digest_of(object),
				 record->at.wall,
				 origin_key(&record->origin),
				 record_type_name(record),
				 record->type == RECORD_INCIDENT ? record->incident.id : NULL,
				 flaps_column(record),
				 text };
	int r = 0, added = ledger_add_row(db, &row);

	if (added > 0 && record->origin.port[0] && record->type != RECORD_GAP)
		r = ledger_note_port(db, record);
	if (added > 0 && r >= 0 && record->type == RECORD_INCIDENT)
		r = widen_window(db, record);
	return r < 0 ? r : added;
}

int ledger_add_block(sqlite3 *db, const char *port_id, const struct bytes *block, bool imported)
{
	struct block_header header;

	if (!block_header_load(block->data, &header))
		return -EINVAL;
	return sql_run(db, "INSERT OR IGNORE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		       "siiiiiib", port_id, (int64_t)(header.type == RECORD_MINUTE),
		       header.first_seq, header.last_seq, header.min_wall, header.max_wall,
		       (int64_t)imported, block->data, block->size);
}

int ledger_put_state(sqlite3 *db, json_t *state)
{
	const char *key;
	json_t *value;

	json_object_foreach(state, key, value) {
		CLEANUP(free) char *text = must(json_dumps(value, JSON_LINE | JSON_ENCODE_ANY));
		int r = json_is_null(value)
				? sql_run(db, "DELETE FROM state WHERE key = ?", "s", key)
				: sql_run(db, "INSERT OR REPLACE INTO state VALUES (?, ?)", "ss",
					  key, text);

		if (r < 0)
			return r;
	}
	return 0;
}

json_t *ledger_get_state(sqlite3 *db)
{
	STATEMENT rows = sql_prepare(db, "SELECT key, value FROM state", "");
	json_t *state = must(json_object());

	while (sql_next(rows))
		json_put(state, sql_text(rows, 0),
			 json_loads(sql_text(rows, 1), JSON_DECODE_ANY, NULL));
	return state;
}
