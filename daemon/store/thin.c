// SPDX-License-Identifier: GPL-2.0-or-later
/* A storm's repeats tell little that its first flaps did not. So a run of them is replaced by one
 * down and one up that carry its count, and its snapshots go. */
#include "base/text.h"
#include "store/internal.h"
#include "store/pace.h"
#include "timeline/track.h"

/* Of a port's latest downs, so many stay as they are. The engine remembers 256. */
#define SPARED_DOWNS 10000
#define SPARED_WHEN_FULL 300
/* A port is looked at again after so many. */
#define DOWNS_BETWEEN_PASSES 1000
/* An episode's first flaps stay too: those of WINDOW_AFTER, but no more than this. */
#define OPENING_FLAPS 200
/* A longer outage is worth a record of its own. */
#define LONGEST_BOUNCE (10 * SECOND)
/* These two bound how long a commit may have to wait. */
#define RUN_FLAPS 120
#define BATCH_ROWS 4000
/* For a down that may not count as the next does, so that the next must stay at its own time. */
#define UNRELATED (-DAY)

struct storm {
	int64_t downs;	   /* since the last pass */
	int64_t first_seq; /* of the earliest of them */
};

struct thin_row {
	int64_t rowid, seq;
	enum record_type type;
	bool is_latest;	       /* revision of its incident */
	struct record *record; /* only of link events and health */
};

struct thinning {
	struct store *store;
	const char *port_id;
	ARRAY_OF(struct thin_row) rows;
	bool has_reconfigure;

	int64_t episode_since, episode_flaps;
	int64_t last_down, last_kept_down; /* their times */
	bool planned;			   /* the last was */

	/* The run so far, and its rows. */
	const struct record *first_down, *down, *up;
	size_t first, end, flaps;
	int64_t count;
	double down_ms;

	struct record *gap; /* of all runs since the episode began */
	int result;
};

void thin_note(struct store *store, const struct record *record)
{
	if (record->type != RECORD_LINK_DOWN)
		return;

	struct storm *storm =
		map_obtain_zeroed(&store->storms, origin_key(&record->origin), sizeof(*storm));

	storm->first_seq = storm->downs++ ? MIN(storm->first_seq, record->seq) : record->seq;
}

static bool is_within_thinned(sqlite3 *db, const struct record *record)
{
	CLEANUP(cursor_free)
	struct cursor *gaps = ledger_events(
		db, origin_key(&record->origin), "gap",
		(struct span){ record->seq, NEVER, record->at.wall, record->at.wall });
	const struct record *gap = cursor_peek(gaps);

	return gap && gap->gap.why_code == GAP_THINNED;
}

bool thin_covers(sqlite3 *db, const struct record *record)
{
	if (record->type == RECORD_SNAPSHOT || record->type == RECORD_OUTAGE)
		return is_within_thinned(db, record);
	if (record->type != RECORD_LINK_DOWN && record->type != RECORD_LINK_UP)
		return false;

	/* A run keeps the seq of its last down and of its last up. */
	CLEANUP(cursor_free)
	struct cursor *later = ledger_select(sql_prepare(
		db,
		"SELECT " EVENT_COLUMNS " FROM events WHERE port_id = ? AND seq >= ? AND"
		" seq < ?2 + ? AND type = ? ORDER BY seq LIMIT 1",
		"siis", origin_key(&record->origin), record->seq, 2 * EPISODE_GAP,
		record_type_name(record)));
	const struct record *next = cursor_peek(later);

	return next && next->type == record->type &&
	       ((record->link.thinned && next->seq == record->seq) ||
		(next->link.thinned && record_since(next) <= record->at.wall));
}

static void write_row(struct thinning *thinning, const struct record *record)
{
	int r = thinning->result ?: ledger_add_event(thinning->store->writer, record);

	thinning->result = MIN(r, 0);
}

