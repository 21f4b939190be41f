/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets commits overtake a long query or trim, which has the store's thread meanwhile. */
#pragma once

/* From now on, pace() calls `yield` every few milliseconds. NULL ends that. */
void pace_set(void (*yield)(void *context), void *context);
/* For long loops to call often. It does nothing within `yield`. */
void pace(void);
