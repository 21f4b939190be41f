// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/signals/drift.h"

#include "base/text.h"

#define CLEARS_BELOW 0.6
#define SAMPLES_TO_CLEAR 10

static bool says_otherwise(const struct drift *drift, double score)
{
	return drift->holds ? score < CLEARS_BELOW : score >= 1;
}

void drift_judge(struct drift *drift, const struct deviation *found, int64_t now)
{
	/* When samples are far apart, one that continues a slide need not wait for the next. */
	bool continues =
		drift->previous_score >= NOTICED && now - drift->judged_at >= SLOW_SAMPLING;

	if (!found->known)
		return;
	forecast_add(&drift->forecast, now, found->change);
	if (found->score < NOTICED || drift->previous_score < NOTICED)
		drift->stepped = found->score >= STEP;
	drift->previous_score = found->score;
	drift->judged_at = now;
	if (found->score >= CLEARS_BELOW)
		drift->latest = *found;

	if (!says_otherwise(drift, found->score))
		drift->streak = 0;
	else if (!drift->streak++)
		drift->streak_began = now;
	if (!drift->streak)
		return;

	if (drift->holds ? drift->streak >= SAMPLES_TO_CLEAR
			 : continues || streak_is_proof(drift->streak, now - drift->streak_began)) {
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
		TEXT_APPEND(out.text, " on %s", text_lanes(lane_bit(found->lane)).text);

	if (info->metric == METRIC_TX_BIAS)
		TEXT_APPEND(out.text, ", %.0f%%", 100 * fabs(dbm_to_mw(found->change) - 1));
	else if (metric_is_array(info->metric))
		TEXT_APPEND(out.text, ", %.1f dB", fabs(found->change));
	else
		TEXT_APPEND(out.text, ", %s",
			    metric_format_with_unit(info->metric, fabs(found->change)).text);
	TEXT_APPEND(out.text, " %s its baseline", found->change < 0 ? "below" : "above");

	lane_set others = found->lanes & ~(lane_bit(found->lane));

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

void drift_assess(const struct drift *drift, enum signal signal, const struct excess *excess,
		  struct findings *findings)
{
	const struct deviation *found = &drift->latest;

	if (!drift->holds)
		return;

	int limit = next_limit(excess, signal, found);
	double seconds = limit < 0 ? NAN
				   : (signal_level(signal, excess->limits[limit]) - found->level) /
					     drift->forecast.per_second;
	bool foreseen = seconds > 0 && seconds < 90.0 * DAY / SECOND;
	struct finding_text words = { "" };

	if (findings->reasons)
		words = deviation_describe(signal, found);
	if (findings->reasons && limit >= 0)
		TEXT_APPEND(
			words.text, "; the module's %s level is %s",
			limit < LIMIT_HIGH_WARNING ? "alarm" : "warning",
			metric_format_with_unit(signal_table[signal].metric, excess->limits[limit])
				.text);
	if (findings->reasons && foreseen)
		TEXT_APPEND(words.text, ", about %s away at this rate",
			    duration_format(llround(round_significant(seconds, 2)) * SECOND).text);
	FINDINGS_ADD(findings, words.text, FINDING_DRIFT, HEALTH_WARNING, signal, foreseen);
}
