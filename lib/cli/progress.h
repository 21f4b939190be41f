/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A count of records on standard error, if that is a terminal and the work takes a while. */
#pragma once

#include <stdint.h>

/* `share` may be NAN. */
void progress_show(const char *what, int64_t count, double share);
/* Wipe it, before other output. */
void progress_end(void);
