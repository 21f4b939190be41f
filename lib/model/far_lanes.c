// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/far_lanes.h"

#define DARK_MW 0.003
/* Healthy lasers and paths differ by less than this, and a weak lane by more. */
#define APART_DB 2.0

static bool is_of_media(enum scope scope)
{
	return scope == SCOPE_MEDIA_LANE;
}

unsigned far_lanes_count(const struct reading *reading)
{
	return reading ? MAX(reading->length[METRIC_TX_POWER], reading->length[METRIC_RX_POWER])
		       : 0;
}

/* Host lanes and data paths cannot be matched to media lanes, so they are left out. */
static void move_lanes(const struct reading *from, lane_set lanes, unsigned first,
		       struct reading *to)
{
	*to = *from;
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		unsigned at = first;

		if (!metric_is_array(metric))
			continue;
		to->length[metric] = 0;
		LANES_EACH(lane, is_of_media(metric_table[metric].scope) ? lanes : 0)
			reading_set(to, metric, at++, reading_get(from, metric, lane));
	}
	for (int flag = 0; flag < FLAG_COUNT; flag++) {
		unsigned at = first;

		if (flag_table[flag].scope == SCOPE_MODULE)
			continue;
		to->flags[flag] = 0;
		to->flag_read[flag] &= is_of_media(flag_table[flag].scope);
		LANES_EACH(lane, to->flag_read[flag] ? lanes : 0) {
			to->flags[flag] |= lanes_have(from->flags[flag], lane) ? lane_bit(at) : 0;
			at++;
		}
	}
	reading_prune(to);
}

void far_lanes_select(struct reading *far, lane_set lanes)
{
	struct reading whole = *far;

	move_lanes(&whole, lanes, 0, far);
}

static bool sends_nothing(const struct reading *far, lane_set lanes)
{
	LANES_EACH(lane, lanes & ~far->flags[FLAG_TX_DISABLED])
		if (!(reading_get(far, METRIC_TX_POWER, lane) < DARK_MW))
			return false;
	return true;
}

/* Those that are well under the best of them, counted from the first. */
static lane_set weak_among(const struct reading *reading, enum metric metric, lane_set lanes)
{
	double best = NAN;
	lane_set weak = 0;

	LANES_EACH(lane, lanes)
		best = fmax(best, reading_get(reading, metric, lane));
	LANES_EACH(lane, lanes)
		weak |= reading_get(reading, metric, lane) < best / dbm_to_mw(APART_DB)
				? lane_bit(lane)
				: 0;
	return weak >> lanes_next(lanes, 0) % MAX_LANES;
}

/* The one group whose lasers are weak just where our light is; 0 if there is no such. */
static lane_set matching_group(const struct near_end *near, lane_set own, const struct reading *far)
{
	lane_set weak = weak_among(near->reading, METRIC_RX_POWER, own), found = 0;
	unsigned size = lanes_count(own);

	for (unsigned first = 0; weak && first < far_lanes_count(far); first += size) {
		lane_set group = lanes_first(size) << first;

		if (group & near->possible && weak_among(far, METRIC_TX_POWER, group) == weak)
			found |= group;
	}
	return lanes_count(found) == size ? found : 0;
}

static bool agree(enum metric metric, double a, double b)
{
	if (isnan(a) || isnan(b))
		return isnan(a) && isnan(b);
	if (metric == METRIC_TX_POWER || metric == METRIC_RX_POWER || metric == METRIC_TX_BIAS)
		return fmax(a, b) < DARK_MW || fmax(a, b) < fmin(a, b) * dbm_to_mw(APART_DB);
	return fabs(a - b) < APART_DB;
}

/* A fiber may cross lanes, so one that differs puts all in doubt. */
static void keep_common(struct reading *common, const struct reading *other)
{
	bool doubt = (common->flags[FLAG_TX_FAULT] ^ other->flags[FLAG_TX_FAULT]) ||
		     (common->flags[FLAG_TX_DISABLED] ^ other->flags[FLAG_TX_DISABLED]);

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		for (unsigned i = 0; metric_is_array(metric) && i < common->length[metric]; i++) {
			double a = reading_get(common, metric, i),
			       b = reading_get(other, metric, i);

			reading_set(common, metric, i, fmin(a, b));
			if (doubt || !agree(metric, a, b))
				common->length[metric] = 0;
		}
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		common->flags[flag] &= other->flags[flag];
}

bool far_lanes_align(struct near_end *near, const struct reading *far, struct reading *ret)
{
	unsigned ours = far_lanes_count(near->reading), theirs = far_lanes_count(far);
	lane_set own = near->lanes ?: lanes_first(ours), silent = 0;
	unsigned size = lanes_count(own), start = lanes_next(own, 0);

	if (!size || !theirs || theirs == ours || theirs % size) {
		*ret = *far;
		return true;
	}

	/* Lasers that are off are not those of a link that is up. */
	for (unsigned first = 0; near->was_up && first < theirs; first += size)
		silent |= sends_nothing(far, lanes_first(size) << first)
				  ? lanes_first(size) << first
				  : 0;

	lane_set all = lanes_first(theirs), sending = all & ~silent ?: all;

	near->possible = near->possible & sending ?: sending;

	lane_set groups = matching_group(near, own, far) ?: near->possible;
	unsigned count = 0;

	for (unsigned first = 0; first < theirs; first += size) {
		struct reading other;

		if (!lanes_have(groups, first))
			continue;
		move_lanes(far, lanes_first(size) << first, start, count ? &other : ret);
		if (count++)
			keep_common(ret, &other);
	}
	if (!count)
		*ret = (struct reading){};
	return count == 1;
}
