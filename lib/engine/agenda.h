/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to the top of lib/engine: the ports, in the order in which they are due. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/units.h"

struct appointment {
	int64_t at;
	uint64_t rank; /* of those that are due together, the lowest goes first */
	size_t place;  /* in the heap, from 1; 0 while it is in none */
};

/* A binary heap. It starts zeroed. */
typedef ARRAY_OF(struct appointment *) agenda;

/* NEVER takes it off the agenda. */
void agenda_set(agenda *heap, struct appointment *appointment, int64_t at);

/* NULL if nothing is due. */
static inline struct appointment *agenda_first(const agenda *heap)
{
	return heap->count ? heap->items[0] : NULL;
}
