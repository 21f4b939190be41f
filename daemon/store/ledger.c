// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/ledger.h"

#include "model/text.h"
#include "model/timestamp.h"

/* "ZFLG", so that some other program's database is not taken for ours. */
#define APPLICATION_ID 0x5a464c47
#define WINDOW_BEFORE (10 * MINUTE)
#define WINDOW_AFTER (2 * MINUTE)
#define TEXT_OF(macro) TEXT_OF_EXPANDED(macro)
#define TEXT_OF_EXPANDED(value) #value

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
	"PRAGMA application_id = " TEXT_OF(APPLICATION_ID) ";"
							   "PRAGMA user_version = " TEXT_OF(
								   LEDGER_VERSION) ";"
										   "COMMIT;";

/* A commit is in the kernel's hands when it returns, and on the disk at the next checkpoint. */
static const char settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
			       "PRAGMA cache_size = -512; PRAGMA journal_size_limit = 1048576;"
			       "PRAGMA temp_store = MEMORY;";

DEFINE_CLEANUP(sqlite3 *, sqlite3_close)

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
	sqlite3_close(*db);
	return sqlite3_open_v2(uri, db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, "unix-none");
}

int ledger_open(const char *path, sqlite3 **ret, struct error *error)
{
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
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
	    (!version && sqlite3_exec(db, schema, NULL, NULL, NULL) != SQLITE_OK))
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
	int64_t since =
		json_get_time(incident->body, "since", incident->at.wall) + offset - WINDOW_BEFORE;
	int64_t until =
		json_get_time(incident->body, "until", incident->at.wall) + offset + WINDOW_AFTER;

	return sql_run(db,
		       "INSERT INTO windows VALUES (?1, ?2, ?3, ?4, ?3) ON CONFLICT DO UPDATE SET "
		       "until_seq = max(until_seq, excluded.until_seq)",
		       "ssii", json_get_text(incident->body, "id") ?: "",
		       origin_key(&incident->origin), since, until);
}

static int64_t flaps_of(const struct record *record)
{
	if (record->type == RECORD_RECONFIGURE)
		return -record_count(record);
	return record->type == RECORD_LINK_DOWN && !json_get_flag(record->body, "planned")
		       ? record_count(record)
		       : 0;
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
			record->type == RECORD_INCIDENT ? json_get_text(record->body, "id") : NULL,
			flaps_of(record), text);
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

struct row_source {
	struct source source;
	sqlite3_stmt *rows;
	bool has_row, failed;
	int64_t last_seq, last_wall;
};

static void next_row(struct row_source *reader)
{
	if (reader->has_row) {
		reader->last_seq = CLAMP(sqlite3_column_int64(reader->rows, 1), 0, SEQ_LIMIT);
		reader->last_wall =
			CLAMP(sqlite3_column_int64(reader->rows, 2), 0, TIMESTAMP_MAX - 1);
	}

	int r = reader->rows ? sqlite3_step(reader->rows) : SQLITE_DONE;

	reader->has_row = r == SQLITE_ROW;
	reader->failed = r != SQLITE_ROW && r != SQLITE_DONE;
}

/* A page that cannot be read must not pass for the end of the history. */
static bool end_rows(const struct row_source *reader, struct record_list *ready)
{
	const struct span *span = &reader->source.span;
	int64_t wall = MAX(reader->last_wall, span->since);

	if (reader->failed) {
		struct record *gap =
			gap_of_damage(&(struct origin){ .port = "*" },
				      MAX(reader->last_seq, span->after) + 1, wall, wall);

		json_put_text(gap->body, "lost", "later records");
		record_list_add(ready, gap);
	}
	return false;
}

static void rows_release(struct source *source)
{
	sqlite3_finalize(((struct row_source *)source)->rows);
}

static struct source *row_source(sqlite3_stmt *rows,
				 bool (*fill)(struct source *, struct record_list *),
				 struct span span)
{
	struct row_source *reader = must_calloc(1, sizeof(*reader));

