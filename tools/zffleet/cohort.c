// SPDX-License-Identifier: GPL-2.0-or-later
/* One bad link can flap thousands of times, so flaps are no fair measure of a cohort. The test is
 * on each stay's own episodes, capped at a little over the fleet's median: mostly that is "did it
 * flap at all". Given the total, a cohort's share of them is binomial in its share of the hours. */
#include "cohort.h"

#include <math.h>

#include "statistics.h"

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
	       : cohort->grouping == BY_PART ? cohort->stay->part
					     : cohort->stay->firmware;
}

char *cohort_name(const struct cohort *cohort)
{
	const struct stay *stay = cohort->stay;
	bool firmware = cohort->grouping == BY_FIRMWARE;

	if (!is_named(cohort))
		return must_format("unknown");
	if (cohort->grouping == BY_SWITCH)
		return must_format("%s", cohort->link->switch_name);
	return must_format("%s%s%s%s%s", stay->vendor ?: "", stay->vendor ? " " : "",
			   stay->part ?: "?", firmware ? " firmware " : "",
			   firmware ? stay->firmware : "");
}

static void enrol(struct census *census, json_t *indexes, struct unit *unit, enum grouping grouping)
{
	struct cohort blank = { grouping, unit->link, .stay = unit->stay };
	const char *key[4] = { grouping_names[grouping] };

	if (grouping == BY_SWITCH) {
		key[1] = unit->link->switch_name;
	} else if (is_named(&blank)) {
		key[1] = unit->stay->vendor;
		key[2] = unit->stay->part;
		key[3] = grouping == BY_FIRMWARE ? unit->stay->firmware : NULL;
	}

	const json_t *index = json_object_getn(indexes, (const char *)key, sizeof(key));

	unit->cohorts[grouping] = index ? (size_t)json_integer_value(index) : census->cohorts.count;
	if (!index) {
		json_object_setn_new_nocheck(indexes, (const char *)key, sizeof(key),
					     json_integer((json_int_t)census->cohorts.count));
		ARRAY_ADD(census->cohorts, blank);
	}

	struct cohort *cohort = &census->cohorts.items[unit->cohorts[grouping]];

	tally_add(&cohort->tally, &unit->tally);
	cohort->links += cohort->last_link != unit->link;
	cohort->last_link = unit->link;
	cohort->troubled_links += unit->tally.own_episodes > 0;
}

static struct excess excess_of(double count, double hours, double all_count, double all_hours,
			       double dispersion, size_t comparisons)
{
	if (hours <= 0 || all_hours - hours <= 1e-9 * all_hours || count <= 0)
		return (struct excess){ NAN, 1 };
	return (struct excess){
		count / hours / ((all_count - count) / (all_hours - hours)),
		fmin(1,
		     (double)comparisons * binomial_tail(count / dispersion, all_count / dispersion,
							 hours / all_hours)),
	};
}

static bool is_significant(struct excess excess)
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
		counts[i] = census->units.items[i].tally.own_episodes;
	qsort(counts, census->units.count, sizeof(*counts), compare_counts);
	return 1 + 2 * counts[census->units.count / 2];
}

/* Among the stays that no earlier finding explains: bad firmware makes its part look bad too. */
static struct cohort *worst_cohort(struct census *census, int64_t cap)
{
	double count = 0, hours = 0, squares = 0, units = 0;
	double wired_count = 0, wired_hours = 0;
	struct cohort *worst = NULL;

	ARRAY_EACH(cohort, census->cohorts)
		cohort->tested_count = cohort->tested_hours = 0;
	ARRAY_EACH(unit, census->units) {
		double capped = (double)MIN(unit->tally.own_episodes, cap);

		if (unit->worse_cohort)
			continue;
		for (int grouping = 0; grouping < GROUPING_COUNT; grouping++) {
			census->cohorts.items[unit->cohorts[grouping]].tested_count += capped;
			census->cohorts.items[unit->cohorts[grouping]].tested_hours +=
				unit->tally.hours;
		}
		count += capped;
		squares += capped * capped;
		hours += unit->tally.hours;
		units++;
		wired_count += unit->link->switch_name ? capped : 0;
		wired_hours += unit->link->switch_name ? unit->tally.hours : 0;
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

/* Each stay is held against those of its own worse cohort, or else against all that are in none. */
static void find_outliers(struct census *census)
{
	size_t rest = census->cohorts.count;
	CLEANUP(free) struct tally *peers = must_calloc(rest + 1, sizeof(*peers));

	for (int judging = 0; judging <= 1; judging++)
		ARRAY_EACH(unit, census->units) {
			struct tally *own =
				&peers[unit->worse_cohort ? (size_t)(unit->worse_cohort -
								     census->cohorts.items)
							  : rest];

			if (!judging) {
				tally_add(own, &unit->tally);
			} else if (unit->tally.own_episodes >= FEWEST_TROUBLED) {
				unit->excess =
					excess_of((double)unit->tally.own_episodes,
						  unit->tally.hours, (double)own->own_episodes,
						  own->hours, 1, census->units.count);
				unit->outlier = is_significant(unit->excess);
			}
		}
}

void census_take(struct census *census, const struct fleet *fleet, struct span span)
{
	CLEANUP(json_decref) json_t *indexes = must(json_object());

	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(stay, link->stays) {
			struct unit unit = { .link = link, .stay = stay };

			tally_stay(&unit.tally, link, stay, span);
			if (!unit.tally.hours && !unit.tally.flaps && !unit.tally.failures)
				continue;
			for (int grouping = 0; grouping < GROUPING_COUNT; grouping++)
				enrol(census, indexes, &unit, grouping);
			tally_add(&census->total, &unit.tally);
			ARRAY_ADD(census->units, unit);
		}
	find_worse_cohorts(census);
	find_outliers(census);
}
