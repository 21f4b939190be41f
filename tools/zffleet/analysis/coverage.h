/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a stream of records tells besides its events: when each port was heard, in each boot, and
 * when it lost frames. */
#pragma once

#include "timeline/loss.h"

struct boot_coverage {
	char boot_id[sizeof(((struct origin *)NULL)->boot_id)];
	struct period heard;
};

struct port_coverage {
	struct origin origin;
	ARRAY_OF(struct boot_coverage) boots;
	bool has_readings;
	struct loss_meter meter;
	struct fact run; /* losses in a row that are not passed on yet; none if its count is 0 */
};

/* It starts zeroed, apart from the callback. */
struct coverage {
	/* A FACT_LOSS stands for `count` readings in a row, evenly spaced and within one minute. */
	void (*on_loss)(void *context, const struct origin *origin, struct fact loss);
	void *context;
	struct map ports; /* by host and id */
};

struct port_coverage *coverage_port(struct coverage *coverage, const struct origin *origin);
void coverage_add(struct coverage *coverage, const struct record *record);
/* Pass on the last losses. */
void coverage_flush(struct coverage *coverage);
void coverage_clear(struct coverage *coverage);

/* One of the readings that a FACT_LOSS or a FACT_LOSSY_MINUTE stands for. */
struct loss loss_of_fact(const struct fact *fact, int64_t step);
