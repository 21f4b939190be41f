// SPDX-License-Identifier: GPL-2.0-or-later
/* Which optic a link had, from one description of its port to the next. */
#include "timeline/timeline.h"

/* The link may have come up a moment before the new optic was read. */
static void mark_swap(struct timeline *timeline, int64_t now)
{
	for (size_t i = timeline->downs.count; i--;) {
		struct down *down = &timeline->downs.items[i];

		if (down->installation != timeline->installations.count - 1 ||
		    (!down->open && now - down->period.until > EPISODE_GAP))
			break;
		down->swapped = true;
		if (!down->member)
			break;
	}
}

void timeline_install(struct timeline *timeline, const struct fact *port, int64_t now)
{
	struct installation *last =
		&timeline->installations.items[timeline->installations.count - 1];
	struct installation next = { .period.since = now,
				     .read_at = now,
				     .vendor = port->texts[FACT_VENDOR],
				     .part = port->texts[FACT_PART],
				     .serial = port->texts[FACT_SERIAL],
				     .firmware = port->texts[FACT_FIRMWARE],
				     .port = port->member && last->port ? last->port
									: port->texts[FACT_NAME],
				     .lanes = (int)port->count };
	bool was_known = last->serial || last->part;

	/* A port is found before its optic is read, and a busy optic is still there. */
	if (!next.serial && !next.part) {
		if (port->flags & IS_DOWN && !last->removed_at)
			last->removed_at = now;
		last->lanes = last->lanes ?: next.lanes;
		return;
	}
	next.swapped_in = was_known && !same_optic(last, &next);
	if (!next.swapped_in &&
	    (!last->firmware || !next.firmware || last->firmware == next.firmware)) {
		next.period = last->period;
		next.read_at = was_known ? last->read_at : now;
		next.firmware = next.firmware ?: last->firmware;
		next.lanes = next.lanes ?: last->lanes;
		next.swapped_in = last->swapped_in;
		*last = next;
		return;
	}
	if (next.swapped_in)
		mark_swap(timeline, now);
	last->period.until = now;
	ARRAY_ADD(timeline->installations, next);
}
