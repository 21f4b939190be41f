// SPDX-License-Identifier: GPL-2.0-or-later
/* An incident's telemetry is copied out of the ring block by block, as the blocks are sealed. The
 * ledger says how far each window has come, so a restart just goes on. */
#include "base/text.h"
#include "store/internal.h"
#include "store/pace.h"

static int copy_blocks(sqlite3 *db, const struct ring *ring, const char *port_id,
		       struct span window)
{
	CLEANUP(bytes) struct bytes block = {};
	struct tier_walk walk = tier_walk_from(&ring->samples, ring->fd, window.after);
	int r = 0;

	while (r >= 0 && tier_walk_next(&walk) && walk.header.first_seq < window.before) {
		if (span_overlaps(&window, &walk.header) && tier_walk_read(&walk, &block) == 0)
			r = ledger_add_block(db, port_id, &block, false);
		pace();
	}
	return r;
}

static int freeze(struct store *store, const char *id, const char *port_id, struct span window,
		  int64_t now_seq)
{
	struct ring *ring = store_ring(store, port_id);
	bool over = now_seq > window.before + MINUTE;
	bool parked = ring && ring->fd < 0;
	int r = 0;

	if (parked && (!over || ring_wake(ring) < 0))
		return 0;
	/* A port that has fallen silent would never fill its block. */
	if (ring && over && ring->open.header.rows && ring->open.header.first_seq < window.before)
		r = ring_seal(ring);
	if (ring && r >= 0)
		r = copy_blocks(store->writer, ring, port_id, window);
	if (parked)
		ring_park(ring);

	int64_t copied = over ? window.before : ring ? ring->samples.last.last_seq : 0;

	if (r >= 0 && copied > window.after)
		r = sql_run(store->writer, "UPDATE windows SET copied_seq = ? WHERE id = ?", "is",
			    MIN(copied, window.before - 1), id);
	return r;
}

int freeze_windows(struct store *store, int64_t now_seq)
{
	STATEMENT open = sql_prepare(store->db,
				     "SELECT id, port_id, copied_seq, until_seq FROM windows WHERE "
				     "copied_seq < until_seq LIMIT 1024",
				     "");
	int r = 0;

	while (r >= 0 && sql_next(open)) {
		CLEANUP(free) char *id = must(strdup(sql_text(open, 0)));
		CLEANUP(free) char *port_id = must(strdup(sql_text(open, 1)));
		struct span window = { sqlite3_column_int64(open, 2),
				       MIN(sqlite3_column_int64(open, 3), SEQ_LIMIT) + 1, 0,
				       NEVER };

		r = freeze(store, id, port_id, window, now_seq);
		pace();
	}
	return MIN(r, 0);
}
