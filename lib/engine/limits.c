// SPDX-License-Identifier: GPL-2.0-or-later
/* Readings against the module's own thresholds. */
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

#define SAMPLES_TO_CLEAR 10

void limits_clear(struct readings *readings)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		free(TAKE(readings->excesses[metric]));
}

void limits_take(struct readings *readings, const json_t *thresholds)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const json_t *limits = json_object_get(thresholds, metric_table[metric].name);

		if (!json_object_size(limits)) {
			free(TAKE(readings->excesses[metric]));
			continue;
		}
		if (!readings->excesses[metric]) {
			readings->excesses[metric] = must_calloc(1, sizeof(struct excess));
			readings->excesses[metric]->level = HEALTH_OK;
		}
		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			readings->excesses[metric]->limits[limit] =
				json_get_number(limits, limit_names[limit]);
	}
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
			      enum metric metric, uint32_t lanes)
{
	struct excess found = *known;

	found.level = HEALTH_OK;
	found.lanes = 0;
	for (int limit = 0; limit < LIMIT_COUNT && !found.lanes; limit++) {
		double sign = limit == LIMIT_HIGH_ALARM || limit == LIMIT_HIGH_WARNING ? 1 : -1;
		enum health level = limit < LIMIT_HIGH_WARNING ? HEALTH_CRITICAL : HEALTH_WARNING;
		double edge = sign * known->limits[limit];

		if (known->level >= level)
			edge -= hysteresis(metric, known->limits[limit]);
		for (unsigned i = 0; i < MIN(reading->length[metric], ASSUMED_LANES); i++) {
			double value = reading_get(reading, metric, i);

			if (!(sign * value > edge) || !(lanes >> i & 1))
				continue;
			if (!found.lanes || sign * value > sign * found.value)
				found.value = value;
			found.lanes |= 1U << i;
			found.limit = limit;
			found.level = level;
		}
	}
	return found;
}

static void judge(struct excess *excess, struct excess found, int64_t now)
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

void limits_on_sample(const struct engine *engine, struct port_state *port,
		      const struct reading *reading)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct excess *excess = port->readings.excesses[metric];
		bool of_all_lanes = metric_table[metric].scope == SCOPE_DATA_PATH;

		/* Without a link the lanes are dark, which is no news. */
		if (!excess || !reading->length[metric] ||
		    (!port->link.up && metric_is_array(metric)) ||
		    (of_all_lanes && (port->parent_id[0] || port->degraded.rule[0])))
			continue;
		judge(excess,
		      limits_exceeded(excess, reading, metric,
				      lanes_at_work(port, reading, metric)),
		      engine->now);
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

void limits_assess(const struct readings *readings, struct assessment *assessment)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const struct excess *excess = readings->excesses[metric];

		if (excess && excess->level > HEALTH_OK)
			assessment_add(
				assessment, (struct finding){ excess->level, 200 + metric, true },
				assessment->reasons ? excess_describe(excess, metric).text : "");
	}
}
