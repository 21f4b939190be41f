/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Events in the journal, with structured fields, and limited in rate. */
#pragma once

#include "core/worker.h"

struct journal {
	struct worker *worker; /* that writes, since the journal can block */
	int64_t burst_ends_us, burst_count;
};

void journal_on_stored(void *context, const struct record *record);
