// SPDX-License-Identifier: GPL-2.0-or-later
/* What a ledger is given in place of the records that it has lost. */
#include "base/text.h"
#include "base/timestamp.h"
#include "store/internal.h"
#include "store/salvage.h"

struct mending {
	struct store *store;
	sqlite3 *db;
	bool was_empty;
	int result;
};

static void add(struct mending *mending, const struct record *record)
{
	int r = mending->result ?: ledger_add_event(mending->db, record);

	mending->result = MIN(r, 0);
}

static struct origin origin_of(const struct mending *mending, const char *port_id)
{
	STATEMENT latest = sql_prepare(
		mending->db,
		"SELECT json_extract(record, '$.port'), json_extract(record, '$.host') FROM events"
		" WHERE port_id = ? ORDER BY seq DESC LIMIT 1",
		"s", port_id);
	const struct ring *ring = store_ring(mending->store, port_id);
	struct origin origin = ring ? ring->origin : (struct origin){};

	if (sql_next(latest)) {
		TEXT_COPY(origin.port, sql_text(latest, 0));
		TEXT_COPY(origin.host, sql_text(latest, 1));
	}
	TEXT_COPY(origin.port_id, port_id);
	if (!origin.port[0])
		TEXT_COPY(origin.port, port_id);
	return origin;
}

/* An outage whose down is lost lasted until the link was next up. */
static int64_t end_of_loss(const struct mending *mending, const char *port_id,
			   const struct ledger_loss *loss)
{
	int64_t until = loss->until == NEVER ? mending->store->mend_time : loss->until;
	STATEMENT next =
		sql_prepare(mending->db,
			    "SELECT wall, type = 'link-up' FROM events WHERE port_id = ? AND"
			    " seq > ? AND type IN ('link-down', 'link-up') ORDER BY seq",
			    "si", port_id, loss->seq);
	bool found = sql_next(next);

	if (loss->link == LINK_DOWN || (!loss->port_id[0] && loss->lost == LOST_EVENTS && found &&
					sqlite3_column_int(next, 1)))
		return MAX(until,
			   found ? sqlite3_column_int64(next, 0) : mending->store->mend_time);
	return until;
}

static void note_policy_lost(struct mending *mending, const char *port_id)
{
	int r = mending->result
			?: sql_run(mending->db,
				   "INSERT OR REPLACE INTO state VALUES (? || ?, 'true')", "ss",
				   POLICY_LOST_KEY, port_id);

	mending->result = MIN(r, 0);
}

/* A later health has the drains that hold. It does not have all of a hold. */
static bool is_policy_lost(const struct mending *mending, const char *port_id,
			   const struct ledger_loss *loss)
{
	return loss->of_policy && !mending->store->standing.whole && !mending->was_empty &&
	       !sql_integer(
		       mending->db, 0,
		       "SELECT json_extract(record, '$.state') != 'critical' OR"
		       " json_extract(record, '$.drains') IS NOT NULL FROM events WHERE"
		       " port_id = ? AND type = 'health' AND seq > ? ORDER BY seq DESC LIMIT 1",
		       "si", port_id, loss->seq);
}

static void mark_port(struct mending *mending, const char *port_id, const struct ledger_loss *loss)
{
	struct origin origin = origin_of(mending, port_id);
	int64_t since = loss->since;

	if (loss->of_gap)
		since = MIN(since,
			    sql_integer(mending->db, 0,
					"SELECT wall FROM events WHERE port_id = ? AND seq < ?"
					" AND wall < ? ORDER BY seq DESC LIMIT 1",
					"sii", port_id, loss->seq, since));

	int64_t until = CLAMP(end_of_loss(mending, port_id, loss), 0, TIMESTAMP_MAX - 1);
	CLEANUP(record_free)
	struct record *gap = gap_of_cause(&origin, loss->seq, CLAMP(since, 0, until), until,
					  loss->lost, mending->store->mend_cause);

	add(mending, gap);
	/* Only its ring may be left to tell of the port. */
	if (!loss->port_id[0] && mending->result == 0)
		mending->result = MIN(ledger_note_port(mending->db, gap), 0);
	if (is_policy_lost(mending, port_id, loss))
		note_policy_lost(mending, port_id);
}

static void mark(struct mending *mending, const struct ledger_loss *loss)
{
	STATEMENT known = sql_prepare(mending->db, "SELECT port_id FROM ports", "");
	struct map ports = {};

	if (loss->port_id[0]) {
		mark_port(mending, loss->port_id, loss);
		return;
	}
	while (sql_next(known))
		(void)map_obtain(&ports, sql_text(known, 0));
	MAP_EACH(slot, mending->store->slots)
		(void)map_obtain(&ports, slot->key);
	MAP_EACH(port, ports)
		mark_port(mending, port->key, loss);
	map_clear(&ports, NULL);
}

/* The daemon's heartbeat is stored after all events from before it. */
static struct ledger_loss lost_end(const struct store *store, sqlite3 *db, bool is_empty)
{
	int64_t since = sql_integer(
		db, 0,
		"SELECT max(wall, ifnull((SELECT CAST(value AS INTEGER) FROM state WHERE key ="
		" 'alive'), 0)) FROM events ORDER BY seq DESC LIMIT 1",
		"");

	return (struct ledger_loss){ .lost = LOST_EVENTS,
				     .seq = store->stored_seq,
				     .since = is_empty ? 0 : MIN(since, store->mend_time),
				     .until = NEVER,
				     .of_policy = true };
}

int ledger_mend(struct store *store, sqlite3 *db, const struct ledger_loss *losses, size_t count)
{
	int64_t reached = sql_integer(db, 0, "SELECT max(seq) FROM events", "");
	struct mending mending = { store, db, .was_empty = !reached };
	struct ledger_loss end = lost_end(store, db, mending.was_empty);

	for (size_t i = 0; i < count; i++)
		if (losses[i].lost == LOST_EVENTS)
			reached = losses[i].until == NEVER ? NEVER : MAX(reached, losses[i].seq);
	if (count || store->file.damaged || reached < store->standing.last_seq) {
		MAP_EACH(port, store->standing.ports)
			ARRAY_EACH(record, *(struct record_list *)port->value)
				add(&mending, *record);
		mending.result = mending.result ?: ledger_put_state(db, store->standing.state);
	}

	for (size_t i = 0; i < count; i++) {
		struct ledger_loss loss = losses[i];

		if (loss.lost == LOST_EVENTS && loss.until == NEVER)
			loss.seq = MAX(loss.seq, store->stored_seq);
		mark(&mending, &loss);
	}
	if (reached < store->stored_seq) {
		mark(&mending, &end);
		/* Of a ledger that is being rebuilt, or cannot be read, there is more to say. */
		if (store->db && !store->blind)
			store_note_damage(store, "the ledger lacks its latest events; that time is "
						 "marked as a gap");
	}
	if (mending.was_empty && store->stored_seq && !store->standing.whole)
		note_policy_lost(&mending, "*");
	return mending.result;
}
