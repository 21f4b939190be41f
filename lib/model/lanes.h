/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets of lanes. Code counts lanes from 0; people and JSON count them from 1. */
#pragma once

#include "base/json.h"

/* A co-packaged optical engine has so many. */
#define MAX_LANES 64
/* What "every lane" means where nothing tells how many there are: the most of a pluggable optic. */
#define ASSUMED_LANES 16
#define ALL_LANES UINT64_MAX

typedef uint64_t lane_set;

static inline lane_set lane_bit(unsigned lane)
{
	return lane < MAX_LANES ? UINT64_C(1) << lane : 0;
}

static inline lane_set lanes_first(unsigned count)
{
	return lane_bit(count) - 1;
}

static inline bool lanes_have(lane_set lanes, unsigned lane)
{
	return lanes & lane_bit(lane);
}

static inline unsigned lanes_count(lane_set lanes)
{
	return __builtin_popcountll(lanes);
}

/* The first of the lanes that is not below `from`, or MAX_LANES. */
static inline unsigned lanes_next(lane_set lanes, unsigned from)
{
	lanes &= ~lanes_first(from);
	return lanes ? __builtin_ctzll(lanes) : MAX_LANES;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `lane` is declared here */
#define LANES_EACH(lane, lanes)                                                                    \
	for (unsigned lane = lanes_next(lanes, 0); lane < MAX_LANES;                               \
	     lane = lanes_next(lanes, lane + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

/* A port has one of so many equal parts of its optic's lanes. Zero says nothing of the lanes. */
struct lane_share {
	unsigned part, parts;
};

/* The share of so many lanes; none if they cannot be divided so. */
lane_set share_lanes(struct lane_share share, int64_t lane_count);

/* From a list such as "3" or "1-2,7"; 0 if it is not one. */
lane_set lanes_parse(const char *text);

/* "lane 3" or "lanes 1, 2, 5-8". */
struct lanes_text {
	char text[176];
};
struct lanes_text text_lanes(lane_set lanes);

json_t *json_from_lanes(lane_set lanes);
/* Passes over whatever is not a lane's number. */
lane_set json_to_lanes(const json_t *array);
