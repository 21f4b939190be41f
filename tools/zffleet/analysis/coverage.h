/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a stream of records tells besides its events: when each port was heard, in each boot,
 * when it lost frames, and its strain. */
#pragma once

#include "timeline/loss.h"
#include "timeline/strain.h"

/* Losses in a row, within one minute, from readings that are about `step` apart. A link that loses
 * frames all the time then costs one of these a minute, and not one a sample. */
struct loss_run {
	struct loss loss;
	int64_t step;
};

struct boot_coverage {
	char boot_id[sizeof(((struct origin *)NULL)->boot_id)];
	struct period heard;
};

struct port_coverage {
	struct origin origin;
	ARRAY_OF(struct boot_coverage) boots;
	bool has_readings;
	struct loss_meter meter;
	struct loss_run run; /* not passed on yet; there is none if its step is 0 */
	struct strain_meter strain_meter;
	strain_list strain;
};

/* It starts zeroed, apart from the callback. */
struct coverage {
	void (*on_loss)(void *context, const struct origin *origin, struct loss_run run);
	void *context;
	struct map ports; /* by host and id */
};

struct port_coverage *coverage_port(struct coverage *coverage, const struct origin *origin);
void coverage_add(struct coverage *coverage, const struct record *record);
/* Pass on the last losses, and end the last minutes. */
void coverage_flush(struct coverage *coverage);
void coverage_clear(struct coverage *coverage);
