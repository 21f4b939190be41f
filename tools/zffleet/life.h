/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An optic's life across links, and whether its faults went with it. */
#pragma once

#include "fleet.h"

struct placing {
	const struct link *link;
	const struct stay *stay;
};

/* Every stay of an optic with a serial number, by optic and then by time. */
struct lives {
	ARRAY_OF(struct placing) placings;
};

void lives_gather(struct lives *lives, const struct fleet *fleet);
void lives_cleanup(struct lives *lives);

/* The placings of one optic. */
struct life {
	const struct placing *items;
	size_t count;
};

/* Empty for a stay with no serial number. */
struct life life_of(const struct lives *lives, const struct stay *stay);

struct blame {
	int64_t episodes;
	int troubled_links;  /* in which it had episodes */
	int shared_links;    /* those of them in which another optic had some too */
	bool cured_a_link;   /* one was fine for long after it had left */
	bool fine_elsewhere; /* it ran for long without an episode in another */
};

struct blame life_blame(struct life life);
/* "optic", "port", "both", "none" or "unknown". */
const char *blame_side(struct blame blame);
