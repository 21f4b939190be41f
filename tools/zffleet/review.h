/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Was it the network? What the links of some hosts did in a span, and what nobody saw. */
#pragma once

#include "fleet.h"

/* The answer of "why --json". With `up_to_now`, a host may be behind by a few pushes. */
json_t *review_fleet(const struct fleet *fleet, json_t *hosts, struct span span, bool up_to_now);
