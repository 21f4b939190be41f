/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/capture: numbers, lists and states as tools print them. */
#pragma once

#include <string.h>
#include <strings.h>

#include "model/reading.h"

enum unit {
	UNIT_NONE,
	UNIT_DBM,
	UNIT_MW,
	UNIT_MA,
	UNIT_V,
	UNIT_MV,
	UNIT_C,
	UNIT_DB,
};

/* In the metric's own unit. What is not given is NAN. */
struct values {
	double items[MAX_LANES];
	unsigned count;
	double low, high; /* from "[-10..80]" after them */
	bool whole_dbm;	  /* they were written so */
};

#define BLANKS " \t"

static inline bool starts_with(const char *text, const char *start)
{
	return !strncasecmp(text, start, strlen(start));
}

/* Whether any of the shell patterns matches, which end with NULL. `flags` are fnmatch()'s. */
bool matches_any(const char *text, const char *const *patterns, int flags);

/* Whether the text says that there is no value, as "N/A" does. */
bool value_is_absent(const char *text);
/* One reading or a list of them. `unit` is for those that name none. False unless all of the text
 * is understood, and is possible for the metric. */
bool values_parse(const char *text, enum metric metric, enum unit unit, struct values *ret);
/* One number that is not negative. It may have commas between its thousands. */
bool count_parse(const char *text, double *ret);
/* "On", "Yes", "1" and their opposites, for one lane or in a list. */
bool states_parse(const char *text, lane_set *ret);
