/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Metrics and flags at one moment. A zeroed reading knows nothing. */
#pragma once

#include <math.h>

#include "base/error.h"
#include "model/metric.h"

/* Less than this is no light at all. */
#define DARK_DBM (-25.0)

struct reading {
	uint8_t length[METRIC_COUNT]; /* 0 if unread; an unknown element is NAN */
	bool flag_read[FLAG_COUNT];
	lane_set flags[FLAG_COUNT]; /* the first lane stands for the whole module */
	double values[SLOT_COUNT];
};

/* NAN if it is unknown. `reading` may be NULL. */
static inline double reading_get(const struct reading *reading, enum metric metric, unsigned index)
{
	return reading && index < reading->length[metric]
		       ? reading->values[metric_table[metric].slot + index]
		       : NAN;
}

/* Setting an element makes the ones before it exist, as unknown. */
void reading_set(struct reading *reading, enum metric metric, unsigned index, double value);
/* Flags latch, so this adds to the lanes that are already set. */
void reading_raise(struct reading *reading, enum flag flag, lane_set lanes);

bool reading_is_empty(const struct reading *reading);
/* False if its optic claims a supply at which nothing could have answered. */
bool reading_is_credible(const struct reading *reading);
bool reading_has_optic(const struct reading *reading);
/* Drop the metrics of which no element is known. */
void reading_prune(struct reading *reading);
/* Replace whatever `newer` knows. */
void reading_overlay(struct reading *reading, const struct reading *newer);

json_t *reading_metrics_to_json(const struct reading *reading);
/* Set "metrics" and "flags" in `object`. */
void reading_to_json(const struct reading *reading, json_t *object);
/* Unknown names are ignored; a known one of the wrong shape is an error. */
int reading_metrics_from_json(struct reading *reading, json_t *metrics, struct error *error);
int reading_from_json(struct reading *reading, const json_t *object, struct error *error);

/* How much a counter of so many bits grew. One that fell has wrapped if it was near its end, and
 * was otherwise reset: 40, 0, 1 is a reset and one event. */
uint64_t counter_growth(uint64_t before, uint64_t after, unsigned bits);
