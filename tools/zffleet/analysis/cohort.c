// SPDX-License-Identifier: GPL-2.0-or-later
/* One bad link can flap thousands of times, so flaps are no fair measure of a cohort. The test is
 * on each installation's own episodes, capped at a little over the fleet's median: mostly that is
 * "did it flap at all". Given the total, a cohort's share of them is binomial in its share of the
 * hours. */
#include "zffleet/analysis/cohort.h"

#include <math.h>

#include "zffleet/analysis/statistics.h"

/* The chance that a uniform fleet gets a finding, for cohorts and for links each. */
#define SIGNIFICANCE 0.001
#define SMALLEST_RATIO 1.5
#define MOST_WORSE 20
#define FEWEST_TROUBLED 3

const char *const grouping_names[GROUPING_COUNT] = { "part", "firmware", "switch" };

void census_cleanup(struct census *census)
{
	free(census->units.items);
	free(census->cohorts.items);
}

static bool is_named(const struct cohort *cohort)
{
	return cohort->grouping == BY_SWITCH ? cohort->link->switch_name
	       : cohort->grouping == BY_PART ? cohort->installation->part
					     : cohort->installation->firmware;
}

char *cohort_name(const struct cohort *cohort)
{
	const struct installation *installation = cohort->installation;
	bool firmware = cohort->grouping == BY_FIRMWARE;

	if (!is_named(cohort))
		return must_format("unknown");
	if (cohort->grouping == BY_SWITCH)
		return must_format("%s", cohort->link->switch_name);
	return must_format("%s%s%s%s%s", installation->vendor ?: "",
			   installation->vendor ? " " : "", installation->part ?: "?",
			   firmware ? " firmware " : "", firmware ? installation->firmware : "");
}

static void enrol(struct census *census, struct map *indexes, struct census_unit *unit,
		  enum grouping grouping)
{
	struct cohort blank = { grouping, unit->link, .installation = unit->installation };
	const char *key[4] = { grouping_names[grouping] };

	if (grouping == BY_SWITCH) {
		key[1] = unit->link->switch_name;
	} else if (is_named(&blank)) {
		key[1] = unit->installation->vendor;
		key[2] = unit->installation->part;
		key[3] = grouping == BY_FIRMWARE ? unit->installation->firmware : NULL;
	}

	CLEANUP(free)
	char *text =
		must_format("%s\n%s\n%s\n%s", key[0], key[1] ?: "", key[2] ?: "", key[3] ?: "");
	size_t *number = map_obtain_zeroed(indexes, text, sizeof(*number));

	if (!*number) {
		ARRAY_ADD(census->cohorts, blank);
		*number = census->cohorts.count;
	}
	unit->cohorts[grouping] = *number - 1;

	struct cohort *cohort = &census->cohorts.items[unit->cohorts[grouping]];

	stats_add(&cohort->stats, &unit->stats);
	cohort->links += cohort->last_link != unit->link;
	cohort->last_link = unit->link;
	cohort->troubled_links += unit->stats.own_episodes > 0;
}

static struct rate_excess excess_of(double count, double hours, double all_count, double all_hours,
				    double dispersion, size_t comparisons)
{
	if (hours <= 0 || all_hours - hours <= 1e-9 * all_hours || count <= 0)
		return (struct rate_excess){ NAN, 1 };
	return (struct rate_excess){
		count / hours / ((all_count - count) / (all_hours - hours)),
		fmin(1,
		     (double)comparisons * binomial_tail(count / dispersion, all_count / dispersion,
							 hours / all_hours)),
	};
}

static bool is_significant(struct rate_excess excess)
{
	return excess.p_value < SIGNIFICANCE && excess.ratio >= SMALLEST_RATIO;
}

