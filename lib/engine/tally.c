// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/state.h"

void tally_add(struct tally *tally, struct tally_entry entry)
{
	if (tally->length == RULE_MAX_COUNT) {
		tally->first = (tally->first + 1) % RULE_MAX_COUNT;
		tally->length--;
	}
	tally->entries[(tally->first + tally->length++) % RULE_MAX_COUNT] = entry;
}

/* A minute starts with its first event, so that one burst never counts as two. */
void tally_add_minute(struct tally *tally, int64_t at, bool in_grace)
{
	/* Samples a minute apart are never exactly so. */
	if (!tally->length || at - tally_back(tally, 0)->at >= MINUTE - SECOND)
		tally_add(tally,
			  (struct tally_entry){ .at = at, .count = 1, .in_grace = in_grace });
}

struct tally_entry *tally_back(const struct tally *tally, size_t age)
{
	size_t index = (tally->first + tally->length - 1 - age) % RULE_MAX_COUNT;

	return age < tally->length ? (struct tally_entry *)&tally->entries[index] : NULL;
}

void tally_remove(struct tally *tally, int64_t from, int64_t until)
{
	size_t length = tally->length;

	tally->length = 0;
	for (size_t i = 0; i < length; i++) {
		struct tally_entry entry = tally->entries[(tally->first + i) % RULE_MAX_COUNT];

		if (entry.at < from || entry.at > until)
			tally_add(tally, entry);
	}
}
