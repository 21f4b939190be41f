/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reply of Series as plots for a terminal. */
#pragma once

#include "cli/terminal.h"

/* How many steps fit a line. */
unsigned plot_width(void);
void plot_print(const json_t *reply, int64_t since, int64_t until);
