// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/link/link.h"

void tally_add(tally *list, struct tally_entry entry)
{
	if (list->count == RULE_MAX_COUNT)
		ARRAY_REMOVE(*list, list->items);
	ARRAY_ADD(*list, entry);
}

/* A minute starts with its first event, so that one burst never counts as two. */
void tally_add_minute(tally *list, int64_t at, bool in_grace)
{
	/* Samples a minute apart are never exactly so. */
	if (!list->count || at - tally_back(list, 0)->at >= MINUTE - SECOND)
		tally_add(list, (struct tally_entry){ .at = at, .count = 1, .in_grace = in_grace });
}

struct tally_entry *tally_back(const tally *list, size_t age)
{
	return age < list->count ? &list->items[list->count - 1 - age] : NULL;
}

void tally_remove(tally *list, int64_t from, int64_t until)
{
	size_t kept = 0;

	ARRAY_EACH(entry, *list)
		if (entry->at < from || entry->at > until)
			list->items[kept++] = *entry;
	list->count = kept;
}
