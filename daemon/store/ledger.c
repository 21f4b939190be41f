// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/ledger.h"

#include "base/text.h"

/* "ZFLG", so that some other program's database is not taken for ours. */
#define APPLICATION_ID 0x5a464c47

static const char schema[] =
	"BEGIN;"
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
	"PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT;";

/* A commit is in the kernel's hands when it returns, and on the disk at the next checkpoint. */
static const char settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
			       "PRAGMA cache_size = -512; PRAGMA journal_size_limit = 1048576;"
			       "PRAGMA temp_store = MEMORY;";

/* On a read-only disk SQLite can neither lock the file nor create its log. The directory's lock
 * keeps other daemons out, so the history can be read without either. */
static int open_file(const char *path, sqlite3 **db)
{
	int r = sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL);

	if (r != SQLITE_OK || sqlite3_db_readonly(*db, "main") != 1)
		return r;

	CLEANUP(free) char *log_path = must_format("%s-wal", path);
	char uri[3 * PATH_MAX] = "file:";

	for (; *path; path++)
		TEXT_APPEND(uri, "%%%02x", (unsigned char)*path);
	TEXT_APPEND(uri, "?immutable=%d", access(log_path, F_OK) < 0);
	sql_close(*db);
	return sqlite3_open_v2(uri, db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, "unix-none");
}

int ledger_open(const char *path, sqlite3 **ret, struct error *error)
{
	CLEANUP(sql_close) sqlite3 *db = NULL;
	CLEANUP(free) char *create = must_format(schema, APPLICATION_ID, LEDGER_VERSION);
	int64_t version = -1;

	if (open_file(path, &db) == SQLITE_OK) {
		sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
		sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
		/* Then the log needs no shared memory, whose mapping would fault on a full disk. */
		sqlite3_exec(db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
		version = sql_integer(db, -1, "PRAGMA user_version", "");
	}
	if (version < 0)
		return error_set(error, sql_errno(db), "%s: %s", path, sqlite3_errmsg(db));
	if (version > LEDGER_VERSION)
		return error_set(error, -EPROTONOSUPPORT,
				 "%s is in format %d, from a newer release; this one reads format "
				 "%d, and leaves the file as it is",
				 path, (int)version, LEDGER_VERSION);
	if (version && sql_integer(db, 0, "PRAGMA application_id", "") != APPLICATION_ID)
		return error_set(error, -EBADMSG, "%s is not a ledger", path);

	sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	if ((sqlite3_exec(db, settings, NULL, NULL, NULL) != SQLITE_OK && !version) ||
	    (!version && sqlite3_exec(db, create, NULL, NULL, NULL) != SQLITE_OK))
		return error_set(error, sql_errno(db), "%s: %s", path, sqlite3_errmsg(db));
	*ret = TAKE(db);
	return 0;
}

int ledger_note_port(sqlite3 *db, const struct record *record)
{
	return sql_run(db,
		       "INSERT INTO ports VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET name = "
		       "excluded.name, seq = excluded.seq"
		       " WHERE excluded.seq > seq AND (excluded.name != name OR ?)",
		       "ssii", origin_key(&record->origin), record->origin.port, record->seq,
		       (int64_t)(record->type == RECORD_PORT));
}

/* seq runs with the boot clock, so a window of seq is safe from steps of the wall clock. */
static int widen_window(sqlite3 *db, const struct record *incident)
{
	int64_t offset = incident->seq - incident->at.wall;
	int64_t since = record_since(incident) + offset - WINDOW_BEFORE;
	int64_t until =
		VALUE_OR(incident->incident.until, incident->at.wall) + offset + WINDOW_AFTER;

	return sql_run(db,
		       "INSERT INTO windows VALUES (?1, ?2, ?3, ?4, ?3) ON CONFLICT DO UPDATE SET "
		       "until_seq = max(until_seq, excluded.until_seq)",
		       "ssii", incident->incident.id ?: "", origin_key(&incident->origin), since,
		       until);
}

/* Only release 0.1.0 reads this column, if a host goes back to it. */
static int64_t flaps_column(const struct record *record)
{
	if (record->type == RECORD_RECONFIGURE)
		return -record_count(record);
	return record->type == RECORD_LINK_DOWN && !record->link.planned ? record_count(record) : 0;
}

int ledger_add_event(sqlite3 *db, const struct record *record)
{
	CLEANUP(json_decref) json_t *object = record_to_json(record);
	CLEANUP(free) char *text = must(json_dumps(object, JSON_LINE));
	/* The same record is the same whatever a tool has done to the order of its keys. */
	CLEANUP(free) char *sorted = must(json_dumps(object, JSON_LINE | JSON_SORT_KEYS));
	int r = 0, added;

	added = sql_run(db, "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			"iiisssis", record->seq, (int64_t)checksum(sorted, strlen(sorted)),
			record->at.wall, origin_key(&record->origin), record_type_name(record),
			record->type == RECORD_INCIDENT ? record->incident.id : NULL,
			flaps_column(record), text);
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
