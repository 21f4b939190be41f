/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The times in which a port's downs and unplugs are somebody's plan. Maintenances add up. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/units.h"

/* One must end within this of being asked for. */
#define MAINTENANCE_AHEAD (7 * DAY)
#define MAINTENANCE_MAX_REASON 200

struct maintenance {
	int64_t since, until; /* the second is no longer part of it */
	bool in_retrospect;   /* it was over when it was asked for */
	char reason[MAINTENANCE_MAX_REASON + 1];
};

typedef ARRAY_OF(struct maintenance) maintenance_list;

/* Returns it, or NULL if those times cannot be asked for at `now`. `reason` may be NULL. */
const struct maintenance *maintenance_book(maintenance_list *list, int64_t since, int64_t until,
					   const char *reason, int64_t now);
/* Ends those that have begun, or `all`. Returns whether there were any. */
bool maintenance_end(maintenance_list *list, int64_t now, bool all);
/* Of those that cover the time, the one that lasts longest; or NULL. */
const struct maintenance *maintenance_at(const maintenance_list *list, int64_t at);
