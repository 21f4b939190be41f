// SPDX-License-Identifier: GPL-2.0-or-later
/* Which of the optic's lanes are this port's, and how far they are from what they should read. */
#include "engine/signals/signals.h"

/* A commercial-grade optic is rated to 70 C. */
#define RATED_C 70.0
#define NEAR_RATING_C 4.0

lane_set lanes_of(const struct signals *signals, enum metric metric)
{
	const struct link *link = signals->link;
	bool host = metric_table[metric].scope == SCOPE_HOST_LANE;
	unsigned count = host ? signals->host_lane_count : signals->media_lane_count;

	if (!host && metric_table[metric].scope != SCOPE_MEDIA_LANE)
		return ALL_LANES;
	if (!count && signals->latest)
		count = signals->latest->length[host ? METRIC_HOST_SNR : METRIC_RX_POWER];

	lane_set all = lanes_first(count ?: ASSUMED_LANES);

	return host ? link->host_lanes ?: all
		    : (link->media_lanes ?: all) & ~link->ours.dropped_lanes;
}

/* The link is up, so a lane that is switched off or has no light is not one of its lanes. */
lane_set lanes_at_work(const struct signals *signals, const struct reading *reading,
		       enum metric metric)
{
	lane_set lanes = lanes_of(signals, metric);

	if (metric_table[metric].scope != SCOPE_MEDIA_LANE)
		return lanes;
	for (unsigned i = 0; i < reading->length[METRIC_RX_POWER]; i++)
		if (reading_get(reading, METRIC_RX_POWER, i) <= 0.001)
			lanes &= ~lane_bit(i);
	if (metric != METRIC_TX_POWER && metric != METRIC_TX_BIAS)
		lanes &= ~reading->flags[FLAG_RX_LOS];
	return lanes & ~reading->flags[FLAG_TX_DISABLED];
}

lane_set lanes_in_use(const struct signals *signals)
{
	const struct baseline *baseline = &signals->baselines[SIGNAL_RX];
	lane_set lanes = lanes_of(signals, METRIC_RX_POWER), lit = 0;

	for (unsigned i = 0; i < baseline->lanes.count; i++)
		lit |= isnan(baseline_level(baseline, i)) ? 0 : lane_bit(i);
	return lanes & lit ?: lanes;
}

lane_set dark_lanes(const struct reading *reading, enum metric metric)
{
	double dark_mw = dbm_to_mw(DARK_DBM);
	lane_set dark = 0;

	for (unsigned i = 0; i < reading->length[metric]; i++)
		dark |= reading_get(reading, metric, i) < dark_mw ? lane_bit(i) : 0;
	return dark;
}

struct deviation deviation_of(const struct signals *signals, enum signal signal,
			      const struct reading *reading, lane_set lanes, double celsius)
{
	struct deviation found =
		baseline_compare(&signals->baselines[signal], signal, reading, lanes, celsius);

	/* Load and the time of day move the temperature, which matters only near the rating. */
	if (signal == SIGNAL_TEMPERATURE) {
		double rating =
			limits_get(&signals->thresholds, METRIC_TEMPERATURE, LIMIT_HIGH_WARNING);
		double room = (isnan(rating) ? RATED_C : rating) - found.level;

		found.score = fmin(found.score, fmax(2 - room / NEAR_RATING_C, 0));
	}
	return found;
}

/* A loss that was there before the baseline was learnt. */
static struct light_loss standing_loss(const struct signals *signals, const struct reading *reading,
				       lane_set lanes)
{
	double typical = signal_median(SIGNAL_RX, reading, lanes);
	double weak = signal_level(
		SIGNAL_RX, limits_get(&signals->thresholds, METRIC_RX_POWER, LIMIT_LOW_WARNING));
	struct light_loss loss = { .standing = true };

	LANES_EACH(i, lanes) {
		double level = signal_read(SIGNAL_RX, reading, i);

		if (!(level <= typical - SIBLING_GAP_DB) && !(level < weak))
			continue;
		loss.lanes |= lane_bit(i);
		if (fmax(typical - level, SIBLING_GAP_DB) > loss.db) {
			loss.db = fmax(typical - level, SIBLING_GAP_DB);
			loss.deviation.level = level;
		}
	}
	return loss;
}

struct light_loss light_loss_of(const struct signals *signals, const struct reading *reading)
{
	lane_set lanes = lanes_in_use(signals), dark = dark_lanes(reading, METRIC_RX_POWER) & lanes;
	struct light_loss loss = {
		.deviation = deviation_of(signals, SIGNAL_RX, reading, lanes & ~dark,
					  reading_get(reading, METRIC_TEMPERATURE, 0)),
	};

	if (loss.deviation.score >= NOTICED) {
		loss.db = -loss.deviation.change;
		loss.lanes = loss.deviation.lanes;
	} else if (!dark) {
		return standing_loss(signals, reading, lanes);
	}
	loss.dark = dark;
	loss.db = dark ? INFINITY : loss.db;
	return loss;
}
