/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Readings against the optic's own thresholds. */
#pragma once

#include "engine/common/findings.h"
#include "model/reading.h"

/* Samples this far apart are each worth more than a torn reading. */
#define SLOW_SAMPLING (10 * SECOND)

/* One reading can be torn between two of the module's updates, so a level must last. */
static inline bool streak_is_proof(int64_t samples, int64_t span)
{
	return samples >= 3 || (samples == 2 && span >= SLOW_SAMPLING);
}

/* A reading past one of the optic's own thresholds. */
struct excess {
	double limits[LIMIT_COUNT];
	enum health level;
	int streak;
	int64_t streak_began;
	int limit;
	double value;
	lane_set lanes;
};

/* By metric; NULL where the optic has no thresholds. */
struct thresholds {
	struct excess *of[METRIC_COUNT];
};

void limits_take(struct thresholds *thresholds, const json_t *by_metric);
void limits_clear(struct thresholds *thresholds);
/* NAN if the optic has no such threshold. */
double limits_get(const struct thresholds *thresholds, enum metric metric, enum limit limit);
struct excess limits_exceeded(const struct excess *known, const struct reading *reading,
			      enum metric metric, lane_set lanes);
/* Takes over what a sample exceeds, once that has lasted. */
void limits_judge(struct excess *excess, struct excess found, int64_t now);
void limits_assess(const struct thresholds *thresholds, struct findings *findings);
struct finding_text excess_describe(const struct excess *excess, enum metric metric);

/* By the latest sample that had its metric. It may be NULL. */
static inline bool excess_is_borne_out(const struct excess *excess)
{
	return excess && excess->level > HEALTH_OK && excess->streak >= 0;
}
