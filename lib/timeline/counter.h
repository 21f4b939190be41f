/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a cumulative counter grows from one reading to the next. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed. */
struct counter {
	double value;
	int64_t at, since; /* when it was read, and when it was read before that */
	bool known;
};

/* Takes a reading, and returns the growth since the last: NAN if there is none to compare with, and
 * negative if the counter was reset. What it counted up to the reading that shows the reset is not
 * known to be new. From there on it counts again, so 200, 0, 50 has grown by 50. */
double counter_follow(struct counter *counter, double value, int64_t now);
