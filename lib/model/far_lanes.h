/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which lanes of the far optic face a port. A twin-port optic in a switch feeds two hosts, and its
 * dump has the lanes of both. */
#pragma once

#include "model/reading.h"

struct near_end {
	const struct reading *reading; /* of the whole optic; may be NULL */
	lane_set lanes;		       /* the port's own; 0 for all */
	bool was_up;		       /* when the far end was read */
	lane_set possible;	       /* the far lanes that are not ruled out yet; 0 for all */
};

/* Puts the far lanes that face the port where its own are, and narrows `possible`. If it is not
 * known which those are, it returns false, and gives only what holds for all that may be. */
bool far_lanes_align(struct near_end *near, const struct reading *far, struct reading *ret);
/* Keeps only those lanes, numbered from the first. */
void far_lanes_select(struct reading *far, lane_set lanes);
/* How many media lanes it has readings of. */
unsigned far_lanes_count(const struct reading *reading);
