// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/maintenance.h"

#include "base/text.h"

const struct maintenance *maintenance_book(maintenance_list *list, int64_t since, int64_t until,
					   const char *reason, int64_t now)
{
	if (until <= since || until > now + MAINTENANCE_AHEAD)
		return NULL;

	struct maintenance *booked =
		ARRAY_ADD(*list, (struct maintenance){ .since = since, .until = until });

	booked->in_retrospect = until <= now;
	TEXT_COPY(booked->reason, reason ?: "no reason given");
	return booked;
}

bool maintenance_end(maintenance_list *list, int64_t now, bool all)
{
	bool any = false;

	ARRAY_EACH(booked, *list) {
		if (!all && booked->since > now)
			continue;
		any |= booked->until > now;
		booked->until = MIN(booked->until, now);
	}
	return any;
}

const struct maintenance *maintenance_at(const maintenance_list *list, int64_t at)
{
	const struct maintenance *longest = NULL;

	ARRAY_EACH(booked, *list)
		if (at >= booked->since && at < booked->until &&
		    (!longest || booked->until > longest->until))
			longest = booked;
	return longest;
}
