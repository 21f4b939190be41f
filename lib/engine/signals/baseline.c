// SPDX-License-Identifier: GPL-2.0-or-later
/* A baseline is learnt in an optic's first minutes and then stands, so that no slow fault becomes
 * the new normal. */
#include "engine/signals/baseline.h"

#define LEARNING_TIME (10 * MINUTE)
#define LEARNING_SAMPLES 10
/* The median of so many starts a baseline, so that one torn reading cannot. */
#define SEED_SAMPLES 3
#define FLOOR_DBM (-40.0)
/* A warning is at least so many standard deviations, however noisy the monitor. */
#define NOISE_MARGIN 8
/* How much lanes can differ in their response to temperature. */
#define SIBLING_MISMATCH 0.25

/* Monitors are only accurate to 2 or 3 dB, but repeat to tenths. A laser's power is regulated, so
 * it moves less than what arrives through a fiber, and its bias follows the temperature by up to
 * 1.5% (0.065 dB) a degree. The far end's temperature is mostly unknown. */
const struct signal_info signal_table[SIGNAL_COUNT] = {
	[SIGNAL_RX] = { "rx_power_mw", "Rx power", METRIC_RX_POWER, -1, 1.5, 2, 0.03 },
	[SIGNAL_TX] = { "tx_power_mw", "Tx power", METRIC_TX_POWER, -1, 1, 1.3, 0.04 },
	[SIGNAL_BIAS] = { "tx_bias_ma", "Laser bias", METRIC_TX_BIAS, 1, 0.35, 0.45, 0.065 },
	[SIGNAL_SNR] = { "media_snr_db", "SNR", METRIC_MEDIA_SNR, -1, 1.5, 1.8, 0.07 },
	[SIGNAL_HOST_SNR] = { "host_snr_db", "Host SNR", METRIC_HOST_SNR, -1, 1.5, 1.8, 0.07 },
	[SIGNAL_TEMPERATURE] = { "temperature_c", "Temperature", METRIC_TEMPERATURE, 1, 15, 15, 0 },
	[SIGNAL_VOLTAGE] = { "voltage_v", "Supply", METRIC_VOLTAGE, 0, 0.12, 0.12, 0 },
	[SIGNAL_FAR_TX] = { "far_tx_power_mw", "The far end's Tx power", METRIC_TX_POWER, -1, 1.2,
			    2, 0 },
	[SIGNAL_FAR_RX] = { "far_rx_power_mw", "The far end's Rx power", METRIC_RX_POWER, -1, 1.5,
			    2, 0.04 },
	[SIGNAL_FAR_BIAS] = { "far_tx_bias_ma", "The far end's laser bias", METRIC_TX_BIAS, 1, 0.6,
			      1.8, 0 },
};

static bool is_power(enum signal signal)
{
	return signal_table[signal].metric == METRIC_RX_POWER ||
	       signal_table[signal].metric == METRIC_TX_POWER;
}

static bool is_logarithmic(enum signal signal)
{
	return is_power(signal) || signal_table[signal].metric == METRIC_TX_BIAS;
}

double signal_level(enum signal signal, double value)
{
	if (isnan(value) || fabs(value) > 1e6)
		return NAN;
	if (is_power(signal))
		return value > 0 ? fmax(mw_to_dbm(value), FLOOR_DBM) : FLOOR_DBM;
	/* A bias, an SNR or a supply of zero was not measured. */
	if (value <= 0 && signal != SIGNAL_TEMPERATURE)
		return NAN;
	return is_logarithmic(signal) ? mw_to_dbm(value) : value;
}

double signal_value(enum signal signal, double level)
{
	return is_logarithmic(signal) ? dbm_to_mw(level) : level;
}

double signal_read(enum signal signal, const struct reading *reading, unsigned lane)
{
	return signal_level(signal, reading_get(reading, signal_table[signal].metric, lane));
}

/* The value that a sort would put at `rank`. Counting has no branches that noise could mislead. */
static double rank_of(const double *values, size_t count, size_t rank)
{
	double found = -INFINITY;

	for (size_t i = 0; i < count; i++) {
		size_t smaller = 0;

		for (size_t other = 0; other < count; other++)
			smaller += values[other] < values[i];
		found = MAX(found, smaller <= rank ? values[i] : found);
	}
	return found;
}

