/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Selects the events of a link for lib/timeline, which alone decides what they mean. */
#pragma once

#include "store/internal.h"
#include "timeline/timeline.h"

/* It starts zeroed, apart from the last four, which may be set. */
struct stored_timeline {
	struct timeline timeline;
	struct map texts;
	char link_id[PORT_ID_SIZE];
	int member; /* that the port is */

	const char *other_types; /* to select too, such as "health incident" */
	bool only_counts;	 /* of downs are wanted, and not how long they lasted */
	/* Sees each record once the timeline has it. */
	void (*visit)(void *context, const struct record *record);
	void *context;
};

void stored_timeline_cleanup(struct stored_timeline *stored);

/* Only the maintenances of the port's link. */
void stored_timeline_book(struct stored_timeline *stored, struct store *store, const char *port_id);
/* Those, and enough events for the timeline to be right within the period. It ends with the link's
 * last record, or at `watched_until` if that is later. */
void stored_timeline_load(struct stored_timeline *stored, struct store *store, const char *port_id,
			  struct period period, int64_t watched_until);

/* From a port's first event to its last record of any kind. */
struct period port_watched(struct store *store, const char *port_id);
