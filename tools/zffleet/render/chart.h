/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plots of the HTML report, as SVG on standard output. */
#pragma once

#include "base/json.h"

/* Each cohort's Flap-FIT with its interval, against the fleet's. */
void chart_cohorts(const json_t *cohorts, size_t count, double fleet_fit);
/* `bars` is an array of [label, count]. */
void chart_bars(const char *title, const json_t *bars);