double signal_median(enum signal signal, const struct reading *reading, lane_set lanes)
{
	double levels[MAX_LANES];
	size_t count = 0;

	LANES_EACH(lane, lanes & lanes_first(reading->length[signal_table[signal].metric])) {
		levels[count] = signal_read(signal, reading, lane);
		count += !isnan(levels[count]);
	}
	return count ? rank_of(levels, count, count / 2) : NAN;
}

double baseline_level(const struct baseline *baseline, unsigned lane)
{
	return lane < baseline->lanes.count && baseline->lanes.items[lane].count
		       ? baseline->lanes.items[lane].level
		       : NAN;
}

static struct lane_baseline *obtain_lane(struct baseline *baseline, unsigned lane)
{
	while (baseline->lanes.count <= lane)
		ARRAY_ADD(baseline->lanes, (struct lane_baseline){});
	return &baseline->lanes.items[lane];
}

static double worsening(enum signal signal, double change)
{
	return signal_table[signal].worse ? signal_table[signal].worse * change : fabs(change);
}

static double allowance(const struct baseline *baseline, enum signal signal, double celsius)
{
	/* fmax() makes that 0 if either temperature is unknown. */
	return signal_table[signal].per_degree * fmax(fabs(celsius - baseline->celsius), 0);
}

struct deviation baseline_compare(const struct baseline *baseline, enum signal signal,
				  const struct reading *reading, lane_set lanes, double celsius,
				  double step_db)
{
	const struct signal_info *info = &signal_table[signal];
	double levels[MAX_LANES], scores[MAX_LANES], sorted[MAX_LANES];
	double slack = allowance(baseline, signal, celsius);
	double least = NOISE_MARGIN * sqrt(baseline->variance);
	struct deviation found = { .score = -INFINITY, .shared = NAN };
	size_t count = 0;

	LANES_EACH(i, lanes & lanes_first(reading->length[info->metric])) {
		levels[i] = signal_read(signal, reading, i);
		sorted[count] = worsening(signal, levels[i] - baseline_level(baseline, i));
		if (isnan(sorted[count]))
			continue;
		found.known |= lane_bit(i);
		count++;
	}
	/* The better siblings show what temperature does to all, even if half of them are bad. */
	if (count >= 3)
		found.shared = fmax(rank_of(sorted, count, count / 3), -slack);

	/* Rounding can move a lane one way, and its siblings the other. */
	double rounding = is_power(signal) ? step_db : 0;
	double alone = fmax(info->alone + rounding, least) + slack;
	double apart = fmax(info->apart + 2 * rounding, least) + SIBLING_MISMATCH * slack;

	LANES_EACH(i, found.known) {
		double change = levels[i] - baseline_level(baseline, i);
		double worse = worsening(signal, change);

		scores[i] = fmax(worse / alone, (worse - found.shared) / apart);
		if (scores[i] > found.score) {
			found.score = scores[i];
			found.level = levels[i];
			found.change = change;
			found.lane = i;
		}
	}
	found.score = fmax(found.score, 0);
	LANES_EACH(i, found.known)
		if (scores[i] >= CLAMP(found.score / 3, NOTICED, 1))
			found.lanes |= lane_bit(i);
	return found;
}

static void learn_lane(struct baseline *baseline, enum signal signal, struct lane_baseline *lane,
		       double level, double slack)
{
	double gate = fmax(signal_table[signal].apart * NOTICED / 2, 3 * sqrt(baseline->variance));
	double step = level - lane->previous;

	if (lane->count >= SEED_SAMPLES && fabs(level - lane->level) > gate + slack) {
		/* What gets better was still warming up. What gets worse may be the fault. */
		if (worsening(signal, level - lane->level) < -4 * gate)
			lane->count = 0;
		lane->previous = level;
		return;
	}
	/* From one reading to the next, so that a trend does not pass for noise. */
	if (lane->count && fabs(step) < signal_table[signal].apart)
		baseline->variance +=
			(step * step / 2 - baseline->variance) / ++baseline->differences;

	if (++lane->count == 1)
		lane->level = lane->first = level;
	else if (lane->count == SEED_SAMPLES)
		lane->level = rank_of((double[]){ lane->first, lane->previous, level }, 3, 1);
	else if (lane->count > SEED_SAMPLES)
		lane->level += (level - lane->level) / lane->count;
	lane->previous = level;
}

