/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plots of the HTML report, as SVG on standard output. */
#pragma once

#include "base/json.h"

/* Each cohort's capped FIT with its interval, against that of the links in no worse cohort. */
void chart_cohorts(const json_t *cohorts, double rest_fit);
/* `bars` is an array of [label, count]. */
void chart_bars(const char *title, const json_t *bars);
