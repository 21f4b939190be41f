// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/reliability.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "zffleet/analysis/cases.h"
#include "zffleet/analysis/causes.h"
#include "zffleet/analysis/statistics.h"

#define FIT_HOURS 1e9
#define REPEAT_WITHIN (30 * DAY)
#define RELAPSE_WITHIN (7 * DAY)
#define MOST_STEPS 120
#define TREND_SIGNIFICANCE 0.05

static double rounded(double value)
{
	return isfinite(value) ? round_significant(value, 6) : NAN;
}

/* Tens of thousands of switches have the same few counts. */
static struct interval interval_of(int64_t count)
{
	static struct interval known[256];

	if (count < 0 || count >= (int64_t)ARRAY_SIZE(known))
		return poisson_interval((double)count);
	if (!known[count].high)
		known[count] = poisson_interval((double)count);
	return known[count];
}

static json_t *fit_of(int64_t count, double hours)
{
	struct interval interval = interval_of(count);

	if (hours <= 0)
		return NULL;

	json_t *fit = must(json_object());

	json_put_number(fit, "value", rounded((double)count * FIT_HOURS / hours));
	json_put_number(fit, "low", rounded(interval.low * FIT_HOURS / hours));
	json_put_number(fit, "high", rounded(interval.high * FIT_HOURS / hours));
	return fit;
}

static json_t *capped_fit_of(struct tested tested)
{
	return fit_of((int64_t)tested.count, (double)(tested.up_us / HOUR));
}

static json_t *put_rates(json_t *object, int64_t links, const struct link_stats *stats)
{
	json_put_integer(object, "links", links);
	json_put_number(object, "link_hours", round(stats->hours * 1000) / 1000);
	json_put_number(object, "lane_hours", round(stats->lane_hours * 1000) / 1000);
	json_put_integer(object, "flaps", stats->flaps);
	json_put_integer(object, "switch_flaps", stats->switch_flaps);
	json_put_integer(object, "episodes", stats->episodes);
	json_put_integer(object, "failures", stats->failures);
	json_put_integer(object, "planned_downs", stats->planned);
	json_put(object, "flap_fit", fit_of(stats->flaps, stats->hours));
	json_put(object, "lane_flap_fit", fit_of(stats->lane_flaps, stats->lane_hours));
	json_put(object, "episode_fit", fit_of(stats->episodes, stats->hours));
	json_put(object, "failure_fit", fit_of(stats->failures, stats->hours));
	return object;
}

static json_t *cohort_to_json(const struct cohort *cohort)
{
	CLEANUP(free) char *name = cohort_name(cohort);
	json_t *object = must(json_object());

	json_put_text(object, "name", name);
	json_put_flag(object, "worse", cohort->worse);
	json_put_integer(object, "troubled_links", cohort->troubled_links);
	json_put(object, "capped_fit", capped_fit_of(cohort->tested));
	return put_rates(object, cohort->links, &cohort->stats);
}

static double rate_of(const struct cohort *cohort)
{
	return cohort->stats.hours > 0 ? (double)cohort->stats.flaps / cohort->stats.hours : 0;
}

static int compare_cohorts(const void *a, const void *b)
{
	const struct cohort *left = *(const struct cohort *const *)a,
			    *right = *(const struct cohort *const *)b;

	return COMPARE(right->worse, left->worse) ?: COMPARE(rate_of(right), rate_of(left)) ?: cohort_compare(left, right);
}

typedef ARRAY_OF(const struct cohort *) cohort_order;

static json_t *cohorts_of(const struct census *census)
{
	cohort_order order = {};
	json_t *groups = must(json_object());

	for (int grouping = 0; grouping < GROUPING_COUNT; grouping++)
		json_put(groups, grouping_names[grouping], json_array());
	ARRAY_EACH(cohort, census->cohorts)
		ARRAY_ADD(order, cohort);
	ARRAY_SORT(order, compare_cohorts);
	ARRAY_EACH(cohort, order)
		json_array_append_new(json_object_get(groups, grouping_names[(*cohort)->grouping]),
				      cohort_to_json(*cohort));
	free(order.items);
	return groups;
}

