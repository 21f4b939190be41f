/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a database keeps of a link's timeline, so that most questions need not read its facts. It
 * tells when they must, and holds all that there is to know of the other times.
 *
 * It is made as if the link were heard for ever with no further fact, so it stays true while the
 * host goes on pushing. Whoever reads it cuts it off where the link was last heard. */
#pragma once

#include "zffleet/analysis/fleet.h"

/* An installation was not in use. The planned downs were at its start. */
struct idle_time {
	struct period period;
	size_t installation;
	int64_t planned_downs;
};

/* Something happened that "why" must know of. A fault also matters to a report. */
struct busy_time {
	struct period period;
	bool is_fault;
};

/* Outside the busy times, this fact and one of the health give the same review as all of the
 * link's. */
struct description {
	struct period period;
	struct fact port;
	int64_t health_count;
};

/* It starts zeroed. */
struct summary {
	ARRAY_OF(struct idle_time) idle_times;
	ARRAY_OF(struct busy_time) busy_times;
	ARRAY_OF(struct description) descriptions;
};

void summary_cleanup(struct summary *summary);

/* It settles the link, whose installations and onsets are the rest of the summary. */
void summary_make(struct summary *summary, const struct fleet *fleet, struct fleet_link *link);