	reader->source = (struct source){ .fill = fill, .release = rows_release, .span = span };
	reader->rows = rows;
	next_row(reader);
	return &reader->source;
}

/* Both kinds of row give a seq, a time and a port's id after their data. */
static struct record *gap_of_row(sqlite3_stmt *row, int64_t since)
{
	struct origin origin = {};

	TEXT_COPY(origin.port_id, sql_text(row, 3));
	TEXT_COPY(origin.port, origin.port_id);
	return gap_of_damage(&origin, sqlite3_column_int64(row, 1),
			     CLAMP(since, 0, TIMESTAMP_MAX - 1),
			     CLAMP(sqlite3_column_int64(row, 2), 0, TIMESTAMP_MAX - 1));
}

static bool events_fill(struct source *source, struct record_list *ready)
{
	struct row_source *reader = (struct row_source *)source;
	struct record *record = NULL;
	struct error ignored;

	if (!reader->has_row)
		return end_rows(reader, ready);

	const char *text = sql_text(reader->rows, 0);

	if (record_parse(text, strlen(text), &record, &ignored) < 0) {
		record = gap_of_row(reader->rows, sqlite3_column_int64(reader->rows, 2));
		json_put_text(record->body, "lost", "events");
	}
	record->seq = sqlite3_column_int64(reader->rows, 1);
	record_list_add(ready, record);
	next_row(reader);
	return true;
}

struct source *ledger_select(sqlite3_stmt *stolen)
{
	return row_source(stolen, events_fill, SPAN_ALL);
}

#define IN_SPAN                                                                                    \
	" seq > ?1 AND seq < ?2 AND wall >= ?3 AND (wall <= ?4 OR type = 'gap') ORDER BY seq, "    \
	"rowid"

struct source *ledger_events(sqlite3 *db, const char *port_id, struct span span)
{
	const char *sql =
		port_id ? "SELECT " EVENT_COLUMNS " FROM events WHERE port_id = ?5 AND" IN_SPAN
			: "SELECT " EVENT_COLUMNS " FROM events WHERE ?5 IS NULL AND" IN_SPAN;

	return row_source(sql_prepare(db, sql, "iiiis", span.after, span.before, span.since,
				      span.until, port_id),
			  events_fill, span);
}

struct source *ledger_events_of_type(sqlite3 *db, const char *port_id, const char *type,
				     struct span span)
{
	return row_source(
		sql_prepare(
			db,
			"SELECT " EVENT_COLUMNS
			" FROM events WHERE (?5 IS NULL OR port_id = ?5) AND type = ?6 AND" IN_SPAN,
			"iiiiss", span.after, span.before, span.since, span.until, port_id, type),
		events_fill, span);
}

/* An import can fill holes within a stored block, so blocks that overlap are sorted together. */
static bool blocks_fill(struct source *source, struct record_list *ready)
{
	struct row_source *reader = (struct row_source *)source;
	sqlite3_stmt *row = reader->rows;
	int64_t reached = 0;

	while (reader->has_row && (!ready->count || sqlite3_column_int64(row, 5) <= reached)) {
		const uint8_t *data = sqlite3_column_blob(row, 0);

		if (block_decode(data, sqlite3_column_bytes(row, 0), ready) < 0)
			record_list_add(ready, gap_of_row(row, sqlite3_column_int64(row, 4)));
		reached = MAX(reached, sqlite3_column_int64(row, 1));
		next_row(reader);
	}
	record_list_sort(ready);
	return reader->has_row || end_rows(reader, ready);
}

struct source *ledger_blocks(sqlite3 *db, const char *port_id, enum record_type type,
			     struct span span, bool imported_only)
{
	/* Paging resumes in the middle, which the index on first_seq alone cannot find. */
	int64_t first = sql_integer(
		db, NEVER,
		"SELECT min(first_seq) FROM (SELECT first_seq FROM blocks WHERE port_id = ? AND "
		"minutes = ? AND last_seq > ? ORDER BY last_seq LIMIT 256)",
		"sii", port_id, (int64_t)(type == RECORD_MINUTE), span.after);