static bool is_lit(enum signal signal, double level)
{
	return !isnan(level) && !(is_power(signal) && level < DARK_DBM);
}

bool baseline_learn(struct baseline *baseline, enum signal signal, const struct reading *reading,
		    lane_set lanes, double celsius, int64_t now)
{
	bool learnt = false;

	LANES_EACH(i, lanes & lanes_first(reading->length[signal_table[signal].metric])) {
		struct lane_baseline *lane = obtain_lane(baseline, i);

		/* A lane that comes into use later has its own first samples. */
		if (baseline->settled && lane->count >= SEED_SAMPLES)
			continue;

		double level = signal_read(signal, reading, i);

		if (!is_lit(signal, level))
			continue;
		learn_lane(baseline, signal, lane, level,
			   baseline->rounds ? allowance(baseline, signal, celsius) : 0);
		learnt = true;
	}
	if (!learnt || baseline->settled)
		return false;

	if (!baseline->rounds++)
		baseline->began = now;
	if (baseline->rounds == 1 || isnan(baseline->celsius))
		baseline->celsius = celsius;
	else if (!isnan(celsius))
		baseline->celsius += (celsius - baseline->celsius) / baseline->rounds;
	baseline->settled =
		baseline->rounds >= LEARNING_SAMPLES && now - baseline->began >= LEARNING_TIME;
	return baseline->settled;
}

bool baseline_is_usable(const struct baseline *baseline)
{
	return baseline->settled || baseline->rounds > SEED_SAMPLES;
}

static void set_lane(struct baseline *baseline, unsigned i, double level)
{
	struct lane_baseline *lane = obtain_lane(baseline, i);

	lane->level = level;
	lane->count = LEARNING_SAMPLES;
}

void baseline_pin(struct baseline *baseline, enum signal signal, const struct reading *means,
		  double celsius)
{
	for (unsigned i = 0; i < MAX_LANES; i++) {
		double level = signal_read(signal, means, i);

		if (!is_lit(signal, level))
			continue;
		set_lane(baseline, i, level);
		baseline->celsius = celsius;
		baseline->settled = true;
	}
}

void baseline_clear(struct baseline *baseline)
{
	free(baseline->lanes.items);
	*baseline = (struct baseline){};
}

void baseline_copy(struct baseline *to, const struct baseline *from)
{
	baseline_clear(to);
	*to = *from;
	to->lanes = (typeof(to->lanes)){};
	ARRAY_EACH(lane, from->lanes)
		ARRAY_ADD(to->lanes, *lane);
}

void baseline_to_record(const struct baseline *baseline, enum signal signal,
			struct baseline_record *record)
{
	const char *name = signal_table[signal].name;
	unsigned length = baseline->settled ? baseline->lanes.count : 0;

	while (length && isnan(baseline_level(baseline, length - 1)))
		length--;
	if (!length)
		return;

	json_t *lanes = must(json_array());

	for (unsigned i = 0; i < length; i++)
		json_array_append_new(
			lanes, json_from_number(signal_value(signal, baseline_level(baseline, i))));
	json_put(record->metrics, name, lanes);
	json_put_number(record->noise, name, sqrt(baseline->variance));
	json_put_number(record->learnt_at_c, name, baseline->celsius);
}

void baseline_from_record(struct baseline *baseline, enum signal signal,
			  const struct baseline_record *record)
{
	const char *name = signal_table[signal].name;
	const json_t *lanes = json_object_get(record->metrics, name);
	double noise = json_get_number(record->noise, name);

	if (!json_array_size(lanes))
		return;
	baseline_clear(baseline);
	baseline->settled = true;
	baseline->variance = noise < signal_table[signal].apart ? noise * noise : 0;
	baseline->celsius = json_get_number(record->learnt_at_c, name);
	for (unsigned i = 0; i < MIN(json_array_size(lanes), MAX_LANES); i++) {
		const json_t *value = json_array_get(lanes, i);
		double level = signal_level(signal, json_number_value(value));

		if (json_is_number(value) && !isnan(level))
			set_lane(baseline, i, level);
	}
}
