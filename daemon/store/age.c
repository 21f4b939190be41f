// SPDX-License-Identifier: GPL-2.0-or-later
/* How old a record is. seq runs with the boot clock, which is right, but leaps to the wall clock at
 * each start, which may be wrong by years. So the leaps are remembered, and do not count. */
#include "store/internal.h"

#define LEAPS_KEY OWN_KEY "leaps"
/* A shorter one, such as a reboot, counts as time that has passed. */
#define SHORTEST_LEAP HOUR
#define MAX_LEAPS 256

static int64_t end_of(const json_t *leap, size_t which)
{
	return CLAMP(json_integer_value(json_array_get(leap, which)), 0, SEQ_LIMIT);
}

void age_save(struct store *store)
{
	json_object_set(store->unsaved_state, LEAPS_KEY, store->leaps);
	json_object_set(store->standing.state, LEAPS_KEY, store->leaps);
}

void store_note_leap(struct store *store, int64_t from, int64_t to)
{
	if (!from || to - from < SHORTEST_LEAP)
		return;
	json_array_append_new(store->leaps, json_pack("[II]", (json_int_t)from, (json_int_t)to));
	/* The oldest two become one, by which nothing gets older. */
	if (json_array_size(store->leaps) > MAX_LEAPS) {
		json_array_set(json_array_get(store->leaps, 1), 0,
			       json_array_get(json_array_get(store->leaps, 0), 0));
		json_array_remove(store->leaps, 0);
	}
	age_save(store);
}

void age_load(struct store *store, const json_t *state)
{
	json_t *leaps = json_object_get(state, LEAPS_KEY);

	store->leaps = must(json_is_array(leaps) ? json_deep_copy(leaps) : json_array());
	if (leaps)
		return;

	/* Release 0.1.0 noted none, but one that was too far shows in its latest record. */
	STATEMENT last = sql_prepare(store->db,
				     "SELECT wall, seq FROM events ORDER BY seq DESC LIMIT 1", "");

	if (sql_next(last))
		store_note_leap(store, CLAMP(sqlite3_column_int64(last, 0), 0, SEQ_LIMIT),
				CLAMP(sqlite3_column_int64(last, 1), 0, SEQ_LIMIT));
}

int64_t seq_of_age(const struct store *store, int64_t now_seq, int64_t age)
{
	for (size_t i = json_array_size(store->leaps); i--;) {
		const json_t *leap = json_array_get(store->leaps, i);
		int64_t since_leap = MAX(now_seq - end_of(leap, 1), 0);

		if (since_leap >= age)
			break;
		age -= since_leap;
		now_seq = MIN(now_seq, end_of(leap, 0));
	}
	return now_seq - age;
}