static void run_sql(struct thinning *thinning, const char *sql, int64_t argument)
{
	int r = thinning->result ?: sql_run(thinning->store->writer, sql, "i", argument);

	thinning->result = MIN(r, 0);
}

static void write_summary(struct thinning *thinning, const struct record *last)
{
	CLEANUP(record_free) struct record *record = record_copy(last);
	struct link_event *link = &record->link;

	link->thinned = true;
	link->provisional = false;
	if (thinning->flaps > 1) {
		link->timing = TIMING_COUNTER;
		link->count = thinning->count;
		link->since = (maybe_time)KNOWN(record_since(thinning->first_down));
		link->total_down_ms = (maybe_number){ thinning->down_ms, last == thinning->up };
	}
	write_row(thinning, record);
}

/* It grows with each run, and stands at the seq of the last one's up. */
static void write_gap(struct thinning *thinning)
{
	const struct record *up = thinning->up;
	int64_t since =
		thinning->gap ? record_since(thinning->gap) : record_since(thinning->first_down);

	if (thinning->gap && thinning->result == 0)
		thinning->result =
			MIN(sql_run(thinning->store->writer,
				    "DELETE FROM events WHERE seq = ? AND port_id = ? AND"
				    " type = 'gap' AND instr(record, '\"thinned\"')",
				    "is", thinning->gap->seq, thinning->port_id),
			    0);
	record_free(thinning->gap);
	thinning->gap = gap_of_cause(&up->origin, up->seq + 1, since, up->at.wall, LOST_DETAILS,
				     GAP_THINNED);
	write_row(thinning, thinning->gap);
}

/* Of its health, the last stays, and the first of the worst. */
static void delete_repeats(struct thinning *thinning)
{
	const struct thin_row *rows = thinning->rows.items, *last = NULL, *worst = NULL;

	for (const struct thin_row *row = rows + thinning->first; row < rows + thinning->end; row++)
		if (row->type == RECORD_HEALTH) {
			last = row;
			if (!worst || row->record->health.state > worst->record->health.state)
				worst = row;
		}
	if (last && last->record->health.state == worst->record->health.state)
		worst = last;
	for (const struct thin_row *row = rows + thinning->first; row < rows + thinning->end; row++)
		if (row->type == RECORD_LINK_DOWN || row->type == RECORD_LINK_UP ||
		    row->type == RECORD_SNAPSHOT || row->type == RECORD_OUTAGE ||
		    (row->type == RECORD_INCIDENT && !row->is_latest) ||
		    (row->type == RECORD_HEALTH && row != last && row != worst))
			run_sql(thinning, "DELETE FROM events WHERE rowid = ?", row->rowid);
}

static void end_run(struct thinning *thinning)
{
	if (!thinning->flaps)
		return;
	if (thinning->result == 0) {
		thinning->result = MIN(sql_run(thinning->store->writer, "BEGIN IMMEDIATE", ""), 0);
		delete_repeats(thinning);
		write_summary(thinning, thinning->down);
		write_summary(thinning, thinning->up);
		write_gap(thinning);
		thinning->result = sql_end(thinning->store->writer, thinning->result);
	}
	thinning->last_kept_down = thinning->down->at.wall;
	thinning->flaps = 0;
	pace();
}

/* The up of a flap in which nothing else happened that bears on whether it counts; or NULL. */
static const struct record *plain_up(const struct thinning *thinning, size_t first, size_t end)
{
	const struct record *down = thinning->rows.items[first].record, *up = NULL;
	bool settled = !down->link.provisional || !thinning->has_reconfigure;

	for (size_t i = first + 1; i < end; i++) {
		const struct thin_row *row = &thinning->rows.items[i];

		if (row->type == RECORD_PORT || row->type == RECORD_GAP ||
		    row->type == RECORD_COMMAND || row->type == RECORD_RECONFIGURE ||
		    row->type == RECORD_HOST_CAUSE || (row->type == RECORD_LINK_UP && up))
			return NULL;
		up = row->type == RECORD_LINK_UP ? row->record : up;
		settled |= row->type == RECORD_SNAPSHOT;
	}
	return settled && !down->link.thinned && up && up->at.wall >= down->at.wall ? up : NULL;
}

