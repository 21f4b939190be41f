/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps and drift away from a baseline, and how soon a threshold will be reached. */
#pragma once

#include "engine/signals/baseline.h"
#include "engine/signals/limits.h"

#define FORECAST_SCALES 3
#define FORECAST_POINTS 9

/* Means of a signal's change at three scales of time, the latest last. */
struct forecast {
	struct forecast_scale {
		double points[FORECAST_POINTS], sum;
		unsigned length, samples;
		int64_t began, point_us;
	} scales[FORECAST_SCALES];
	double per_second; /* 0 unless a line did better than "no change" */
};

struct drift {
	bool holds;
	unsigned streak; /* of samples that say otherwise */
	int64_t streak_began, judged_at;
	double previous_score;
	struct deviation latest; /* that was bad enough */
	bool stepped;		 /* it went bad between one sample and the next */
	struct forecast forecast;
};

void forecast_add(struct forecast *forecast, int64_t now, double value);

void drift_judge(struct drift *drift, const struct deviation *found, int64_t now);
/* A finding takes a while to clear after a cure, but the samples meanwhile do not bear it out. */
static inline bool drift_is_borne_out(const struct drift *drift, int64_t now)
{
	return drift->holds && drift->judged_at == now && drift->previous_score >= 1;
}

/* `excess` has the thresholds that the signal is heading for, and may be NULL. */
void drift_assess(const struct drift *drift, enum signal signal, const struct excess *excess,
		  struct findings *findings);
struct finding_text deviation_describe(enum signal signal, const struct deviation *found);
