/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to the store. */
#pragma once

#include "base/map.h"
#include "store/ledger.h"
#include "store/query.h"
#include "store/ring.h"

struct ring_slot {
	struct ring *ring; /* NULL if it cannot be opened */
	bool retry;
	struct error trouble; /* empty if there is none */
	struct record *gap;   /* the samples that were dropped meanwhile */
};

struct store {
	char *directory;
	struct store_limits limits;
	int lock_fd;
	sqlite3 *db;
	int ledger_error;
	struct error trouble; /* with the ledger; empty if there is none */
	struct error damage;  /* a ledger was set aside during this run */
	struct map slots;     /* by port id */

	/* What the ledger has not taken yet. */
	struct record_list backlog;
	json_t *unsaved_state;

	int64_t synced_seq, expired_seq; /* when each was last done */
	int64_t expiry_seq;		 /* what is older has been dropped */
};

/* NULL if the port has none. */
struct ring *store_ring(const struct store *store, const char *port_id);

/* The events of a query that the ledger has not taken yet. */
struct cursor *backlog_cursor(const struct store *store, const struct query *query);

/* Copy the blocks in the windows of incidents from the rings to the ledger. */
int freeze_windows(struct store *store, int64_t now_seq);
