/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Figures, printed and held against their targets. */
#pragma once

#include "engine/diagnosis/learning.h"
#include "fault.h"

/* Of a calibration. A quick run has few faults, so it is allowed two standard errors more. */
enum demand {
	ONLY_SHOWN,
	ROUGHLY,
	STRICTLY
};

double percent(double part, unsigned whole);
/* These return whether the target is met. */
bool check(const char *what, double value, double least, double most);
bool check_calibration(const char *what, const struct calibration *calibration, enum demand demand);

/* Adds the odds that an incident gives to each side. */
void calibration_add_sides(struct calibration *calibration, const json_t *incident,
			   const struct fault *fault);
