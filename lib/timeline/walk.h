/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fills in a timeline from its facts. Each member has a track, which is driven as the engine drives
 * its own, so that a reader counts what the engine counted. */
#pragma once

#include "timeline/timeline.h"

struct walked_member {
	struct track track;
	bool described, in_use;
	bool stated;	     /* a record has said whether its link is up */
	bool by_edge;	     /* and the last that changed it was an edge, and not a description */
	size_t down;	     /* 1 + the index of its open down, or 0 */
	int64_t maybe_up_at; /* if not 0, the up that ended its open down then may be lost */
	int64_t gap_at, last_at, health_at;
	int64_t gone_at; /* 0 unless it is absent */
	int blind;	 /* the flags of its description that leave its health in doubt */
	int64_t blind_since;
	enum health health;
	const char *name, *health_reason;
};

struct timeline_walk {
	struct timeline *timeline;
	struct walked_member members[MAX_MEMBERS];
	int member_count;
	int64_t last_at;       /* the time of the last fact */
	int64_t now;	       /* the same, but it never goes back, whatever the host's clock did */
	struct period reshape; /* a split or a join, and the training after it; zeroed if none */
	int64_t reshape_id;
	ARRAY_OF(struct period) idle; /* the times that do not count as use */
	int64_t idle_since;	      /* NEVER while some member is up */
};

void walk_begin(struct timeline_walk *walk, struct timeline *timeline);
/* In the order of their seq. */
void walk_step(struct timeline_walk *walk, const struct fact *fact);
void walk_end(struct timeline_walk *walk);
