// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeping the ledger within its age and its size. Rows are chosen through the connection of
 * queries, and deleted a few at a time, so that commits go on meanwhile. */
#include "base/text.h"
#include "store/internal.h"
#include "store/pace.h"

#define ROWS_AT_A_TIME 200

/* In the order in which a port gives them up. */
enum worth {
	LATER_READINGS, /* of an incident, past its opening window */
	LATER_EVENTS,
	ORDINARY,
	OF_INCIDENT, /* its opening window, and its latest record */
	OF_OPTIC,
	STANDING, /* a restart needs it, so it is never dropped */
};

struct trim_row {
	int64_t rowid, seq, wall, size;
	enum record_type type; /* RECORD_SAMPLE for a block */
	enum worth worth;
	size_t window; /* how many began before it */
	bool dropped;
};

struct trim_window {
	int64_t since, until; /* of seq */
};

struct trimming {
	struct store *store;
	const char *port_id;
	ARRAY_OF(struct trim_window) windows;
	ARRAY_OF(struct trim_row) rows; /* by seq */
};

static void trimming_cleanup(struct trimming *trimming)
{
	free(trimming->windows.items);
	free(trimming->rows.items);
}

static int64_t bytes_in_use(sqlite3 *db)
{
	return sql_integer(db, 0,
			   "SELECT (page_count - freelist_count) * page_size FROM "
			   "pragma_page_count, pragma_freelist_count, pragma_page_size",
			   "");
}

static enum worth worth_of(const struct trimming *trimming, struct trim_row *row, int64_t first_seq)
{
	row->window = ARRAY_COUNT_WHILE(each, trimming->windows, each->since <= row->seq);

	const struct trim_window *window =
		row->window ? &trimming->windows.items[row->window - 1] : NULL;

	if (row->type == RECORD_PORT)
		return OF_OPTIC;
	if (row->type == RECORD_VERIFICATION || row->type == RECORD_COMMAND ||
	    (window && first_seq <= window->since + WINDOW_BEFORE + WINDOW_AFTER))
		return OF_INCIDENT;
	if (!window || first_seq > window->until)
		return ORDINARY;
	return row->type == RECORD_SAMPLE ? LATER_READINGS : LATER_EVENTS;
}

static void load(struct trimming *trimming, int64_t last_seq)
{
	sqlite3 *db = trimming->store->db;
	STATEMENT windows = sql_prepare(
		db, "SELECT since_seq, until_seq FROM windows WHERE port_id = ? ORDER BY 1", "s",
		trimming->port_id);
	STATEMENT rows = sql_prepare(
		db,
		"SELECT rowid, seq, wall, length(record), type, seq, rowid IN (SELECT max(rowid)"
		"  FROM events WHERE port_id = ?1 AND (" STANDING_EVENTS ") AND type != 'gap'"
		"  GROUP BY " STANDING_KINDS "),"
		"  id IS NOT NULL AND rowid = (SELECT max(rowid) FROM events WHERE id = this.id)"
		" FROM events AS this WHERE port_id = ?1 AND seq <= ?2 UNION ALL"
		" SELECT rowid, last_seq, max_wall, length(data), 'sample', first_seq, 0, 0"
		" FROM blocks WHERE port_id = ?1 AND last_seq <= ?2 ORDER BY 2, 1",
		"si", trimming->port_id, last_seq);

	while (sql_next(windows))
		ARRAY_ADD(trimming->windows,
			  { CLAMP(sqlite3_column_int64(windows, 0), -SEQ_LIMIT, SEQ_LIMIT),
			    sqlite3_column_int64(windows, 1) });
	while (sql_next(rows)) {
		struct trim_row row = { sqlite3_column_int64(rows, 0),
					sqlite3_column_int64(rows, 1),
					sqlite3_column_int64(rows, 2),
					sqlite3_column_int64(rows, 3),
					.type = record_type_by_name(sql_text(rows, 4)) };

		row.worth = worth_of(trimming, &row, sqlite3_column_int64(rows, 5));
		if (sqlite3_column_int(rows, 7))
			row.worth = OF_INCIDENT;
		/* The gap of an earlier trim gives way to that of the next. */
		if (row.type == RECORD_GAP)
			row.worth = ORDINARY;
		if (sqlite3_column_int(rows, 6))
			row.worth = STANDING;
		ARRAY_ADD(trimming->rows, row);
	}
}

