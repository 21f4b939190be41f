// SPDX-License-Identifier: GPL-2.0-or-later
/* What a daemon that starts takes over from the last one. */
#include "base/text.h"
#include "store/internal.h"

/* The engine's means are over 5 minutes. */
#define RECALLED_SAMPLES (6 * MINUTE)
/* Snapshots are slow to read, and a storm that has not been thinned yet has many. */
#define RECALLED_SNAPSHOTS 2000

json_t *store_state(struct store *store)
{
	json_t *state = ledger_get_state(store->db), *value;
	const char *key;
	void *next;

	json_object_foreach_safe(state, next, key,
				 value) if (!strncmp(key, OWN_KEY, strlen(OWN_KEY)))
		json_object_del(state, key);
	return state;
}

int64_t store_last_heard(struct store *store, const char *port_id)
{
	const struct ring *ring = store_ring(store, port_id);
	/* A gap that the store has made is no sign of life. */
	int64_t event =
		sql_integer(store->db, 0,
			    "SELECT wall FROM events WHERE port_id = ? AND (type != 'gap' OR"
			    " instr(record, '\"boot_id\"')) ORDER BY seq DESC LIMIT 1",
			    "s", port_id);

	return MAX(CLAMP(event, 0, SEQ_LIMIT), ring ? ring_latest(ring).max_wall : 0);
}

/* The window, and from before it what may still hold: each port's last description, link event,
 * health, baseline and so on, and actions that were carried out. */
static void add_events(struct store *store, int64_t from, struct cursor *records)
{
	merge_add(records,
		  ledger_select(sql_prepare(
			  store->db,
			  "SELECT record, max(seq), wall, port_id FROM events WHERE seq <= ? AND "
			  "(type IN ('link-up', 'link-down', 'incident') OR " STANDING_EVENTS
			  ") GROUP BY port_id, " STANDING_KINDS " ORDER BY 2",
			  "i", from)));
	/* The LIMIT keeps SQLite from counting a port's snapshots again for each of them. */
	merge_add(records,
		  ledger_select(sql_prepare(
			  store->db,
			  "SELECT " EVENT_COLUMNS " FROM events WHERE seq > ?1 AND (type NOT IN"
			  " ('snapshot', 'outage') OR rowid IN (SELECT events.rowid FROM (SELECT"
			  "  port_id AS port, (SELECT seq FROM events WHERE port_id = ports.port_id"
			  "   AND type = 'snapshot' ORDER BY seq DESC LIMIT 1 OFFSET ?2) AS older"
			  "  FROM ports LIMIT -1) CROSS JOIN events WHERE port_id = port AND"
			  "  type = 'snapshot' AND seq > max(?1, ifnull(older, 0))))"
			  " ORDER BY seq, rowid",
			  "ii", from, (int64_t)RECALLED_SNAPSHOTS)));
}

/* A down whose up was lost would pass for an outage that lasted until the next. */
static struct record *lost_up(struct store *store, const struct record *down)
{
	STATEMENT next = sql_prepare(
		store->db,
		"SELECT type FROM events WHERE port_id = ? AND seq > ? AND type IN ('link-down',"
		" 'link-up') ORDER BY seq LIMIT 1",
		"si", origin_key(&down->origin), down->seq);

	return sql_next(next) && text_equal(sql_text(next, 0), "link-down")
		       ? record_new(RECORD_LINK_UP, &down->origin, down->at)
		       : NULL;
}

static void find_incomplete(struct store *store, struct map *ports)
{
	STATEMENT rows = sql_prepare(store->db,
				     "SELECT DISTINCT port_id FROM events WHERE type = 'gap' AND"
				     " instr(record, '\"lost\":\"events\"')",
				     "");

	while (sql_next(rows))
		map_obtain(ports, sql_text(rows, 0))->value = store;
}

struct recalling {
	int64_t window_us;
	void (*recall)(void *context, const struct record *record);
	void *context;
	int64_t reached; /* an attempt that met damage has given those up to here */
};

static void give(struct store *store, struct recalling *recalling, const struct record *record,
		 const struct map *incomplete)
{
	CLEANUP(record_free) struct record *up = NULL;

	if (!store->blind)
		standing_note(&store->standing, record, WRITE_NOTHING);
	/* The store's own gaps are not of their place in time, and would upset the engine's clock.
	 */
	if (record->type == RECORD_GAP && gap_is_of_storage(record) &&
	    record->gap.lost != LOST_POLICY_STATE)
		return;
	recalling->recall(recalling->context, record);
	if (record->type == RECORD_LINK_DOWN && map_get(incomplete, origin_key(&record->origin)))
		up = lost_up(store, record);
	if (up)
		recalling->recall(recalling->context, up);
}

static int recall_all(struct store *store, void *context)
{
	struct recalling *recalling = context;
	int64_t from = seq_of_age(store, store_last_seq(store), recalling->window_us);
	int64_t given = recalling->reached;
	CLEANUP(cursor_free) struct cursor *records = merge_new();
	struct map incomplete = {};

	find_incomplete(store, &incomplete);
	add_events(store, from, records);
	/* A port's health rests on its last samples. */
	MAP_EACH(slot, store->slots) {
		const struct ring *ring = store_ring(store, slot->key);
		int64_t after = ring ? MAX(ring_latest(ring).last_seq - RECALLED_SAMPLES, 0) : 0;

		if (ring)
			merge_add(records,
				  ring_samples(ring, (struct span){ after, NEVER, 0, NEVER }));
	}
	for (struct record *record; !ledger_has_failed(store) && (record = cursor_take(records));
	     record_free(record)) {
		if (record->seq <= given)
			continue;
		give(store, recalling, record, &incomplete);
		recalling->reached = record->seq;
	}
	map_clear(&incomplete, NULL);
	return 0;
}

void store_recall(struct store *store, int64_t window_us,
		  void (*recall)(void *context, const struct record *record), void *context)
{
	struct recalling recalling = { window_us, recall, context, 0 };
	bool overtaken;

	if (store_ask(store, recall_all, &recalling, &overtaken) < 0 || store->blind)
		return;

	CLEANUP(json_decref) json_t *state = ledger_get_state(store->db);

	json_object_clear(store->standing.state);
	standing_note_commit(&store->standing, state, store->stored_seq, WRITE_NOTHING);
	age_save(store);
	store->standing.whole = true;
	standing_save(&store->standing, false);
}