static struct short_text put_excess(json_t *finding, struct rate_excess excess)
{
	struct short_text words = { "" };

	json_put_number(finding, "ratio", rounded(excess.ratio));
	json_put_number(finding, "p_value", excess.p_value < 1e-15 ? 0 : rounded(excess.p_value));
	if (isfinite(excess.ratio))
		TEXT_APPEND(words.text, "%.*f times the rate of the rest", excess.ratio < 10,
			    excess.ratio);
	else
		TEXT_APPEND(words.text, "while none of the rest did");
	return words;
}

static json_t *cohort_finding(const struct cohort *cohort)
{
	CLEANUP(free) char *name = cohort_name(cohort);
	json_t *finding =
		json_pack("{ss ss}", "kind", "cohort", "by", grouping_names[cohort->grouping]);

	json_put_text(finding, "name", name);
	json_put(finding, "summary",
		 json_from_format("%s: %" PRId64 " of %" PRId64 " links flapped, %s", name,
				  cohort->troubled_links, cohort->links,
				  put_excess(finding, cohort->excess).text));
	return finding;
}

static json_t *link_finding(const struct census_unit *unit)
{
	json_t *finding = link_to_json(unit->link);

	json_put_text(finding, "kind", "link");
	json_put(finding, "module", installation_module(unit->installation));
	json_put_integer(finding, "episodes", unit->stats.own_episodes);
	json_put(finding, "summary",
		 json_from_format("%s %s flapped in %" PRId64 " episodes, %s", unit->link->host,
				  json_get_text(finding, "port") ?: "?", unit->stats.own_episodes,
				  put_excess(finding, unit->excess).text));
	return finding;
}

static int compare_units(const void *a, const void *b)
{
	const struct census_unit *left = *(const struct census_unit *const *)a,
				 *right = *(const struct census_unit *const *)b;

	return COMPARE(right->stats.own_episodes, left->stats.own_episodes) ?: COMPARE(left, right);
}

static int compare_findings(const void *a, const void *b)
{
	return cohort_compare(*(const struct cohort *const *)a, *(const struct cohort *const *)b);
}

static json_t *findings_of(const struct fleet *fleet, const struct census *census,
			   struct period period)
{
	ARRAY_OF(const struct census_unit *) outliers = {};
	json_t *findings = must(json_array());
	cohort_order worse = {};

	ARRAY_EACH(cohort, census->cohorts)
		if (cohort->worse)
			ARRAY_ADD(worse, cohort);
	ARRAY_SORT(worse, compare_findings);
	ARRAY_EACH(cohort, worse)
		json_array_append_new(findings, cohort_finding(*cohort));
	free(worse.items);
	ARRAY_EACH(event, fleet->events)
		if (period_has(period, event->time))
			json_array_append_new(findings, event_to_json(event));
	ARRAY_EACH(unit, census->units)
		if (unit->outlier)
			ARRAY_ADD(outliers, unit);
	ARRAY_SORT(outliers, compare_units);
	ARRAY_EACH(unit, outliers)
		json_array_append_new(findings, link_finding(*unit));
	free(outliers.items);
	return findings;
}

static void add_count(json_t *object, const char *key, int64_t amount)
{
	json_put_integer(object, key, json_get_integer(object, key, 0) + amount);
}

static int compare_lengths(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static json_t *outages_of(int64_t *lengths, size_t count)
{
	static const int64_t limits[] = { 100 * MILLISECOND, SECOND, 10 * SECOND, MINUTE,
					  10 * MINUTE,	     HOUR,   NEVER };
	json_t *outages = must(json_object()), *histogram = must(json_array());
	size_t done = 0;

	json_put_integer(outages, "count", (int64_t)count);
	if (count) {
		size_t middle = (count - 1) / 2, high = (count * 95 + 99) / 100 - 1;

		qsort(lengths, count, sizeof(*lengths), compare_lengths);
		json_put_number(outages, "median_s", (double)lengths[middle] / SECOND);
		json_put_number(outages, "p95_s", (double)lengths[high] / SECOND);
		json_put_number(outages, "longest_s", (double)lengths[count - 1] / SECOND);
	}
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		json_t *bin = must(json_object());
		size_t start = done;

		while (done < count && lengths[done] < limits[i])
			done++;
		json_put_number(bin, "below_s",
				limits[i] == NEVER ? NAN : (double)limits[i] / SECOND);
		json_put_integer(bin, "count", (int64_t)(done - start));
		json_array_append_new(histogram, bin);
	}
	json_put(outages, "histogram", histogram);
	return outages;
}

