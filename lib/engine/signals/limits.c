// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/signals/limits.h"

#include "base/text.h"

#define SAMPLES_TO_CLEAR 10

void limits_clear(struct thresholds *thresholds)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		free(TAKE(thresholds->of[metric]));
}

void limits_take(struct thresholds *thresholds, const json_t *by_metric)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const json_t *limits = json_object_get(by_metric, metric_table[metric].name);

		if (!json_object_size(limits)) {
			free(TAKE(thresholds->of[metric]));
			continue;
		}
		if (!thresholds->of[metric]) {
			thresholds->of[metric] = must_calloc(1, sizeof(struct excess));
			thresholds->of[metric]->level = HEALTH_OK;
		}
		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			thresholds->of[metric]->limits[limit] =
				json_get_number(limits, limit_names[limit]);
	}
}

double limits_get(const struct thresholds *thresholds, enum metric metric, enum limit limit)
{
	return thresholds->of[metric] ? thresholds->of[metric]->limits[limit] : NAN;
}

/* How far back inside a threshold a reading must come, so that noise on it changes nothing. */
static double hysteresis(enum metric metric, double limit)
{
	if (metric_table[metric].steps == RATIO)
		return limit / 2;
	if (metric == METRIC_RX_POWER || metric == METRIC_TX_POWER)
		return limit * 0.07;
	return fabs(limit) * (metric == METRIC_VOLTAGE ? 0.005 : 0.015);
}

struct excess limits_exceeded(const struct excess *known, const struct reading *reading,
			      enum metric metric, lane_set lanes)
{
	struct excess found = *known;

	found.level = HEALTH_OK;
	found.lanes = 0;
	for (int limit = 0; limit < LIMIT_COUNT && !found.lanes; limit++) {
		double sign = limit == LIMIT_HIGH_ALARM || limit == LIMIT_HIGH_WARNING ? 1 : -1;
		enum health level = limit < LIMIT_HIGH_WARNING ? HEALTH_CRITICAL : HEALTH_WARNING;
		double edge = sign * known->limits[limit];

		/* A strong laser does no harm, and good parts run past this level without a flag.
		 */
		if (metric == METRIC_TX_POWER && limit == LIMIT_HIGH_WARNING &&
		    !reading->flags[FLAG_TX_POWER_HIGH_WARNING])
			continue;
		if (known->level >= level)
			edge -= hysteresis(metric, known->limits[limit]);
		for (unsigned i = 0; i < reading->length[metric]; i++) {
			double value = reading_get(reading, metric, i);

			if (!(sign * value > edge) || !lanes_have(lanes, i))
				continue;
			if (!found.lanes || sign * value > sign * found.value)
				found.value = value;
			found.lanes |= lane_bit(i);
			found.limit = limit;
			found.level = level;
		}
	}
	return found;
}

void limits_judge(struct excess *excess, struct excess found, int64_t now)
{
	int direction = (found.level > excess->level) - (found.level < excess->level);

	excess->streak = direction * excess->streak > 0 ? excess->streak + direction : direction;
	if (excess->streak == 1)
		excess->streak_began = now;
	if (!direction || excess->streak <= -SAMPLES_TO_CLEAR ||
	    (direction > 0 && streak_is_proof(excess->streak, now - excess->streak_began))) {
		*excess = found;
		excess->streak = 0;
	}
}

struct finding_text excess_describe(const struct excess *excess, enum metric metric)
{
	double limit = excess->limits[excess->limit];
	bool past = excess->limit % 2 ? excess->value < limit : excess->value > limit;
	struct finding_text out = { "" };

	TEXT_APPEND(out.text, "%s is %s", metric_table[metric].label,
		    metric_format_with_unit(metric, excess->value).text);
	if (metric_is_array(metric) && metric_table[metric].scope != SCOPE_DATA_PATH)
		TEXT_APPEND(out.text, " on %s", text_lanes(excess->lanes).text);
	TEXT_APPEND(out.text, ", %s the module's %s level of %s",
		    !past		? "at"
		    : excess->limit % 2 ? "below"
					: "above",
		    excess->level == HEALTH_CRITICAL ? "alarm" : "warning",
		    metric_format_with_unit(metric, limit).text);
	return out;
}

void limits_assess(const struct thresholds *thresholds, struct findings *findings)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const struct excess *excess = thresholds->of[metric];

		if (excess && excess->level > HEALTH_OK)
			FINDINGS_ADD(findings, excess_describe(excess, metric).text, FINDING_LIMIT,
				     excess->level, metric);
	}
}
