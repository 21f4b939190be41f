/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The host's clocks, in microseconds. */
#pragma once

#include "model/record.h"

/* Any thread. */
int64_t clock_boot(void);

/* The loop's thread only: a boot time, with what the wall clock now says it was. */
struct moment_us clock_moment(int64_t boot_us);
struct moment_us clock_now(void);
