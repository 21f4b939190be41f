/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records bear the time of the host's clock, which may be wrong for a while. When it is then set,
 * nothing is recorded under the true times of that while, so they become a gap of every port. */
#pragma once

#include "ports/port.h"

struct watched_period {
	int64_t since, until;
};

struct wall_clock {
	struct ports *ports;
	struct timer timer;
	int64_t offset; /* from the boot clock */
	/* What the clock said while the daemon ran, between its leaps. The last is still open. */
	ARRAY_OF(struct watched_period) periods;
	int64_t unseen_since; /* NEVER unless the start has left a gap to record */
};

/* Before the ports are found. It corrects when the last run says that it last heard of them. */
void wall_clock_load(struct wall_clock *clock, struct loop *loop, struct ports *ports);
/* After that. */
void wall_clock_begin(struct wall_clock *clock);
void wall_clock_clear(struct wall_clock *clock);
