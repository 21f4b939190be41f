// SPDX-License-Identifier: GPL-2.0-or-later
/* The worst that each signal has read in an incident, which outlives the samples and the optic. */
#include "base/text.h"
#include "engine/diagnosis/diagnosis.h"

/* Of a reading that has no baseline to go by. */
static bool is_known_bad(const struct signals *signals, enum signal signal)
{
	const struct excess *excess = signals->thresholds.of[signal_table[signal].metric];

	return (excess && excess->level > HEALTH_OK) ||
	       (signal < LANE_SIGNALS && (signals->audits[CHECK_LANES + signal].holds ||
					  signals->audits[CHECK_PEERS + signal].holds));
}

/* The furthest threshold that it is past, or else the next. */
static void find_limit(const struct signals *signals, enum metric metric, bool is_high,
		       struct worst_reading *worst)
{
	enum limit alarm = is_high ? LIMIT_HIGH_ALARM : LIMIT_LOW_ALARM,
		   limit = is_high ? LIMIT_HIGH_WARNING : LIMIT_LOW_WARNING;
	double edge = limits_get(&signals->thresholds, metric, alarm);

	if (isnan(limits_get(&signals->thresholds, metric, limit)) ||
	    (is_high ? worst->value >= edge : worst->value <= edge))
		limit = alarm;
	worst->limit = limits_get(&signals->thresholds, metric, limit);
	worst->limit_name = isnan(worst->limit) ? NULL : limit_names[limit];
}

static void follow_signal(const struct engine_context *context, const struct signals *signals,
			  enum signal signal, const struct reading *reading,
			  struct incident *incident)
{
	const struct signal_info *info = &signal_table[signal];
	lane_set lanes = lanes_of(signals, info->metric) &
			 (signal < SIGNAL_HOST_SNR ? lanes_in_use(signals) : ALL_LANES);
	struct deviation found = deviation_of(signals, signal, reading, lanes,
					      reading_get(reading, METRIC_TEMPERATURE, 0));
	struct worst_reading *worst = &incident->worst[signal];
	int way = info->worse ?: found.change > 0 ? 1 : -1;

	/* An outage darkens all lanes, whatever its cause. */
	if ((found.score < 1 && !is_known_bad(signals, signal)) ||
	    (!signals->link->track.up && signal < LANE_SIGNALS && found.lanes == found.known))
		return;
	LANES_EACH(lane, (found.score >= 1 ? found.lanes : lanes) &
				 lanes_first(reading->length[info->metric])) {
		double value = reading_get(reading, info->metric, lane);
		double score =
			way *
			(signal_level(signal, value) -
			 (worst->wall ? signal_level(signal, worst->value) : -way * INFINITY)) /
			info->alone;

		if (!(score > 0))
			continue;
		incident->worsened_by += fmin(score, 1);
		*worst = (struct worst_reading){
			.value = value,
			.wall = context->stamp.wall,
			.lane = lane,
			.baseline = signal_value(signal,
						 baseline_level(&signals->baselines[signal], lane))
		};
		find_limit(signals, info->metric, way > 0, worst);
	}
}

void worst_follow(const struct engine_context *context, const struct signals *signals,
		  const struct reading *reading, struct incident *incident)
{
	for (int signal = 0; signal < LOCAL_SIGNALS; signal++)
		if (reading->length[signal_table[signal].metric])
			follow_signal(context, signals, signal, reading, incident);
}

json_t *worst_to_json(const struct incident *incident)
{
	json_t *list = NULL;

	for (int signal = 0; signal < LOCAL_SIGNALS; signal++) {
		const struct worst_reading *worst = &incident->worst[signal];

		if (!worst->wall)
			continue;

		json_t *entry = must(json_pack("{ss}", "metric", signal_table[signal].name));

		json_put_number(entry, "lane", signal < LANE_SIGNALS ? worst->lane + 1.0 : NAN);
		json_put_number(entry, "value", worst->value);
		json_put_number(entry, "baseline", round_significant(worst->baseline, 4));
		json_put_number(entry, "limit", worst->limit);
		json_put_text(entry, "limit_name", worst->limit_name);
		json_put_time(entry, "time", worst->wall);
		list = list ?: must(json_array());
		json_array_append_new(list, entry);
	}
	return list;
}

void worst_from_json(struct incident *incident, const json_t *list)
{
	JSON_EACH(entry, list) {
		struct worst_reading worst = {
			.value = json_get_number(entry, "value"),
			.baseline = json_get_number(entry, "baseline"),
			.limit = json_get_number(entry, "limit"),
			.wall = json_get_time(entry, "time", 0),
			.lane = CLAMP(json_get_integer(entry, "lane", 1), 1, MAX_LANES) - 1
		};

		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			if (text_equal(json_get_text(entry, "limit_name"), limit_names[limit]))
				worst.limit_name = limit_names[limit];
		for (int signal = 0; signal < LOCAL_SIGNALS; signal++)
			if (text_equal(json_get_text(entry, "metric"), signal_table[signal].name) &&
			    !isnan(worst.value))
				incident->worst[signal] = worst;
	}
}
