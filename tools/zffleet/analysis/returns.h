/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which optics go back to their vendor, and which go back on the shelf. */
#pragma once

#include "zffleet/analysis/fleet.h"

/* Adds "optics_to_return" and "good_optics_swapped" to a report. */
void returns_put(json_t *report, const struct fleet *fleet, struct period period);
