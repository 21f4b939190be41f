// SPDX-License-Identifier: GPL-2.0-or-later
/* The ledger's rows as cursors of records. */
#include "base/text.h"
#include "base/timestamp.h"
#include "store/ledger.h"

struct row_cursor {
	struct cursor cursor;
	sqlite3_stmt *rows;
	bool has_row, failed;
	int64_t last_seq, last_wall;
};

static void next_row(struct row_cursor *reader)
{
	if (reader->has_row) {
		reader->last_seq = CLAMP(sqlite3_column_int64(reader->rows, 1), 0, SEQ_LIMIT);
		reader->last_wall =
			CLAMP(sqlite3_column_int64(reader->rows, 2), 0, TIMESTAMP_MAX - 1);
	}

	reader->has_row = sql_next(reader->rows);
	reader->failed = !reader->has_row && sqlite3_reset(reader->rows) != SQLITE_OK;
}

/* A page that cannot be read must not pass for the end of the history. */
static bool end_rows(const struct row_cursor *reader, struct record_list *ready)
{
	const struct span *span = &reader->cursor.span;
	int64_t wall = MAX(reader->last_wall, span->since);

	if (reader->failed)
		record_list_add(ready, gap_of_damage(&(struct origin){ .port = "*" },
						     MAX(reader->last_seq, span->after) + 1, wall,
						     wall, LOST_LATER_RECORDS));
	return false;
}

static void rows_release(struct cursor *cursor)
{
	sqlite3_finalize(((struct row_cursor *)cursor)->rows);
}

static struct cursor *row_cursor(sqlite3_stmt *rows,
				 bool (*fill)(struct cursor *, struct record_list *),
				 struct span span)
{
	struct row_cursor *reader = must_calloc(1, sizeof(*reader));

	reader->cursor = (struct cursor){ .fill = fill, .release = rows_release, .span = span };
	reader->rows = rows;
	next_row(reader);
	return &reader->cursor;
}

/* Both kinds of row give a seq, a time and a port's id after their data. */
static struct record *gap_of_row(sqlite3_stmt *row, int64_t since, enum lost lost)
{
	struct origin origin = {};

	TEXT_COPY(origin.port_id, sql_text(row, 3));
	TEXT_COPY(origin.port, origin.port_id);
	return gap_of_damage(&origin, sqlite3_column_int64(row, 1),
			     CLAMP(since, 0, TIMESTAMP_MAX - 1),
			     CLAMP(sqlite3_column_int64(row, 2), 0, TIMESTAMP_MAX - 1), lost);
}

static bool events_fill(struct cursor *cursor, struct record_list *ready)
{
	struct row_cursor *reader = (struct row_cursor *)cursor;
	struct record *record = NULL;
	struct error ignored;

	if (!reader->has_row)
		return end_rows(reader, ready);

	const char *text = sql_text(reader->rows, 0);

	if (record_parse(text, strlen(text), &record, &ignored) < 0)
		record = gap_of_row(reader->rows, sqlite3_column_int64(reader->rows, 2),
				    LOST_EVENTS);
	record->seq = sqlite3_column_int64(reader->rows, 1);
	record_list_add(ready, record);
	next_row(reader);
	return true;
}

struct cursor *ledger_select(sqlite3_stmt *stolen)
{
	return row_cursor(stolen, events_fill, SPAN_ALL);
}

#define EVENTS_WHERE(condition)                                                                    \
	"SELECT " EVENT_COLUMNS " FROM events WHERE " condition " AND seq > ?1 AND seq < ?2 AND"   \
	" wall >= ?3 AND (wall <= ?4 OR type = 'gap') ORDER BY seq, rowid"

struct cursor *ledger_events(sqlite3 *db, const char *port_id, const char *type, struct span span)
{
	/* Each has an index of its own. */
	const char *sql = !port_id ? EVENTS_WHERE("?5 IS NULL AND (?6 IS NULL OR type = ?6)")
			  : type   ? EVENTS_WHERE("port_id = ?5 AND type = ?6")
				   : EVENTS_WHERE("port_id = ?5 AND ?6 IS NULL");

	return row_cursor(sql_prepare(db, sql, "iiiiss", span.after, span.before, span.since,
				      span.until, port_id, type),
			  events_fill, span);
}

/* An import can fill holes within a stored block, so blocks that overlap are sorted together. */
static bool blocks_fill(struct cursor *cursor, struct record_list *ready)
{
	struct row_cursor *reader = (struct row_cursor *)cursor;
	sqlite3_stmt *row = reader->rows;
	int64_t reached = 0;

	while (reader->has_row && (!ready->count || sqlite3_column_int64(row, 5) <= reached)) {
		const uint8_t *data = sqlite3_column_blob(row, 0);

		if (block_decode(data, sqlite3_column_bytes(row, 0), cursor->metrics, ready) < 0)
			record_list_add(
				ready, gap_of_row(row, sqlite3_column_int64(row, 4), LOST_SAMPLES));
		reached = MAX(reached, sqlite3_column_int64(row, 1));
		next_row(reader);
	}
	record_list_sort(ready);
	return reader->has_row || end_rows(reader, ready);
}

struct cursor *ledger_blocks(sqlite3 *db, const char *port_id, enum record_type type,
			     struct span span, bool imported_only)
{
	/* Paging resumes in the middle, which the index on first_seq alone cannot find. */
	int64_t first = sql_integer(
		db, NEVER,
		"SELECT min(first_seq) FROM (SELECT first_seq FROM blocks WHERE port_id = ? AND "
		"minutes = ? AND last_seq > ? ORDER BY last_seq LIMIT 256)",
		"sii", port_id, (int64_t)(type == RECORD_MINUTE), span.after);

	if (first == NEVER)
		return cursor_of_list(&(struct record_list){}, span);
	return row_cursor(
		sql_prepare(db,
			    "SELECT data, last_seq, max_wall, port_id, min_wall, first_seq FROM "
			    "blocks WHERE port_id = ? AND minutes = ? AND first_seq >= ?"
			    " AND first_seq < ? AND max_wall >= ? AND min_wall <= ? AND imported "
			    ">= ? ORDER BY first_seq",
			    "siiiiii", port_id, (int64_t)(type == RECORD_MINUTE), first,
			    span.before, span.since, span.until, (int64_t)imported_only),
		blocks_fill, span);
}