static int compare_counts(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t cap_of(const struct census *census)
{
	CLEANUP(free) int64_t *counts = must_calloc(census->units.count, sizeof(*counts));

	for (size_t i = 0; i < census->units.count; i++)
		counts[i] = census->units.items[i].stats.own_episodes;
	qsort(counts, census->units.count, sizeof(*counts), compare_counts);
	return 1 + 2 * counts[census->units.count / 2];
}

/* Among the installations that no earlier finding explains: bad firmware makes its part look bad
 * too. */
static struct cohort *worst_cohort(struct census *census, int64_t cap)
{
	double count = 0, hours = 0, squares = 0, units = 0;
	double wired_count = 0, wired_hours = 0;
	struct cohort *worst = NULL;

	ARRAY_EACH(cohort, census->cohorts)
		cohort->tested_count = cohort->tested_hours = 0;
	ARRAY_EACH(unit, census->units) {
		double capped = (double)MIN(unit->stats.own_episodes, cap);

		if (unit->worse_cohort)
			continue;
		for (int grouping = 0; grouping < GROUPING_COUNT; grouping++) {
			census->cohorts.items[unit->cohorts[grouping]].tested_count += capped;
			census->cohorts.items[unit->cohorts[grouping]].tested_hours +=
				unit->stats.hours;
		}
		count += capped;
		squares += capped * capped;
		hours += unit->stats.hours;
		units++;
		wired_count += unit->link->switch_name ? capped : 0;
		wired_hours += unit->link->switch_name ? unit->stats.hours : 0;
	}
	if (!count)
		return NULL;

	double dispersion = fmax(1, squares / count - count / units);

	ARRAY_EACH(cohort, census->cohorts) {
		if (cohort->worse || !is_named(cohort) || cohort->troubled_links < FEWEST_TROUBLED)
			continue;

		/* A link that flaps is likelier to have named its switch, so those that have not
		 * are no fair comparison. */
		bool wired = cohort->grouping == BY_SWITCH;

		cohort->excess = excess_of(cohort->tested_count, cohort->tested_hours,
					   wired ? wired_count : count, wired ? wired_hours : hours,
					   dispersion, census->cohorts.count);
		/* Both chances can be too small for a double. */
		if (is_significant(cohort->excess) &&
		    (!worst || (COMPARE(worst->excess.p_value, cohort->excess.p_value)
					?: COMPARE(cohort->excess.ratio, worst->excess.ratio)) > 0))
			worst = cohort;
	}
	return worst;
}

static void find_worse_cohorts(struct census *census)
{
	int64_t cap = cap_of(census);
	struct cohort *worst;

	for (int found = 0; found < MOST_WORSE && (worst = worst_cohort(census, cap)); found++) {
		worst->worse = true;
		ARRAY_EACH(unit, census->units)
			if (!unit->worse_cohort &&
			    census->cohorts.items + unit->cohorts[worst->grouping] == worst)
				unit->worse_cohort = worst;
	}
}

/* Each installation is compared with those of its own worse cohort, or else with all that are in
 * none. */
static void find_outliers(struct census *census)
{
	size_t rest = census->cohorts.count;
	CLEANUP(free) struct link_stats *peers = must_calloc(rest + 1, sizeof(*peers));

	for (int judging = 0; judging <= 1; judging++)
		ARRAY_EACH(unit, census->units) {
			struct link_stats *own =
				&peers[unit->worse_cohort ? (size_t)(unit->worse_cohort -
								     census->cohorts.items)
							  : rest];

			if (!judging) {
				stats_add(own, &unit->stats);
			} else if (unit->stats.own_episodes >= FEWEST_TROUBLED) {
				unit->excess =
					excess_of((double)unit->stats.own_episodes,
						  unit->stats.hours, (double)own->own_episodes,
						  own->hours, 1, census->units.count);
				unit->outlier = is_significant(unit->excess);
			}
		}
}

void census_take(struct census *census, const struct fleet *fleet, struct period period)
{
	struct map indexes = {};

	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(installation, link->timeline.installations) {
			struct census_unit unit = { .link = link, .installation = installation };

			stats_add_installation(&unit.stats, link, installation, period);
			if (!unit.stats.hours && !unit.stats.flaps && !unit.stats.failures)
				continue;
			for (int grouping = 0; grouping < GROUPING_COUNT; grouping++)
				enrol(census, &indexes, &unit, grouping);
			stats_add(&census->total, &unit.stats);
			ARRAY_ADD(census->units, unit);
		}
	map_clear(&indexes, free);
	find_worse_cohorts(census);
	find_outliers(census);
}
