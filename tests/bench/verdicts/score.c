// SPDX-License-Identifier: GPL-2.0-or-later
#include "score.h"

#include <math.h>

#include "base/text.h"

#define TOLERANCE 0.1
/* In a band of fewer, chance alone would often miss the tolerance. */
#define FEWEST_IN_BAND 100

double percent(double part, unsigned whole)
{
	return whole ? 100 * part / whole : NAN;
}

bool check(const char *what, double value, double least, double most)
{
	bool met = value >= least && value <= most;

	printf("%-58s %6.1f%s\n", what, value, met ? "" : "  MISSED");
	return met;
}

bool check_calibration(const char *what, const struct calibration *calibration, enum demand demand)
{
	unsigned count = 0;
	bool met = true;

	printf("%-40s %8s %8s %8s\n", what, "count", "stated", "observed");
	for (int i = 0; i < CALIBRATION_BANDS; i++) {
		const struct calibration_band *band = &calibration->bands[i];

		if (!band->count)
			continue;

		double stated = band->stated / band->count,
		       observed = (double)band->came_true / band->count;
		double error = sqrt(stated * (1 - stated) / band->count);
		bool is_rough = demand == ROUGHLY || band->count < FEWEST_IN_BAND;
		bool missed = demand != ONLY_SHOWN &&
			      fabs(stated - observed) > TOLERANCE + (is_rough ? 2 * error : 0);

		printf("  %.1f to %.1f %36u %8.2f %8.2f%s\n", (double)i / CALIBRATION_BANDS,
		       (i + 1.0) / CALIBRATION_BANDS, band->count, stated, observed,
		       missed ? "  MISSED" : "");
		count += band->count;
		met &= !missed;
	}
	return met && count;
}

/* The true side counts even if it was given no odds at all. */
void calibration_add_sides(struct calibration *calibration, const json_t *incident,
			   const struct fault *fault)
{
	const char *truth = code_name(&side_codes, fault->side), *side;
	json_t *odds = json_object_get(incident, "odds"), *chance;

	json_object_foreach(odds, side, chance)
		calibration_add(calibration, json_number_value(chance), text_equal(side, truth));
	if (!json_object_get(odds, truth))
		calibration_add(calibration, 0, true);
}
