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
	return cohort->grouping == BY_SWITCH ? cohort->switch_name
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
		return must_format("%s", cohort->switch_name);
	return must_format("%s%s%s%s%s", installation->vendor ?: "",
			   installation->vendor ? " " : "", installation->part ?: "?",
			   firmware ? " firmware " : "", firmware ? installation->firmware : "");
}

int cohort_compare(const struct cohort *left, const struct cohort *right)
{
	int order = strcmp(left->first_host, right->first_host)
			    ?: COMPARE(left->grouping, right->grouping);

	if (order)
		return order;

	CLEANUP(free) char *left_name = cohort_name(left);
	CLEANUP(free) char *right_name = cohort_name(right);

	return strcmp(left_name, right_name);
}

static struct cohort *enrol(struct census *census, struct map *indexes, struct census_unit *unit,
			    enum grouping grouping)
{
	struct cohort blank = { grouping, unit->switch_name, unit->installation,
				.first_host = unit->host };
	const char *key[4] = { grouping_names[grouping] };

	if (grouping == BY_SWITCH) {
		key[1] = unit->switch_name;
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
	if (strcmp(unit->host, cohort->first_host) < 0)
		cohort->first_host = unit->host;
	cohort->troubled_links += unit->stats.own_episodes > 0;
	return cohort;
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
	ARRAY_OF(int64_t) counts = {};

	ARRAY_EACH(unit, census->units)
		if (unit->stats.own_episodes)
			ARRAY_ADD(counts, unit->stats.own_episodes);
	ARRAY_SORT(counts, compare_counts);

	/* Those without any come first. */
	int64_t middle =
		census->installations / 2 - (census->installations - (int64_t)counts.count);
	int64_t median = middle >= 0 && counts.count ? counts.items[middle] : 0;

	free(counts.items);
	return 1 + 2 * median;
}

/* Among the installations that no earlier finding explains: bad firmware makes its part look bad
 * too. */
static struct cohort *worst_cohort(struct census *census, int64_t cap)
{
	double count = 0, squares = 0, units = 0, wired_count = 0;
	long double up_us = 0, wired_us = 0;
	struct cohort *worst = NULL;

	ARRAY_EACH(cohort, census->cohorts)
		if (!cohort->worse)
			cohort->tested = (struct tested){};
	ARRAY_EACH(unit, census->units) {
		double capped = (double)MIN(unit->stats.own_episodes, cap);

		if (unit->worse_cohort)
			continue;
		for (int grouping = 0; grouping < GROUPING_COUNT; grouping++) {
			struct tested *tested =
				&census->cohorts.items[unit->cohorts[grouping]].tested;

			tested->count += capped;
			tested->up_us += unit->stats.up_us;
		}
		count += capped;
		squares += capped * capped;
		up_us += unit->stats.up_us;
		units += (double)unit->installations;
		wired_count += unit->switch_name ? capped : 0;
		wired_us += unit->switch_name ? unit->stats.up_us : 0;
	}
	census->rest = (struct tested){ count, up_us };
	census->wired_rest = (struct tested){ wired_count, wired_us };
	if (!count)
		return NULL;

	double dispersion = fmax(1, squares / count - count / units);

	ARRAY_EACH(cohort, census->cohorts) {
		if (cohort->worse || !is_named(cohort) || cohort->troubled_links < FEWEST_TROUBLED)
			continue;

		/* A link that flaps is likelier to have named its switch, so those that have not
		 * are no fair comparison. */
		bool wired = cohort->grouping == BY_SWITCH;

		cohort->excess = excess_of(
			cohort->tested.count, (double)(cohort->tested.up_us / HOUR),
			wired ? wired_count : count, (double)((wired ? wired_us : up_us) / HOUR),
			dispersion, census->cohorts.count);
		/* Both chances can be too small for a double. */
		if (is_significant(cohort->excess) &&
		    (!worst || (COMPARE(worst->excess.p_value, cohort->excess.p_value)
					?: COMPARE(cohort->excess.ratio, worst->excess.ratio) ?: cohort_compare(worst, cohort)) > 0))
			worst = cohort;
	}
	return worst;
}

static void find_worse_cohorts(struct census *census)
{
	int64_t cap = cap_of(census);
	struct cohort *worst;

	for (int found = 0; (worst = worst_cohort(census, cap)) && found < MOST_WORSE; found++) {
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
						  own->hours, 1, census->installations);
				unit->outlier = is_significant(unit->excess);
			}
		}
}

static void add_unit(struct census *census, const struct census_unit *unit)
{
	stats_add(&census->total, &unit->stats);
	census->installations += unit->installations;
	ARRAY_ADD(census->units, *unit);
}

static void add_link(struct census *census, struct map *indexes, const struct fleet_link *link,
		     struct period period)
{
	ARRAY_EACH(installation, link->timeline.installations) {
		struct census_unit unit = { link, link->host, link->switch_name, 1,
					    .installation = installation };

		stats_add_installation(&unit.stats, link, installation, period);
		if (!unit.stats.hours && !unit.stats.flaps && !unit.stats.failures)
			continue;
		for (int grouping = 0; grouping < GROUPING_COUNT; grouping++) {
			struct cohort *cohort = enrol(census, indexes, &unit, grouping);

			cohort->links += cohort->last_link != link;
			cohort->last_link = link;
		}
		add_unit(census, &unit);
	}
}

static void add_quiet(struct census *census, struct map *indexes, const struct quiet_links *quiet)
{
	struct census_unit unit = { NULL, quiet->first_host, quiet->switch_name,
				    quiet->installations, .installation = &quiet->optic };

	stats_add(&unit.stats, &(struct link_stats){ .up_us = quiet->up_us,
						     .lane_us = quiet->up_us * quiet->optic.lanes,
						     .planned = quiet->planned });
	for (int grouping = 0; grouping < GROUPING_COUNT; grouping++)
		enrol(census, indexes, &unit, grouping)->links +=
			grouping == BY_FIRMWARE ? quiet->installations : quiet->links;
	add_unit(census, &unit);
}

void census_take(struct census *census, const struct fleet *fleet, struct period period)
{
	struct map indexes = {};

	ARRAY_EACH(link, fleet->links)
		add_link(census, &indexes, link, period);
	ARRAY_EACH(quiet, fleet->quiet)
		add_quiet(census, &indexes, quiet);
	map_clear(&indexes, free);
	find_worse_cohorts(census);
	find_outliers(census);
}
