/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each minute's minimum, mean and maximum, so that a burst outlives the samples that show it. */
#pragma once

#include "store/cursor.h"

/* Takes over `samples`. A minute is stamped with its start, and has the seq of its last sample.
 * The last one may be still growing: `with_unfinished` says whether to give it. */
struct cursor *minutes_of(struct cursor *samples, struct span span, bool with_unfinished);
