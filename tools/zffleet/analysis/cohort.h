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

/* What a finding rests on: the installations' own episodes, each one's capped, and their time. */
struct tested {
	double count;
	long double up_us;
};

struct cohort {
	enum grouping grouping;
	const char *switch_name; /* it or `installation` gives the cohort its name */
	const struct installation *installation;
	const char *first_host;
	const struct fleet_link *last_link;
	struct link_stats stats;
	int64_t links, troubled_links;
	bool worse;
	struct rate_excess excess;
	struct tested tested; /* without the installations that an earlier finding explains */
};

/* One installation within the period, or without a link a group of quiet ones. */
struct census_unit {
	const struct fleet_link *link;
	const char *host, *switch_name;
	int64_t installations;
	const struct installation *installation;
	struct link_stats stats;
	size_t cohorts[GROUPING_COUNT];
	const struct cohort *worse_cohort; /* may be NULL */
	bool outlier;
	struct rate_excess excess;
};

struct census {
	ARRAY_OF(struct census_unit)
	units; /* in the order of the fleet's links, and then the groups */
	int64_t installations;
	ARRAY_OF(struct cohort) cohorts;
	struct link_stats total;
	struct tested rest;	  /* of those in no worse cohort */
	struct tested wired_rest; /* of those of them that have named their switch */
};

void census_take(struct census *census, const struct fleet *fleet, struct period period);
void census_cleanup(struct census *census);

/* "Acme 800G-DR4 firmware 2.7", or "unknown". To be freed. */
char *cohort_name(const struct cohort *cohort);
/* An order for those that are otherwise equal, which is the same from files and from a database. */
int cohort_compare(const struct cohort *left, const struct cohort *right);
