/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which links will flap next, and where a new optic would help. */
#pragma once

#include "zffleet/analysis/cohort.h"

/* The answer of "worst --json": the `top` links and optics, and with `spares`, where they go. */
json_t *risk_rank(const struct fleet *fleet, size_t top, size_t spares);
/* The first of those links that are down, warned of or weak, or had an episode in the period. */
json_t *risk_next_repairs(const struct fleet *fleet, const struct census *census,
			  struct period period, size_t top);