/* A down that stays keeps its up, and one whose outage lasts beyond the last dropped row stays. */
static void keep_outages_whole(struct trimming *trimming, size_t end)
{
	struct trim_row *down = NULL;

	for (size_t i = 0; i < end; i++) {
		struct trim_row *row = &trimming->rows.items[i];

		if (row->type == RECORD_LINK_UP && down && !down->dropped)
			row->dropped = false;
		if (row->type == RECORD_LINK_UP || row->type == RECORD_LINK_DOWN)
			down = row->type == RECORD_LINK_DOWN ? row : NULL;
	}
	if (down)
		down->dropped = false;
}

static int add_gap(const struct trimming *trimming, int64_t since, const struct trim_row *last,
		   const char *why)
{
	struct store *store = trimming->store;
	CLEANUP(cursor_free)
	struct cursor *rows = ledger_select(
		sql_prepare(store->db, "SELECT " EVENT_COLUMNS " FROM events WHERE rowid = ?", "i",
			    last->rowid));
	const struct record *record = cursor_peek(rows);

	if (!record)
		return -EBADMSG;

	CLEANUP(record_free)
	struct record *gap = RECORD_NEW(RECORD_GAP, &record->origin, { .wall = last->wall },
					.seq = last->seq + 1,
					.gap = { .since = KNOWN(CLAMP(since, 0, last->wall)),
						 .why = why,
						 .why_code = GAP_TRIMMED,
						 .lost = LOST_EVENTS });

	gap->origin.boot_id[0] = '\0';
	standing_note(&store->standing, gap, WRITE_ALL);
	return ledger_add_event(store->writer, gap);
}

/* A gap takes the place of events, or their time would pass for a quiet one. It reaches back to the
 * port's first record, unless only the later parts of incidents are dropped. */
static int add_gaps(const struct trimming *trimming, enum worth most, const char *why)
{
	struct trim_row last = { .wall = -1 };
	int64_t since = NEVER;
	int r = 0;

	ARRAY_EACH(row, trimming->rows) {
		if (most >= ORDINARY && row->type != RECORD_SAMPLE)
			since = MIN(since, row->wall);
		if (!row->dropped || row->type == RECORD_SAMPLE)
			continue;
		if (most < ORDINARY && last.wall >= 0 && last.window != row->window) {
			r = r < 0 ? r : add_gap(trimming, since, &last, why);
			since = NEVER;
			last.wall = -1;
		}

		int64_t latest = MAX(last.wall, row->wall);

		last = *row;
		last.wall = latest;
		since = MIN(since, row->wall);
	}
	return r < 0 || last.wall < 0 ? r : add_gap(trimming, since, &last, why);
}

static int delete_dropped(const struct trimming *trimming)
{
	struct store *store = trimming->store;
	int deleted = 0, r = 0;

	for (size_t at = 0; r >= 0 && at < trimming->rows.count; pace()) {
		r = sql_run(store->writer, "BEGIN IMMEDIATE", "");
		for (int end = deleted + ROWS_AT_A_TIME;
		     r >= 0 && deleted < end && at < trimming->rows.count; at++) {
			const struct trim_row *row = &trimming->rows.items[at];

			if (!row->dropped)
				continue;
			r = sql_run(store->writer,
				    row->type == RECORD_SAMPLE
					    ? "DELETE FROM blocks WHERE rowid = ?"
					    : "DELETE FROM events WHERE rowid = ?",
				    "i", row->rowid);
			deleted++;
		}
		r = sql_end(store->writer, r);
	}
	return r < 0 ? r : deleted;
}

/* The oldest so many bytes of what is worth at most so much. Returns how many rows went. */
static int drop(struct trimming *trimming, enum worth most, int64_t bytes, const char *why)
{
	size_t end = 0;
	bool any = false;

	for (; end < trimming->rows.count && bytes > 0; end++) {
		struct trim_row *row = &trimming->rows.items[end];

		row->dropped = row->worth <= most;
		bytes -= row->dropped ? row->size : 0;
	}
	while (end && !trimming->rows.items[end - 1].dropped)
		end--;
	keep_outages_whole(trimming, end);
	/* A gap alone would only be replaced by its like. */
	ARRAY_EACH(row, trimming->rows)
		any |= row->dropped && row->type != RECORD_GAP;
	if (!any || ledger_has_failed(trimming->store))
		return 0;

	/* The gap comes first, so that no crash leaves the hole unmarked. */
	int r = add_gaps(trimming, most, why);

	return r < 0 ? r : delete_dropped(trimming);
}

