/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Was it the network? The reviews of the links of some hosts, as one answer. */
#pragma once

#include "zffleet/analysis/fleet.h"
#include "zffleet/analysis/hostlist.h"

/* The answer of "why --json". With `up_to_now`, a host may be behind by a few pushes. */
json_t *review_fleet(const struct fleet *fleet, const struct hostlist *hosts, struct period period,
		     bool up_to_now);
/* Whether some of its hosts, or some of its time, went unseen. */
bool review_has_holes(const json_t *answer);