/* By the links that had an episode of their own in each half, so that neither a storm nor a switch
 * makes a trend. */
static void put_direction(json_t *trend, const struct fleet *fleet, struct period period)
{
	int64_t middle = period.since + (period.until - period.since) / 2, links[2] = {};

	ARRAY_EACH(link, fleet->links) {
		bool is_hit[2] = {};

		ARRAY_EACH(down, link->timeline.downs)
			if (period_has(period, down->period.since) &&
			    down_is_own_episode(link, down))
				is_hit[down->period.since >= middle] = true;
		links[0] += is_hit[0];
		links[1] += is_hit[1];
	}

	bool is_chance =
		links[0] == links[1] || 2 * binomial_tail((double)MAX(links[0], links[1]),
							  (double)(links[0] + links[1]), 0.5) >=
						TREND_SIGNIFICANCE;

	json_put_integer(trend, "links_in_first_half", links[0]);
	json_put_integer(trend, "links_in_second_half", links[1]);
	json_put_text(trend, "direction",
		      is_chance		    ? "steady"
		      : links[1] > links[0] ? "rising"
					    : "falling");
}

/* Causes, lengths and the course over time. */
static void put_downs(json_t *report, const struct fleet *fleet, struct period period)
{
	struct cause_tally causes = {};
	int64_t length = period.until - period.since, unit = length > 3 * DAY ? DAY : HOUR;
	int64_t step = unit * (length / unit / (MOST_STEPS - 1) + 1),
		start = period.since / unit * unit;
	int64_t counts[MOST_STEPS + 1] = {}, blamed = 0, whole = 0;
	json_t *trend = must(json_object()), *episodes = must(json_array());
	ARRAY_OF(int64_t) lengths = {};

	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(down, link->timeline.downs) {
			const struct down_cause *cause = cause_of(link, down);

			if (!down_counts(down) || !period_has(period, down->period.since))
				continue;
			cause_tally_add(&causes, down, cause);
			counts[(down->period.since - start) / step] += down->begins_episode;
			if (!down->open && down->earliest == down->period.since)
				ARRAY_ADD(lengths, down->period.until - down->period.since);
			if (!down->begins_episode || !cause->incident)
				continue;
			blamed++;
			whole += lanes_count(cause->incident->incident.lanes.value) != 1;
		}
	for (int64_t i = 0; i <= (period.until - start) / step; i++)
		json_array_append_new(episodes, json_integer(counts[i]));
	json_put_time(trend, "since", start);
	json_put_number(trend, "step_s", (double)step / SECOND);
	json_put(trend, "episodes", episodes);
	put_direction(trend, fleet, period);
	json_put(report, "trend", trend);
	cause_tally_put(&causes, report);
	json_put_number(report, "whole_module_share", rounded((double)whole / (double)blamed));
	json_put(report, "outages", outages_of(lengths.items, lengths.count));
	free(lengths.items);
}