static bool is_long(const struct record *down, const struct record *up)
{
	return up->at.wall - down->at.wall >= LONGEST_BOUNCE;
}

/* A run stays within a minute of the clock. The downs that are left are never further apart than
 * those of one episode, so that a replay finds the same episodes. */
static bool joins_run(const struct thinning *thinning, const struct record *down,
		      const struct record *up)
{
	return thinning->flaps && thinning->flaps < RUN_FLAPS &&
	       down->at.wall / MINUTE == thinning->down->at.wall / MINUTE &&
	       down->at.wall - thinning->last_kept_down <= EPISODE_GAP && !is_long(down, up) &&
	       !is_long(thinning->down, thinning->up) &&
	       thinning->count + record_count(down) <= UINT32_MAX;
}

static bool is_same_episode(int64_t down, int64_t next_down)
{
	return next_down >= down && next_down - down <= EPISODE_GAP;
}

/* Its rows are from its down to the next, which is at `end`. */
static void take_flap(struct thinning *thinning, size_t first, size_t end)
{
	const struct record *down = thinning->rows.items[first].record;
	const struct record *up = plain_up(thinning, first, end);
	int64_t at = down->at.wall;
	bool changes = down->link.planned != thinning->planned;

	thinning->planned = down->link.planned;
	if (!is_same_episode(thinning->last_down, at)) {
		end_run(thinning);
		record_free(TAKE(thinning->gap));
		thinning->episode_since = at;
		thinning->episode_flaps = 0;
	}
	thinning->last_down = at;
	if (down->link.thinned)
		thinning->episode_flaps = OPENING_FLAPS;
	if (!up || !is_same_episode(at, thinning->rows.items[end].record->at.wall) ||
	    (thinning->episode_flaps++ < OPENING_FLAPS &&
	     at - thinning->episode_since <= WINDOW_AFTER)) {
		end_run(thinning);
		thinning->last_kept_down = up && !changes ? at : UNRELATED;
		return;
	}

	if (changes || !joins_run(thinning, down, up)) {
		end_run(thinning);
		thinning->last_kept_down = changes ? UNRELATED : thinning->last_kept_down;
		thinning->first_down = down;
		thinning->first = first;
		thinning->count = 0;
		thinning->down_ms = 0;
	}
	thinning->down = down;
	thinning->up = up;
	thinning->end = end;
	thinning->flaps++;
	thinning->count += record_count(down);
	thinning->down_ms += (double)(up->at.wall - at) / MILLISECOND;
}

static void load_batch(struct thinning *thinning, int64_t from, int64_t last)
{
	STATEMENT rows = sql_prepare(
		thinning->store->db,
		"SELECT rowid, seq, type, type = 'incident' AND rowid IS (SELECT max(rowid) FROM"
		" events WHERE id = this.id), CASE WHEN type IN ('link-down', 'link-up', 'health')"
		" THEN record END FROM events AS this WHERE port_id = ? AND seq BETWEEN ? AND ? AND"
		" NOT (type = 'gap' AND instr(record, '\"thinned\"')) ORDER BY seq, rowid LIMIT ?",
		"siii", thinning->port_id, from, last, (int64_t)BATCH_ROWS);
	struct error ignored;

	thinning->has_reconfigure = false;
	while (sql_next(rows)) {
		struct thin_row row = { sqlite3_column_int64(rows, 0),
					sqlite3_column_int64(rows, 1),
					record_type_by_name(sql_text(rows, 2)),
					sqlite3_column_int(rows, 3), NULL };
		const char *text = sql_text(rows, 4);

		if (*text && (record_parse(text, strlen(text), &row.record, &ignored) < 0 ||
			      row.record->type != row.type))
			row.type = RECORD_GAP;
		thinning->has_reconfigure |= row.type == RECORD_RECONFIGURE;
		ARRAY_ADD(thinning->rows, row);
		pace();
	}
}

