/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The partial readings of a port's sources, merged. Pure. */
#pragma once

#include "sources/source.h"

/* Starts zeroed. */
struct merged_reading {
	struct reading latest; /* each metric and flag as it was last read */
	const struct sample_source *metric_source[METRIC_COUNT], *flag_source[FLAG_COUNT];

	/* Counters are kept rising through the resets and wraps of their hardware. */
	struct merged_counter {
		unsigned rank; /* of the source that it follows */
		struct counter_total {
			uint64_t raw, sum;
		} * totals;
	} counters[METRIC_COUNT];
};

/* Add a source's part to this round's `sample` and to the latest reading. Sources come in the order
 * of their `rank`, and the first to give a metric wins. Two sources do not count from the same
 * start, so a counter stays with the best that has ever given it. */
void merged_add(struct merged_reading *merged, const struct sample_source *source, unsigned rank,
		struct partial *partial, struct reading *sample);
void merged_clear(struct merged_reading *merged);
/* For a partial reading that replaces all of the last one. */
bool every_metric(enum metric metric);

/* Whether any metric of the latest reading is from that source. */
bool merged_has(const struct merged_reading *merged, const struct sample_source *source);
/* The name of each metric's source, by the metric's name. */
json_t *merged_sources_to_json(const struct merged_reading *merged);
