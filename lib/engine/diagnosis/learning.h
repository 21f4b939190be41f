/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What repairs teach: the priors of a site, and how good the stated chances were. */
#pragma once

#include "base/array.h"
#include "model/contents.h"

/* The latest record of each case, which has all of its repairs. */
struct case_list {
	ARRAY_OF(const struct incident_record *) all;
};

void case_list_cleanup(struct case_list *cases);

/* Of an entry in an incident's `repairs`. It is decided if it is known to have cured or failed. */
enum repair_step repair_step_of(const json_t *repair);
enum repair_result repair_result_of(const json_t *repair);
bool repair_is_decided(const json_t *repair);

/* The contents of a priors file. Its list is empty if no repair has a result yet. */
json_t *priors_learn(const struct case_list *cases);

#define CALIBRATION_BANDS 5

/* Stated chances against what came true, in bands of equal width. */
struct calibration {
	struct calibration_band {
		unsigned count, came_true;
		double stated; /* their sum */
	} bands[CALIBRATION_BANDS];
};

/* What is no chance is left out. */
void calibration_add(struct calibration *calibration, double chance, bool came_true);
/* Adds each step of a case that is known to have cured it or not. */
void calibration_add_repairs(struct calibration *calibration, const struct incident_record *record);
