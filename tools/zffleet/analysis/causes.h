/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hosts' verdicts add up to. */
#pragma once

#include "zffleet/analysis/fleet.h"

/* It starts zeroed. */
struct cause_tally {
	struct map rows;
	/* In thousandths, whose sums are the same in any order. */
	struct side_sum {
		int64_t episodes, downs;
	} sides[SIDE_UNKNOWN + 1];
};

void cause_tally_add(struct cause_tally *tally, const struct down *down,
		     const struct down_cause *known);
/* Adds "sides" and "causes" to a report, and empties the tally. */
void cause_tally_put(struct cause_tally *tally, json_t *report);
