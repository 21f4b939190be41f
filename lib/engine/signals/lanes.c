// SPDX-License-Identifier: GPL-2.0-or-later
/* Which of the optic's lanes are this port's, and how far they are from what they should read. */
#include "engine/signals/signals.h"

/* A commercial-grade optic is rated to 70 C. */
#define RATED_C 70.0
#define NEAR_RATING_C 4.0
/* So many times the usual change is allowed against the baseline of another optic. */
#define OTHER_MONITOR 1.5
/* And so many on a lane that was short of light with it. */
#define STILL_SHORT 0.85

lane_set lanes_of(const struct signals *signals, enum metric metric)
{
	const struct link *link = signals->link;
	bool host = metric_table[metric].scope == SCOPE_HOST_LANE;
	unsigned count = host ? signals->host_lane_count : signals->media_lane_count;

	if (!host && metric_table[metric].scope != SCOPE_MEDIA_LANE)
		return ALL_LANES;
	if (!count && signals->latest)
		count = signals->latest->length[host ? METRIC_HOST_SNR : METRIC_RX_POWER];

	lane_set all = share_lanes(signals->twin, count) ?: lanes_first(count ?: ASSUMED_LANES);

	return host ? link->host_lanes ?: all
		    : (link->media_lanes ?: all) & ~link->ours.dropped_lanes;
}

lane_set paths_of(const struct signals *signals)
{
	lane_set lanes = lanes_of(signals, METRIC_RX_POWER);

	/* The optic may not know of the split, and then counts all lanes as one path. */
	if (signals->link->parent_id[0] || signals->link->ours.degraded)
		return 0;
	return signals->link->media_lanes || signals->twin.parts
		       ? lane_bit(lanes_next(lanes, 0) / MAX(lanes_count(lanes), 1))
		       : ALL_LANES;
}

/* A lane that is switched off or has no light has no readings to judge. See lanes_lost(). */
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

static lane_set lanes_learnt(const struct signals *signals)
{
	const struct baseline *baseline = &signals->baselines[SIGNAL_RX];
	lane_set lit = 0;

	for (unsigned i = 0; i < baseline->lanes.count; i++)
		lit |= isnan(baseline_level(baseline, i)) ? 0 : lane_bit(i);
	return lit & lanes_of(signals, METRIC_RX_POWER);
}

lane_set lanes_in_use(const struct signals *signals)
{
	const struct audit *dark = &signals->audits[CHECK_DARK];
	lane_set lanes = lanes_of(signals, METRIC_RX_POWER), lit = lanes_learnt(signals);

	return lit ? lit | (dark->holds ? dark->latest.lanes & lanes : 0) : lanes;
}

bool lanes_are_whole(const struct signals *signals, lane_set lanes)
{
	unsigned size = signals->application.media_lanes, first = lanes_next(lanes, 0);

	return lanes && (!(lanes_in_use(signals) & ~lanes) ||
			 (size >= 4 && first % size == 0 && lanes == lanes_first(size) << first));
}

unsigned lanes_needed(const struct signals *signals)
{
	const struct application *mode = &signals->application;
	double speed = (double)signals->link->speed_mbps, needed = NAN;
	double learnt = lanes_count(lanes_learnt(signals));
	unsigned whole = 1;

	if (signals->link->setup.lane_count && mode->host_lanes && mode->media_lanes &&
	    speed == (double)mode->mbps && signals->link->setup.lane_count == mode->host_lanes)
		needed = mode->media_lanes;
	else if (signals->link->setup.lane_count && signals->host_lane_count)
		needed = (double)signals->link->setup.lane_count * signals->media_lane_count /
			 signals->host_lane_count;
	else if (speed && mode->mbps)
		needed = speed * mode->media_lanes / (double)mode->mbps;
	if (learnt && speed && speed < (double)signals->baseline_mbps)
		needed = fmin(needed ?: NAN, learnt * speed / (double)signals->baseline_mbps);
	if (!(needed > 0))
		return 0;
	/* No mode has three lanes. */
	while (whole < needed && whole < MAX_LANES)
		whole *= 2;
	return whole;
}

/* A mode leaves lanes idle in whole groups of the size that it needs, as one half of a twin-port
 * optic or three quarters of a breakout. */
lane_set lanes_lost(const struct signals *signals, const struct reading *reading)
{
	lane_set lanes = 0, learnt = lanes_learnt(signals);

	LANES_EACH(i, lanes_of(signals, METRIC_RX_POWER) & ~reading->flags[FLAG_TX_DISABLED] &
			      lanes_first(reading->length[METRIC_RX_POWER]))
		lanes |= isnan(reading_get(reading, METRIC_RX_POWER, i)) ? 0 : lane_bit(i);

	lane_set lit = lanes & ~dark_lanes(reading, METRIC_RX_POWER), lost = 0;

	/* A lane can have light and no signal. All of them cannot, on a link that is up. */
	if (signals->flags_are_fresh && lit & ~reading->flags[FLAG_RX_LOS])
		lit &= ~reading->flags[FLAG_RX_LOS];
	/* If none has ever shown any light, it is the monitor that does not work. */
	if (lit == lanes || !lit)
		return learnt & lanes & ~lit;

	unsigned size = lanes_needed(signals);
	bool is_known = size;

	for (size = size ?: 1; !is_known && size < lanes_count(lit | learnt);)
		size *= 2;
	if (!is_known && lanes_count(lit) == size)
		return 0;
	for (unsigned first = 0; first < MAX_LANES; first += size) {
		lane_set group = lanes_first(size) << first;

		lost |= lit & group ? lanes & group & ~lit : 0;
	}
	return lanes_count(lit) >= size || lost ? lost : lanes & ~lit & (learnt ?: ALL_LANES);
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
		baseline_compare(&signals->baselines[signal], signal, reading, lanes, celsius,
				 signal < LOCAL_SIGNALS ? signals->power_step_db : 0);

	/* Two optics read the same light differently, but not by what the old one had lost. */
	if (signal == SIGNAL_RX && signals->swap.inherited)
		found.score /=
			found.lanes & ~signals->swap.short_lanes ? OTHER_MONITOR : STILL_SHORT;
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

	if (signals->has_no_rx_monitor)
		return (struct light_loss){};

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
