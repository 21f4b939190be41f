/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a stream of records tells besides its events: when each link was heard, in each boot, and in
 * which minutes frames were lost. */
#pragma once

#include "base/array.h"
#include "model/record.h"

/* Starts zeroed. */
struct hearing {
	json_t *ports; /* from host, port and boot to an index */
	ARRAY_OF(struct heard) heard;
};

struct heard {
	struct origin origin;
	int64_t since, until;
	int64_t counted_at, lossy_minute;
	double counters[3];
};

/* Returns a record of the type "loss" if this one is the first in its minute to show one. */
struct record *hearing_add(struct hearing *hearing, const struct record *record);
void hearing_cleanup(struct hearing *hearing);