	return row_source(
		sql_prepare(db,
			    "SELECT data, last_seq, max_wall, port_id, min_wall, first_seq FROM "
			    "blocks WHERE port_id = ? AND minutes = ? AND first_seq >= ?"
			    " AND first_seq < ? AND max_wall >= ? AND min_wall <= ? AND imported "
			    ">= ? ORDER BY first_seq",
			    "siiiiii", port_id, (int64_t)(type == RECORD_MINUTE), first,
			    span.before, span.since, span.until, (int64_t)imported_only),
		blocks_fill, span);
}

static int64_t bytes_in_use(sqlite3 *db)
{
	return sql_integer(db, 0,
			   "SELECT (page_count - freelist_count) * page_size FROM "
			   "pragma_page_count, pragma_freelist_count, pragma_page_size",
			   "");
}

/* A port's events up to a seq, less its latest description and a down that lasts beyond. */
#define DROPPED                                                                                    \
	" FROM events WHERE port_id = ?1 AND seq <= ?2 AND CASE type WHEN 'port' THEN seq < "      \
	"(SELECT max(seq) FROM events WHERE port_id = ?1 AND type = 'port') WHEN 'link-down' "     \
	"THEN seq < (SELECT max(seq) FROM events WHERE port_id = ?1 AND seq <= ?2 AND type IN "    \
	"('link-down', 'link-up')) ELSE true END"

/* A gap takes their place, or that time would pass for a quiet one. Returns how many rows fewer
 * there are. */
static int drop_events(sqlite3 *db, const char *port_id, int64_t cut)
{
	CLEANUP(source_free)
	struct source *rows = ledger_select(
		sql_prepare(db, "SELECT " EVENT_COLUMNS DROPPED " ORDER BY wall DESC LIMIT 1", "si",
			    port_id, cut));
	CLEANUP(record_free) struct record *last = source_take(rows);

	source_free(TAKE(rows));
	if (!last)
		return 0;

	int64_t since =
		sql_integer(db, 0, "SELECT min(wall) FROM events WHERE port_id = ?", "s", port_id);
	CLEANUP(record_free)
	struct record *gap = gap_of_damage(&last->origin, cut + 1, CLAMP(since, 0, last->at.wall),
					   last->at.wall);

	json_put_text(gap->body, "lost", "events");
	json_put_text(gap->body, "why", "the ledger reached ledger_size");

	/* The gap comes first, so that no crash leaves the hole unmarked. */
	int added = ledger_add_event(db, gap);
	int dropped = added < 0 ? added : sql_run(db, "DELETE" DROPPED, "si", port_id, cut);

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
	int events = drop_events(db, port_id, cut);
	int blocks = sql_run(db, "DELETE FROM blocks WHERE port_id = ? AND last_seq <= ?", "si",
			     port_id, cut);

	return events < 0 ? events : blocks < 0 ? blocks : events + blocks;
}

int ledger_trim(sqlite3 *db, int64_t oldest_seq, int64_t bytes)
{
	/* Port records stay: they are few, and they tell which optic was where. */
	int r = sql_run(db, "DELETE FROM events WHERE seq < ? AND type != 'port'", "i", oldest_seq);

	if (r >= 0 && oldest_seq > 0)
		r = sql_run(db, "DELETE FROM blocks WHERE last_seq < ?", "i",
			    oldest_seq - WINDOW_BEFORE);
	if (r >= 0 && oldest_seq > 0)
		r = sql_run(db, "DELETE FROM windows WHERE until_seq < ?", "i", oldest_seq);
	for (int dropped = 1; r >= 0 && dropped > 0 && bytes_in_use(db) > bytes;)
		r = dropped = drop_some(db);
	return MIN(r, 0);
}
