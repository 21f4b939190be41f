// SPDX-License-Identifier: GPL-2.0-or-later
/* What a daemon that starts takes over from the last one. */
#include "store/internal.h"

#define RECALL_MAX 100000
/* The engine's means are over 5 minutes. */
#define RECALLED_SAMPLES (6 * MINUTE)

json_t *store_state(struct store *store)
{
	return ledger_get_state(store->db);
}

int64_t store_last_seq(struct store *store)
{
	int64_t seq = sql_integer(store->db, 0, "SELECT max(seq) FROM events", "");

	MAP_EACH(slot, store->slots)
		if (store_ring(store, slot->key))
			seq = MAX(seq, ring_latest(store_ring(store, slot->key)).last_seq);
	return CLAMP(seq, 0, SEQ_LIMIT - 1);
}

int64_t store_last_heard(struct store *store, const char *port_id)
{
	const struct ring *ring = store_ring(store, port_id);
	int64_t event = sql_integer(
		store->db, 0, "SELECT wall FROM events WHERE port_id = ? ORDER BY seq DESC LIMIT 1",
		"s", port_id);

	return MAX(CLAMP(event, 0, SEQ_LIMIT), ring ? ring_latest(ring).max_wall : 0);
}

/* The window, and from before it what may still hold: each port's last description, link event,
 * health, baseline and so on, and actions that were carried out. Then the last samples, which its
 * health rests on. */
void store_recall(struct store *store, int64_t window_us,
		  void (*recall)(void *context, const struct record *record), void *context)
{
	int64_t from = MAX(store_last_seq(store) - window_us,
			   sql_integer(store->db, 0,
				       "SELECT seq FROM events ORDER BY seq DESC LIMIT 1 OFFSET ?",
				       "i", (int64_t)RECALL_MAX));
	CLEANUP(cursor_free) struct cursor *records = merge_new();

	merge_add(records,
		  ledger_select(sql_prepare(
			  store->db,
			  "SELECT record, max(seq), wall, port_id FROM events WHERE seq <= ? AND "
			  "(type IN ('link-up', 'link-down', 'incident') OR " STANDING_EVENTS
			  ") GROUP BY port_id, " STANDING_KINDS " ORDER BY 2",
			  "i", from)));
	merge_add(records,
		  ledger_events(store->db, NULL, NULL, (struct span){ from, NEVER, 0, NEVER }));
	MAP_EACH(slot, store->slots) {
		const struct ring *ring = store_ring(store, slot->key);
		int64_t after = ring ? MAX(ring_latest(ring).last_seq - RECALLED_SAMPLES, 0) : 0;

		if (ring)
			merge_add(records,
				  ring_samples(ring, (struct span){ after, NEVER, 0, NEVER }));
	}
	for (struct record *record; (record = cursor_take(records)); record_free(record))
		recall(context, record);
}
