// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/pace.h"

#include <time.h>

#include "base/memory.h"
#include "base/units.h"

#define SLICE (10 * MILLISECOND)

/* Not a member of the store, since cursors and SQLite's callbacks know of none. */
static struct {
	void (*yield)(void *context);
	void *context;
	int64_t due;
} pacer;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
	return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

void pace_set(void (*yield)(void *context), void *context)
{
	pacer.yield = yield;
	pacer.context = context;
	pacer.due = now() + SLICE;
}

void pace(void)
{
	if (!pacer.yield || now() < pacer.due)
		return;

	void (*yield)(void *context) = TAKE(pacer.yield);

	yield(pacer.context);
	pace_set(yield, pacer.context);
}
