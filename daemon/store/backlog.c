// SPDX-License-Identifier: GPL-2.0-or-later
/* The events that wait in memory for a ledger that cannot be written. */
#include "base/text.h"
#include "store/internal.h"

#define BACKLOG_MAX 10000

void gap_of_failure(struct record **gap, const struct origin *origin,
		    const struct block_header *extent, enum lost lost)
{
	if (!*gap)
		*gap = RECORD_NEW(RECORD_GAP, origin, {},
				  .gap = { .since = KNOWN(extent->min_wall),
					   .why = "the disk could not be written",
					   .why_code = GAP_DISK_FAILED,
					   .lost = lost });
	(*gap)->seq = extent->last_seq;
	(*gap)->at.wall = extent->max_wall;
}

/* Past its limit, the backlog takes only one gap for each port. `standing` has what still holds. */
void store_keep_for_later(struct store *store, const struct record *record)
{
	struct block_header lost = { .last_seq = record->seq,
				     .min_wall = record_since(record),
				     .max_wall = record->at.wall };
	struct record_list *backlog = &store->backlog;
	size_t at = BACKLOG_MAX;

	if (backlog->count < BACKLOG_MAX) {
		record_list_add(backlog, record_copy(record));
		return;
	}
	while (at < backlog->count &&
	       !text_equal(origin_key(&backlog->items[at]->origin), origin_key(&record->origin)))
		at++;
	if (at == backlog->count)
		record_list_add(backlog, NULL);
	gap_of_failure(&backlog->items[at], &record->origin, &lost, LOST_EVENTS);
	store->mend_time = store->mend_time ?: store_wall_time();
	store->mend_cause = store->mend_cause ?: GAP_DAMAGED;
	store->restage = true;
}