/* Returns the seq to go on from, or NEVER. */
static int64_t thin_batch(struct thinning *thinning, int64_t from, int64_t last)
{
	size_t down = SIZE_MAX;
	int64_t next = NEVER;

	load_batch(thinning, from, last);
	for (size_t i = 0; i < thinning->rows.count && !ledger_has_failed(thinning->store); i++) {
		if (thinning->rows.items[i].type != RECORD_LINK_DOWN)
			continue;
		if (down != SIZE_MAX)
			take_flap(thinning, down, i);
		down = i;
	}
	end_run(thinning);
	if (thinning->rows.count == BATCH_ROWS)
		next = down != SIZE_MAX && thinning->rows.items[down].seq > from
			       ? thinning->rows.items[down].seq
			       : thinning->rows.items[BATCH_ROWS - 1].seq + 1;
	ARRAY_EACH(row, thinning->rows)
		record_free(row->record);
	ARRAY_CLEAR(thinning->rows);
	return next;
}

/* It goes on from the last run before `first_seq`. */
static int thin_port(struct store *store, const char *port_id, int64_t first_seq, int64_t spared)
{
	struct thinning thinning = { store, port_id, .last_down = NEVER,
				     .last_kept_down = UNRELATED };
	int64_t last = sql_integer(store->db, -1,
				   "SELECT seq FROM events WHERE port_id = ? AND type = 'link-down'"
				   " ORDER BY seq DESC LIMIT 1 OFFSET ?",
				   "si", port_id, spared - 1);
	int64_t from = 0;

	if (last < 0)
		return 0;

	struct cursor *gaps = ledger_select(
		sql_prepare(store->db,
			    "SELECT " EVENT_COLUMNS
			    " FROM events WHERE port_id = ? AND seq < ? AND type = 'gap'"
			    " AND instr(record, '\"thinned\"') ORDER BY seq DESC LIMIT 1",
			    "si", port_id, first_seq));

	thinning.gap = cursor_take(gaps);
	cursor_free(gaps);
	if (thinning.gap) {
		from = thinning.gap->seq;
		thinning.last_down = sql_integer(
			store->db, NEVER,
			"SELECT wall FROM events WHERE port_id = ? AND seq < ? AND type ="
			" 'link-down' ORDER BY seq DESC LIMIT 1",
			"si", port_id, from);
		thinning.episode_flaps = OPENING_FLAPS;
	}
	while (from <= last && thinning.result == 0)
		from = thin_batch(&thinning, from, last);
	record_free(thinning.gap);
	return thinning.result;
}

int thin_storms(struct store *store, bool hard)
{
	bool all = hard || !store->has_thinned;
	STATEMENT known = all ? sql_prepare(store->db, "SELECT port_id FROM ports", "") : NULL;
	int r = 0;

	store->has_thinned = true;
	while (sql_next(known)) {
		struct storm *storm =
			map_obtain_zeroed(&store->storms, sql_text(known, 0), sizeof(*storm));

		*storm = (struct storm){ DOWNS_BETWEEN_PASSES,
					 storm->downs ? storm->first_seq : NEVER };
	}
	/* Commits may add to the map meanwhile. */
	for (struct map_entry *entry = store->storms.first, *next; r == 0 && entry; entry = next) {
		struct storm storm = *(struct storm *)entry->value;
		char port_id[PORT_ID_SIZE];

		next = entry->next;
		if (storm.downs < DOWNS_BETWEEN_PASSES)
			continue;
		TEXT_COPY(port_id, entry->key);
		free(map_remove(&store->storms, port_id));
		r = thin_port(store, port_id, storm.first_seq,
			      hard ? SPARED_WHEN_FULL : SPARED_DOWNS);
	}
	return r;
}
