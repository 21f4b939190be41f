/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways in which a link fails, each as a change to the parts that it is made of. */
#pragma once

#include "world.h"

struct failure {
	int cause;
	uint32_t lanes;
	/* 1 brings the worst lane to the edge of losing its lock. Some causes have no degrees. */
	double severity;
	int64_t over;
};

/* The cause, or an error that lists them. */
int failure_by_name(const char *name, struct error *error);
/* Whether it is a matter of single lanes, if none is named. */
bool failure_is_of_lanes(int cause);

void failure_begin(struct world *world, struct end *end, const struct failure *failure);
/* Put the cable and both of its ends right. */
void failure_repair(struct world *world, struct end *end);