/* Changes of optic show in any records. Other steps, and results, are those of the cases. */
static json_t *repairs_of(const struct fleet *fleet, struct period period)
{
	json_t *repairs = json_pack("{si si si s[]}", "swaps", 0, "repeats", 0, "flapped_again", 0,
				    "repeated_at");

	ARRAY_EACH(link, fleet->links) {
		int64_t last = -REPEAT_WITHIN, swaps = 0, repeats = 0;

		ARRAY_EACH(installation, link->timeline.installations) {
			struct period after = { installation->period.since,
						MIN(installation->period.since + RELAPSE_WITHIN,
						    period.until) };
			struct link_stats stats = {};

			if (installation->swapped_in && period_has(period, after.since)) {
				stats_add_installation(&stats, link, installation, after);
				add_count(repairs, "flapped_again", stats.own_episodes > 0);
				repeats += after.since - last < REPEAT_WITHIN;
				swaps++;
			}
			last = installation->swapped_in ? after.since : last;
		}
		if (swaps)
			add_count(repairs, "swaps", swaps);
		if (!repeats)
			continue;

		json_t *place = link_to_json(link);

		add_count(repairs, "repeats", repeats);
		json_put_integer(place, "swaps", swaps);
		json_array_append_new(json_object_get(repairs, "repeated_at"), place);
	}
	cases_put_results(repairs, fleet, period);
	return repairs;
}

/* Of the links in use, or of some of them. A pair is two links of one host. */
struct head_count {
	int64_t hosts, links, pairs;
};

static void count_link(struct head_count *count, int64_t *of_host)
{
	count->hosts += !*of_host;
	count->pairs += (*of_host)++;
	count->links++;
}

static struct head_count count_in_use(const struct fleet *fleet, const struct census *census)
{
	const struct fleet_link *last = NULL;
	struct head_count count = {};
	int64_t of_host = 0;

	MAP_EACH(host, fleet->quiet_hosts) {
		int64_t links = *(const int64_t *)host->value;

		count.hosts++;
		count.links += links;
		count.pairs += links * (links - 1) / 2;
	}
	ARRAY_EACH(unit, census->units) {
		if (!unit->link || unit->link == last)
			continue;
		if (!last || last->host != unit->host) {
			const int64_t *quiet = map_get(&fleet->quiet_hosts, unit->host);

			of_host = quiet ? *quiet : 0;
		}
		count_link(&count, &of_host);
		last = unit->link;
	}
	return count;
}

/* The share of links that were hit in the period, and the correlation of that between two links of
 * one host: the P and R of a beta-binomial, by their moments. */
static json_t *correlation_of(const struct census *census, struct head_count all,
			      bool only_failures)
{
	const struct fleet_link *last = NULL;
	json_t *object = must(json_object());
	struct head_count hit = {};
	int64_t of_host = 0;

	ARRAY_EACH(unit, census->units) {
		if (unit->link == last ||
		    !(unit->stats.failures + (only_failures ? 0 : unit->stats.flaps)))
			continue;
		of_host = last && last->host == unit->host ? of_host : 0;
		count_link(&hit, &of_host);
		last = unit->link;
	}

	double p = (double)hit.links / (double)all.links;

	json_put_number(object, "probability", rounded(p));
	if (p > 0 && p < 1)
		json_put_number(
			object, "correlation",
			rounded(((double)hit.pairs / (double)all.pairs - p * p) / (p * (1 - p))));
	return object;
}

json_t *reliability_of(const struct fleet *fleet, const struct census *census, struct period period)
{
	json_t *report = must(json_object());
	struct head_count in_use = count_in_use(fleet, census);

	json_put_time(report, "since", period.since);
	json_put_time(report, "until", period.until);
	json_put(report, "shards_away", json_incref(fleet->shards_away));
	json_put_integer(report, "hosts", in_use.hosts);
	(void)put_rates(report, in_use.links, &census->total);
	json_put(report, "lane_episode_fit",
		 fit_of(census->total.lane_episodes, census->total.lane_hours));
	json_put(report, "capped_fit", capped_fit_of(census->rest));
	json_put(report, "capped_fit_on_switches", capped_fit_of(census->wired_rest));
	json_put(report, "findings", findings_of(fleet, census, period));
	json_put(report, "cohorts", cohorts_of(census));
	put_downs(report, fleet, period);
	json_put(report, "repairs", repairs_of(fleet, period));
	json_put(report, "within_host",
		 json_pack("{so so}", "downs", correlation_of(census, in_use, false), "failures",
			   correlation_of(census, in_use, true)));
	return report;
}
