/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The times that programs and launchers put on a line. */
#pragma once

#include <stdbool.h>

#include "base/units.h"

/* These rise with what they tell. */
enum stamp_form {
	STAMP_NONE,
	STAMP_YEARLESS, /* and without a zone */
	STAMP_ZONELESS,
	STAMP_WHOLE,
};

struct stamp {
	enum stamp_form form;
	int64_t us; /* what is missing is taken as UTC, and as the leap year 2000 */
};

/* The best time in the text. If that is whole, `*ret_zoneless` is another beside it. */
struct stamp stamp_find(const char *text, struct stamp *ret_zoneless);

/* A missing zone is so far ahead of UTC, or the local one for NULL. A missing year is the last that
 * does not put it more than a day after `latest`. */
int64_t stamp_time(struct stamp stamp, const int64_t *zone_us, int64_t latest);
