/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lost frames: finding them in a port's samples and minutes, and whether they count. */
#pragma once

#include "timeline/counter.h"
#include "timeline/timeline.h"

#define LOSS_COUNTERS 8
extern const enum metric loss_metrics[LOSS_COUNTERS];

/* Counters grew from the reading at period.since to the one at period.until. */
struct loss {
	struct period period;
	int member;
	bool by_minute;	  /* the second reading was at some time in the minute that ends then */
	bool after_reset; /* a counter fell, but not to 0; what it has counted need not be new */
	double growth[LOSS_COUNTERS];
};

/* One for each port. It starts zeroed, and may be copied. */
struct loss_meter {
	struct counter counters[LOSS_COUNTERS];
	bool by_minute[LOSS_COUNTERS]; /* the counter's last reading */
	int64_t seq, wall;	       /* of the last record */
};

/* Takes a sample or a minute, and returns whether it shows a loss. */
bool loss_meter_read(struct loss_meter *meter, const struct record *record, struct loss *ret);
/* For when no more is known than that a counter grew in the minute that starts then. */
struct loss loss_in_minute(int member, int64_t minute);

/* The start of the minute of the reading that shows it. */
static inline int64_t loss_minute(const struct loss *loss)
{
	return (loss->period.until - loss->by_minute) / MINUTE * MINUTE;
}

enum loss_verdict {
	LOSS_EXCUSED,  /* it came with an edge, or in a maintenance */
	LOSS_DOUBTFUL, /* the readings cannot tell */
	LOSS_COUNTS,
};

enum loss_verdict loss_judge(const struct timeline *timeline, const struct loss *loss);
