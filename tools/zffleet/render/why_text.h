/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answer of "why", for people. */
#pragma once

#include "zffleet/why/slowdown.h"
#include "zffleet/why/suspects.h"

/* The question and its answer. */
void why_print_headline(const json_t *answer);
/* The rest, with the first `top` of each list. */
void why_print_details(const json_t *answer, size_t top);

/* step_plot.c. The steps, and below them the strain of the likeliest suspects. `slowdown` may be
 * NULL. */
void step_plot_print(const struct step_times *times, const struct slowdown *slowdown,
		     const suspect_list *suspects);
