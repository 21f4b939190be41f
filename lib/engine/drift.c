// SPDX-License-Identifier: GPL-2.0-or-later
/* Steps and drift away from the baseline, as findings. */
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

#define CLEARS_BELOW 0.6
#define SAMPLES_TO_CLEAR 10
/* A commercial-grade optic is rated to 70 C. */
#define RATED_C 70.0
#define NEAR_RATING_C 4.0

static double temperature_rating(const struct readings *readings)
{
	const struct excess *excess = readings->excesses[METRIC_TEMPERATURE];

	return excess && !isnan(excess->limits[LIMIT_HIGH_WARNING])
		       ? excess->limits[LIMIT_HIGH_WARNING]
		       : RATED_C;
}

struct deviation drift_measure(const struct port_state *port, enum signal signal,
			       const struct reading *reading, uint32_t lanes, double celsius)
{
	struct deviation found = baseline_compare(port, signal, reading, lanes, celsius);

	/* Load and the time of day move the temperature, which matters only near the rating. */
	if (signal == SIGNAL_TEMPERATURE) {
		double room = temperature_rating(&port->readings) - found.level;

		found.score = fmin(found.score, fmax(2 - room / NEAR_RATING_C, 0));
	}
	return found;
}

static bool says_otherwise(const struct drift *drift, double score)
{
	return drift->holds ? score < CLEARS_BELOW : score >= 1;
}

void drift_judge(const struct engine *engine, struct port_state *port, enum signal signal,
		 const struct deviation *found)
{
	struct drift *drift = &port->readings.drifts[signal];
	/* When samples are far apart, one that continues a slide need not wait for the next. */
	bool continues =
		drift->previous_score >= NOTICED && engine->now - drift->judged_at >= SLOW_SAMPLING;

	if (!found->known)
		return;
	if (signal < LOCAL_SIGNALS)
		forecast_add(&port->readings.forecasts[signal], engine->now, found->change);
	if (found->score < NOTICED || drift->previous_score < NOTICED)
		drift->stepped = found->score >= STEP;
	drift->previous_score = found->score;
	drift->judged_at = engine->now;
	if (found->score >= CLEARS_BELOW)
		drift->latest = *found;

	if (!says_otherwise(drift, found->score))
		drift->streak = 0;
	else if (!drift->streak++)
		drift->streak_began = engine->now;
	if (!drift->streak)
		return;

	if (drift->holds ? drift->streak >= SAMPLES_TO_CLEAR
			 : continues || streak_is_proof(drift->streak,
							engine->now - drift->streak_began)) {
		drift->holds = !drift->holds;
		drift->streak = 0;
	}
}

struct finding_text deviation_describe(enum signal signal, const struct deviation *found)
{
	const struct signal_info *info = &signal_table[signal];
	struct finding_text out = { "" };

	TEXT_APPEND(out.text, "%s is %s", info->label,
		    metric_format_with_unit(info->metric, signal_value(signal, found->level)).text);
	if (metric_is_array(info->metric))
		TEXT_APPEND(out.text, " on %s", text_lanes(1U << found->lane).text);

	if (info->metric == METRIC_TX_BIAS)
		TEXT_APPEND(out.text, ", %.0f%%", 100 * fabs(dbm_to_mw(found->change) - 1));
	else if (metric_is_array(info->metric))
		TEXT_APPEND(out.text, ", %.1f dB", fabs(found->change));
	else
		TEXT_APPEND(out.text, ", %s",
			    metric_format_with_unit(info->metric, fabs(found->change)).text);
	TEXT_APPEND(out.text, " %s its baseline", found->change < 0 ? "below" : "above");

	uint32_t others = found->lanes & ~(1U << found->lane);

	if (others && found->lanes == found->known)
		TEXT_APPEND(out.text, "; all lanes have moved");
	else if (others)
		TEXT_APPEND(out.text, "; %s too", text_lanes(others).text);
	else if (!isnan(found->shared))
		TEXT_APPEND(out.text, "; the other lanes are steady");
	return out;
}

/* The next of the module's thresholds on the reading's way, or -1. */
static int next_limit(const struct excess *excess, enum signal signal,
		      const struct deviation *found)
{
	double value = signal_value(signal, found->level);

	for (int limit = LIMIT_HIGH_WARNING + (found->change < 0); excess && limit >= 0; limit -= 2)
		if (found->change * (excess->limits[limit] - value) > 0)
			return limit;
	return -1;
}

void drift_assess(const struct port_state *port, struct assessment *assessment)
{
	const struct readings *readings = &port->readings;

	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		const struct deviation *found = &readings->drifts[signal].latest;
		enum metric metric = signal_table[signal].metric;
		const struct excess *excess =
			signal < LOCAL_SIGNALS ? readings->excesses[metric] : NULL;

		if (!readings->drifts[signal].holds)
			continue;

		int limit = next_limit(excess, signal, found);
		double seconds =
			limit < 0 ? NAN
				  : (signal_level(signal, excess->limits[limit]) - found->level) /
					    readings->forecasts[signal].per_second;
		bool foreseen = seconds > 0 && seconds < 90.0 * DAY / SECOND;
		struct finding_text words = { "" };

		if (assessment->reasons)
			words = deviation_describe(signal, found);
		if (assessment->reasons && limit >= 0)
			TEXT_APPEND(words.text, "; the module's %s level is %s",
				    limit < LIMIT_HIGH_WARNING ? "alarm" : "warning",
				    metric_format_with_unit(metric, excess->limits[limit]).text);
		if (assessment->reasons && foreseen)
			TEXT_APPEND(words.text, ", about %s away at this rate",
				    duration_format(llround(round_significant(seconds, 2)) * SECOND)
					    .text);
		assessment_add(
			assessment,
			(struct finding){ HEALTH_WARNING, 300 + 2 * signal + foreseen, true },
			words.text);
	}
}
