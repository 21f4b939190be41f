/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When to ask again a device that refuses. Its driver logs every refusal. Starts zeroed. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "base/units.h"

/* So many in a row are no passing hitch. */
#define LASTING_REFUSALS 3

struct backoff {
	unsigned refusals;
	int64_t until_us;
};

static inline void backoff_note(struct backoff *backoff, bool answered, int64_t now_us,
				int64_t longest_us)
{
	backoff->refusals = answered ? 0 : MIN(backoff->refusals + 1, 20);
	backoff->until_us = backoff->refusals < LASTING_REFUSALS
				    ? 0
				    : now_us + MIN(SECOND << backoff->refusals, longest_us);
}
