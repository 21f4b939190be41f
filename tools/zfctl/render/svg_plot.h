/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plots for an HTML page. They hold numbers and our own labels, and no outside text. */
#pragma once

#include "base/json.h"

/* One for each metric in a reply of Series that has "since" and "until" added. The incident, which
 * may be NULL, gives the time to mark and the lanes to stress. */
void svg_print_plots(const json_t *plot, const json_t *incident);
