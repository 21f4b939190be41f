// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/agenda.h"

static bool is_before(const struct appointment *a, const struct appointment *b)
{
	return a->at != b->at ? a->at < b->at : a->rank < b->rank;
}

static void put(agenda *heap, struct appointment *appointment, size_t place)
{
	heap->items[place - 1] = appointment;
	appointment->place = place;
}

/* Fills the hole at `place`, after moving it up or down to where the appointment belongs. */
static void settle(agenda *heap, struct appointment *appointment, size_t place)
{
	for (; place > 1 && is_before(appointment, heap->items[place / 2 - 1]); place /= 2)
		put(heap, heap->items[place / 2 - 1], place);
	for (size_t child; (child = 2 * place) <= heap->count; place = child) {
		child += child < heap->count &&
			 is_before(heap->items[child], heap->items[child - 1]);
		if (!is_before(heap->items[child - 1], appointment))
			break;
		put(heap, heap->items[child - 1], place);
	}
	put(heap, appointment, place);
}

void agenda_set(agenda *heap, struct appointment *appointment, int64_t at)
{
	size_t place = appointment->place;

	appointment->at = at;
	if (at != NEVER) {
		if (!place)
			ARRAY_ADD(*heap, appointment);
		settle(heap, appointment, place ?: heap->count);
	} else if (place) {
		struct appointment *last = heap->items[--heap->count];

		appointment->place = 0;
		if (last != appointment)
			settle(heap, last, place);
	}
}
