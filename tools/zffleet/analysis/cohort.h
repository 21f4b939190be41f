/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Installations grouped by part, firmware and switch, and the groups that are worse than chance
 * allows. */
#pragma once

#include "zffleet/analysis/fleet.h"

enum grouping {
	BY_PART,
	BY_FIRMWARE,
	BY_SWITCH,
	GROUPING_COUNT
};

extern const char *const grouping_names[GROUPING_COUNT];

/* Against the rest of the fleet. */
struct rate_excess {
	double ratio;	/* infinite if the rest had nothing */
	double p_value; /* corrected for the number of comparisons */
};

struct cohort {
	enum grouping grouping;
	const struct fleet_link *link,
		*last_link; /* it and `installation` give the cohort its name */
	const struct installation *installation;
	struct link_stats stats;
	int64_t links, troubled_links;
	bool worse;
	struct rate_excess excess;
	double tested_count, tested_hours;
};

/* One installation, within the period. */
struct census_unit {
	const struct fleet_link *link;
	const struct installation *installation;
	struct link_stats stats;
	size_t cohorts[GROUPING_COUNT];
	const struct cohort *worse_cohort; /* may be NULL */
	bool outlier;
	struct rate_excess excess;
};

struct census {
	ARRAY_OF(struct census_unit) units; /* in the order of the fleet's links */
	ARRAY_OF(struct cohort) cohorts;
	struct link_stats total;
};

void census_take(struct census *census, const struct fleet *fleet, struct period period);
void census_cleanup(struct census *census);

/* "Acme 800G-DR4 firmware 2.7", or "unknown". To be freed. */
char *cohort_name(const struct cohort *cohort);
