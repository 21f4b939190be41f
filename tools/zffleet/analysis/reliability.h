/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How reliable the fleet was. */
#pragma once

#include "zffleet/analysis/fleet.h"

/* The answer of "report --json", from which its other forms are made, and "plan" takes its rates.
 */
json_t *reliability_of(const struct fleet *fleet, struct period period);
