// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/stored_timeline.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "timeline/walk.h"

/* What settles a down, or explains a loss, lies within this of it. */
#define MARGIN (2 * MINUTE)

#define MEMBERS_OF_LINK                                                                            \
	"SELECT port_id FROM ports WHERE port_id = ?1 OR " IS_CHILD_OF("port_id", "?1")

void stored_timeline_cleanup(struct stored_timeline *stored)
{
	timeline_clear(&stored->timeline);
	map_clear(&stored->texts, NULL);
}

struct period port_watched(struct store *store, const char *port_id)
{
	/* What lies in the future was stamped by a wrong clock, or else this one is wrong. */
	int64_t now = store_wall_time();
	int64_t first = sql_integer(store->db, NEVER,
				    "SELECT ifnull((SELECT wall FROM events WHERE port_id = ?1 AND"
				    " wall <= ?2 ORDER BY seq LIMIT 1), (SELECT wall FROM events"
				    " WHERE port_id = ?1 ORDER BY seq LIMIT 1))",
				    "si", port_id, now);
	int64_t imported =
		sql_integer(store->db, 0,
			    "SELECT max(max_wall) FROM blocks WHERE port_id = ? AND max_wall <= ?",
			    "si", port_id, now);

	return (struct period){ CLAMP(first, 0, TIMESTAMP_MAX),
				CLAMP(imported, store_last_heard(store, port_id), TIMESTAMP_MAX) };
}

/* Returns false if the record is of another link. */
static bool read_fact(const struct stored_timeline *stored, const struct record *record,
		      struct fact *ret)
{
	char link_id[PORT_ID_SIZE];

	*ret = fact_of(record);
	if (record->type == RECORD_GAP && record->gap.lost == LOST_LATER_RECORDS &&
	    !record->origin.port_id[0]) {
		/* A page of the ledger cannot be read, so anything after it may be missing. */
		ret->member = stored->member;
		ret->time = MAX(ret->time, stored->timeline.watched.until);
		return true;
	}
	(void)link_id_of(origin_key(&record->origin), link_id);
	return text_equal(link_id, stored->link_id);
}

void stored_timeline_book(struct stored_timeline *stored, struct store *store, const char *port_id)
{
	stored->member = link_id_of(port_id, stored->link_id);

	CLEANUP(cursor_free)
	struct cursor *commands = ledger_select(sql_prepare(
		store->db,
		"SELECT " EVENT_COLUMNS " FROM events WHERE type IN ('command',"
		" 'verification') AND port_id IN (" MEMBERS_OF_LINK ") ORDER BY seq, rowid",
		"s", stored->link_id));
	struct fact fact;

	for (struct record *record; (record = cursor_take(commands)); record_free(record))
		if (read_fact(stored, record, &fact))
			timeline_book(&stored->timeline, &fact);
}

/* Nothing from before a link-up bears on the downs after it, except what is rare: descriptions,
 * commands and actions. After the period, what matters is what reaches back into it, and the
 * next edge, which tells whether an up was lost. A snapshot,
 * which is long, matters only as the end of the time in which a down can be explained. */
static struct cursor *select_events(struct store *store, const char *port_id, struct period period,
				    const struct stored_timeline *stored)
{
	int64_t up_seq = sql_integer(
		store->db, 0,
		"SELECT seq, max(wall) FROM events WHERE port_id = ? AND type = 'link-up'"
		" AND wall < ?",
		"si", port_id, period.since - MARGIN);

	return ledger_select(sql_prepare(
		store->db,
		"SELECT " EVENT_COLUMNS " FROM events AS this WHERE port_id = ?1 AND"
		" NOT (?7 AND type = 'link-up') AND ("
		" type IN ('command', 'action') OR"
		" seq IN (SELECT max(seq) FROM events WHERE port_id = ?1 AND seq <= ?2 AND"
		"  type IN ('port', 'health') GROUP BY type) OR"
		" (seq >= ?2 OR wall >= ?3) AND (type IN ('port', 'gap') OR"
		"  type = 'link-down' AND (wall <= ?4 OR instr(record, '\"since\"') AND"
		"   NOT instr(record, '\"thinned\"')) OR"
		"  seq = (SELECT seq FROM events WHERE port_id = ?1 AND seq >= ?2 AND wall > ?4 AND"
		"   type IN ('link-down', 'link-up') ORDER BY seq LIMIT 1) OR"
		"  wall <= ?4 AND (type IN ('link-up', 'reconfigure', 'host-cause') OR"
		"   instr(?5, type) OR"
		"   type = 'snapshot' AND EXISTS (SELECT 1 FROM events WHERE port_id = ?1 AND"
		"    type = 'reconfigure') AND EXISTS (SELECT 1 FROM events WHERE port_id = ?1 AND"
		"    seq BETWEEN this.seq AND this.seq + ?6 AND type = 'reconfigure'))))"
		" ORDER BY seq, rowid",
		"siiisii", port_id, up_seq, period.since,
		MIN(period.until, NEVER - MARGIN) + MARGIN, stored->other_types, SETTLE_TIMEOUT,
		(int64_t)stored->only_counts));
}

/* Of the records that are not selected, the timeline needs the last before a port is found again.
 */
static void note_silence(struct timeline *timeline, struct store *store, const struct record *found)
{
	int64_t heard = sql_integer(
		store->db, 0,
		"SELECT max(wall) FROM (SELECT * FROM (SELECT wall FROM events WHERE port_id = ?1 "
		"AND"
		" seq < ?2 ORDER BY seq DESC LIMIT 1) UNION ALL SELECT max_wall FROM blocks WHERE"
		" port_id = ?1 AND last_seq < ?2)",
		"si", origin_key(&found->origin), found->seq);

	ARRAY_ADD(timeline->heard, (struct period){ heard, heard });
}

void stored_timeline_load(struct stored_timeline *stored, struct store *store, const char *port_id,
			  struct period period, int64_t watched_until)
{
	CLEANUP(cursor_free) struct cursor *events = merge_new();
	struct timeline *timeline = &stored->timeline;
	struct timeline_walk walk;
	struct fact fact;

	stored_timeline_book(stored, store, port_id);
	timeline->watched = (struct period){ TIMESTAMP_MAX, watched_until };

	STATEMENT members = sql_prepare(store->db, MEMBERS_OF_LINK, "s", stored->link_id);

	while (sql_next(members)) {
		struct period watched = port_watched(store, sql_text(members, 0));

		timeline->watched.since = MIN(timeline->watched.since, watched.since);
		timeline->watched.until = MAX(timeline->watched.until, watched.until);
		merge_add(events, select_events(store, sql_text(members, 0), period, stored));
	}

	walk_begin(&walk, timeline);
	for (struct record *record; (record = cursor_take(events)); record_free(record)) {
		if (!read_fact(stored, record, &fact))
			continue;
		if (fact.kind == FACT_PORT && fact.flags & IS_FOUND && fact.time >= period.since)
			note_silence(timeline, store, record);
		fact_intern(&fact, NULL, &stored->texts);
		walk_step(&walk, &fact);
		if (stored->visit)
			stored->visit(stored->context, record);
	}
	walk_end(&walk);
}
