// SPDX-License-Identifier: GPL-2.0-or-later
/* The rate at which a reading moves, given only while a straight line has lately predicted it
 * better than "no change" has. */
#include <math.h>
#include <string.h>

#include "engine/signals/drift.h"

#define HELD_OUT 3
#define FITTED (FORECAST_POINTS - HELD_OUT)

static const int64_t steps[FORECAST_SCALES] = { 30 * SECOND, 10 * MINUTE, 4 * HOUR };

/* Least squares, in units of one point. */
static double slope_of(const double *points, unsigned count, double *ret_mean)
{
	double middle = (count - 1) / 2.0, mean = 0, moment = 0, spread = 0;

	for (unsigned i = 0; i < count; i++) {
		mean += points[i] / count;
		moment += (i - middle) * points[i];
		spread += (i - middle) * (i - middle);
	}
	*ret_mean = mean;
	return moment / spread;
}

static bool beats_no_change(const double *points)
{
	double mean, slope = slope_of(points, FITTED, &mean), by_line = 0, by_last = 0;

	for (unsigned i = FITTED; i < FORECAST_POINTS; i++) {
		by_line += pow(points[i] - mean - slope * (i - (FITTED - 1) / 2.0), 2);
		by_last += pow(points[i] - points[FITTED - 1], 2);
	}
	/* Noise alone would win half of the time, but not by this much, nor in a steady climb. */
	for (unsigned i = FITTED - 2; i < FORECAST_POINTS; i++)
		if (slope * (points[i] - points[i - 2]) <= 0)
			return false;
	return by_line < by_last / 4;
}

/* Returns whether a point was completed. */
static bool add(struct forecast_scale *scale, int64_t step, int64_t now, double value)
{
	if (!scale->length && !scale->samples)
		scale->began = now;
	scale->sum += value;
	scale->samples++;
	if (now - scale->began < step)
		return false;

	/* Points are as long as the samples make them; after a hole they no longer line up. */
	if (now - scale->began > 2 * step + MINUTE)
		scale->length = 0;
	if (scale->length == FORECAST_POINTS)
		memmove(scale->points, scale->points + 1, --scale->length * sizeof(double));
	scale->points[scale->length++] = scale->sum / scale->samples;
	scale->point_us = now - scale->began;
	scale->began = now;
	scale->sum = scale->samples = 0;
	return true;
}

void forecast_add(struct forecast *forecast, int64_t now, double value)
{
	bool news = false;

	for (size_t i = 0; i < FORECAST_SCALES; i++)
		news |= add(&forecast->scales[i], steps[i], now, value);
	if (!news)
		return;

	/* The longest scale that wins has the most data behind it. */
	forecast->per_second = 0;
	for (size_t i = 0; i < FORECAST_SCALES; i++) {
		const struct forecast_scale *scale = &forecast->scales[i];
		double mean;

		if (scale->length == FORECAST_POINTS && beats_no_change(scale->points))
			forecast->per_second = slope_of(scale->points, FORECAST_POINTS, &mean) *
					       SECOND / (double)scale->point_us;
	}
}
