/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How reliable the fleet was. */
#pragma once

#include "zffleet/analysis/cohort.h"

/* The answer of "report --json", from which its other forms are made, and "plan" takes its rates.
 * The census is of the period. */
json_t *reliability_of(const struct fleet *fleet, const struct census *census,
		       struct period period);
