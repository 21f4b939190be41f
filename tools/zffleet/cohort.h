/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stays grouped by part, firmware and switch, and the groups that are worse than chance allows. */
#pragma once

#include "fleet.h"

enum grouping {
	BY_PART,
	BY_FIRMWARE,
	BY_SWITCH,
	GROUPING_COUNT
};

extern const char *const grouping_names[GROUPING_COUNT];

/* Against the rest of the fleet. */
struct excess {
	double ratio;	/* infinite if the rest had nothing */
	double p_value; /* corrected for the number of comparisons */
};

struct cohort {
	enum grouping grouping;
	const struct link *link, *last_link; /* it and `stay` give the cohort its name */
	const struct stay *stay;
	struct tally tally;
	int64_t links, troubled_links;
	bool worse;
	struct excess excess;
	double tested_count, tested_hours;
};

/* One stay, within the span. */
struct unit {
	const struct link *link;
	const struct stay *stay;
	struct tally tally;
	size_t cohorts[GROUPING_COUNT];
	const struct cohort *worse_cohort; /* may be NULL */
	bool outlier;
	struct excess excess;
};

struct census {
	ARRAY_OF(struct unit) units; /* in the order of the fleet's links */
	ARRAY_OF(struct cohort) cohorts;
	struct tally total;
};

void census_take(struct census *census, const struct fleet *fleet, struct span span);
void census_cleanup(struct census *census);

/* "Acme 800G-DR4 firmware 2.7", or "unknown". To be freed. */
char *cohort_name(const struct cohort *cohort);