static int drop_imported(struct store *store)
{
	CLEANUP(trimming) struct trimming trimming = { .store = store };
	STATEMENT rows =
		sql_prepare(store->db,
			    "SELECT rowid FROM blocks WHERE imported AND NOT EXISTS (SELECT 1 FROM "
			    "windows WHERE"
			    " windows.port_id = blocks.port_id AND since_seq <= last_seq AND"
			    " until_seq >= first_seq) ORDER BY minutes, first_seq LIMIT ?",
			    "i", MAX(store->limits.ledger_bytes / (256 * KIB), 64));

	while (sql_next(rows))
		ARRAY_ADD(trimming.rows, { .rowid = sqlite3_column_int64(rows, 0),
					   .type = RECORD_SAMPLE,
					   .dropped = true });
	return delete_dropped(&trimming);
}

/* A fifth of the port, from the least worth of which it has a fair share. */
static int drop_from(struct store *store, const char *port_id)
{
	CLEANUP(trimming) struct trimming trimming = { .store = store, .port_id = port_id };
	int64_t sizes[STANDING + 1] = {}, total = 0, spare = 0;
	int r = 0;

	load(&trimming, NEVER);
	ARRAY_EACH(row, trimming.rows) {
		sizes[row->worth] += row->size;
		total += row->size;
	}
	for (enum worth most = 0; r == 0 && most < STANDING; most++) {
		spare += sizes[most];
		if (spare >= total / 10 || most == OF_OPTIC)
			r = drop(&trimming, most, total / 5, "the ledger reached ledger_size");
	}
	return r;
}

/* The largest port pays, so that one storm does not wipe out the history of the others. Those that
 * are nearly as large pay with it, which saves reading the ledger again for each. */
static int drop_from_largest(struct store *store, int64_t goal)
{
	STATEMENT rows = sql_prepare(
		store->db,
		"SELECT port_id, sum(size) FROM (SELECT port_id, length(record) AS size FROM events"
		" UNION ALL SELECT port_id, length(data) FROM blocks) GROUP BY 1 ORDER BY 2 DESC",
		"");
	struct map ports = {};
	int64_t least = 0;
	int dropped = 0;

	while (sql_next(rows))
		*(int64_t *)map_obtain_zeroed(&ports, sql_text(rows, 0), sizeof(int64_t)) =
			sqlite3_column_int64(rows, 1);
	MAP_EACH(port, ports) {
		int64_t size = *(int64_t *)port->value;

		if (dropped < 0 || size < least || bytes_in_use(store->writer) <= goal)
			break;

		int r = drop_from(store, port->key);

		dropped = r < 0 ? r : dropped + r;
		least = least ?: r > 0 ? size / 5 * 4 : 0;
	}
	map_clear(&ports, free);
	return dropped;
}

/* Port records stay: they are few, and they tell which optic was where. */
static int expire(struct store *store, int64_t oldest_seq)
{
	STATEMENT ports = sql_prepare(
		store->db,
		"SELECT port_id FROM events WHERE seq < ?1 AND type NOT IN ('port', 'gap') UNION"
		" SELECT port_id FROM blocks WHERE last_seq < ?1",
		"i", oldest_seq);
	struct map port_ids = {};
	int r = 0;

	while (sql_next(ports))
		(void)map_obtain(&port_ids, sql_text(ports, 0));
	MAP_EACH(port, port_ids) {
		CLEANUP(trimming)
		struct trimming trimming = { .store = store, .port_id = port->key };

		load(&trimming, oldest_seq - 1);
		/* An incident keeps the readings from before it for as long as it stays itself. */
		ARRAY_EACH(row, trimming.rows)
			if (row->type == RECORD_SAMPLE && row->seq >= oldest_seq - WINDOW_BEFORE)
				row->worth = STANDING;
		r = r < 0 ? r
			  : drop(&trimming, OF_INCIDENT, NEVER, "it is older than the retention");
	}
	map_clear(&port_ids, NULL);
	return r < 0 ? r
		     : sql_run(store->writer, "DELETE FROM windows WHERE until_seq < ?", "i",
			       oldest_seq);
}

int ledger_trim(struct store *store, int64_t oldest_seq)
{
	/* A little below the limit, so that this is not needed again at once. */
	int64_t goal = store->limits.ledger_bytes / 20 * 19;
	int r = oldest_seq > 0 ? expire(store, oldest_seq) : 0;

	if (r < 0 || bytes_in_use(store->writer) <= store->limits.ledger_bytes)
		return MIN(r, 0);
	r = thin_storms(store, true);
	for (int dropped = 1; r >= 0 && dropped > 0 && bytes_in_use(store->writer) > goal;)
		r = dropped = drop_imported(store) ?: drop_from_largest(store, goal);
	return MIN(r, 0);
}
