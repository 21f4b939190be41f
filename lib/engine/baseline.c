// SPDX-License-Identifier: GPL-2.0-or-later
/* What each lane reads when it is well, and how far a reading is from that. A baseline is learnt
 * in an optic's first minutes and then stands, so that no slow fault becomes the new normal. */
#include <math.h>

#include "base/text.h"
#include "engine/state.h"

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

double rank_of(double *values, size_t count, size_t rank)
{
	for (size_t i = 1; i < count; i++)
		for (size_t at = i; at && values[at - 1] > values[at]; at--) {
			double larger = values[at - 1];

			values[at - 1] = values[at];
			values[at] = larger;
		}
	return values[rank];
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

struct deviation baseline_compare(const struct port_state *port, enum signal signal,
				  const struct reading *reading, uint32_t lanes, double celsius)
{
	const struct baseline *baseline = &port->readings.baselines[signal];
	const struct signal_info *info = &signal_table[signal];
	double levels[ASSUMED_LANES], scores[ASSUMED_LANES], sorted[ASSUMED_LANES];
	double slack = allowance(baseline, signal, celsius);
	double least = NOISE_MARGIN * sqrt(baseline->variance);
	struct deviation found = { .score = -INFINITY, .shared = NAN };
	size_t count = 0;

	for (unsigned i = 0; i < MIN(reading->length[info->metric], ASSUMED_LANES); i++) {
		levels[i] = lanes >> i & 1 && baseline->count[i] ? signal_read(signal, reading, i)
								 : NAN;
		if (isnan(levels[i]))
			continue;
		found.known |= 1U << i;
		sorted[count++] = worsening(signal, levels[i] - baseline->level[i]);
	}
	/* The better siblings show what temperature does to all, even if half of them are bad. */
	if (count >= 3)
		found.shared = fmax(rank_of(sorted, count, count / 3), -slack);

	for (uint32_t rest = found.known; rest; rest &= rest - 1) {
		unsigned i = __builtin_ctz(rest);
		double change = levels[i] - baseline->level[i], worse = worsening(signal, change);

		scores[i] = fmax(worse / (fmax(info->alone, least) + slack),
				 (worse - found.shared) /
					 (fmax(info->apart, least) + SIBLING_MISMATCH * slack));
		if (scores[i] > found.score) {
			found.score = scores[i];
			found.level = levels[i];
			found.change = change;
			found.lane = i;
		}
	}
	found.score = fmax(found.score, 0);
	for (uint32_t rest = found.known; rest; rest &= rest - 1)
		if (scores[__builtin_ctz(rest)] >= fmax(NOTICED, fmin(found.score / 3, 1)))
			found.lanes |= rest & -rest;
	return found;
}

static void learn_lane(struct baseline *baseline, enum signal signal, unsigned i, double level,
		       double slack)
{
	double gate = fmax(signal_table[signal].apart * NOTICED / 2, 3 * sqrt(baseline->variance));
	double step = level - baseline->previous[i];

	if (baseline->count[i] >= SEED_SAMPLES && fabs(level - baseline->level[i]) > gate + slack) {
		/* What gets better was still warming up. What gets worse may be the fault. */
		if (worsening(signal, level - baseline->level[i]) < -4 * gate)
			baseline->count[i] = 0;
		baseline->previous[i] = level;
		return;
	}
	/* From one reading to the next, so that a trend does not pass for noise. */
	if (baseline->count[i] && fabs(step) < signal_table[signal].apart)
		baseline->variance +=
			(step * step / 2 - baseline->variance) / ++baseline->differences;

	if (++baseline->count[i] == 1)
		baseline->level[i] = baseline->first[i] = level;
	else if (baseline->count[i] == SEED_SAMPLES)
		baseline->level[i] = rank_of(
			(double[]){ baseline->first[i], baseline->previous[i], level }, 3, 1);
	else if (baseline->count[i] > SEED_SAMPLES)
		baseline->level[i] += (level - baseline->level[i]) / baseline->count[i];
	baseline->previous[i] = level;
}

void baseline_learn(const struct engine *engine, struct port_state *port, enum signal signal,
		    const struct reading *reading, uint32_t lanes, double celsius)
{
	struct baseline *baseline = &port->readings.baselines[signal];
	unsigned length = MIN(reading->length[signal_table[signal].metric], ASSUMED_LANES);
	bool learnt = false;

	for (unsigned i = 0; i < length; i++) {
		/* A lane that comes into use later has its own first samples. */
		if (!(lanes >> i & 1) || baseline->count[i] == UINT16_MAX ||
		    (baseline->settled && baseline->count[i] >= SEED_SAMPLES))
			continue;

		double level = signal_read(signal, reading, i);

		if (isnan(level) || (is_power(signal) && level < DARK_DBM))
			continue;
		learn_lane(baseline, signal, i, level,
			   baseline->rounds ? allowance(baseline, signal, celsius) : 0);
		learnt = true;
	}
	if (!learnt || baseline->settled)
		return;

	if (!baseline->rounds++)
		baseline->began = engine->now;
	if (baseline->rounds == 1 || isnan(baseline->celsius))
		baseline->celsius = celsius;
	else if (!isnan(celsius))
		baseline->celsius += (celsius - baseline->celsius) / baseline->rounds;
	baseline->settled = baseline->rounds >= LEARNING_SAMPLES &&
			    engine->now - baseline->began >= LEARNING_TIME;
	port->readings.baseline_news |= baseline->settled;
}

bool baseline_is_usable(const struct baseline *baseline)
{
	return baseline->settled || baseline->rounds > SEED_SAMPLES;
}

void baseline_pin(struct port_state *port, enum signal signal, const struct reading *means,
		  double celsius)
{
	struct baseline *baseline = &port->readings.baselines[signal];

	for (unsigned i = 0; i < ASSUMED_LANES; i++) {
		double level = signal_read(signal, means, i);

		if (isnan(level) || (is_power(signal) && level < DARK_DBM))
			continue;
		baseline->level[i] = level;
		baseline->count[i] = LEARNING_SAMPLES;
		baseline->celsius = celsius;
		baseline->settled = true;
	}
}

void baseline_publish(const struct engine *engine, struct port_state *port)
{
	struct readings *readings = &port->readings;

	if (!readings->baseline_news)
		return;
	readings->baseline_news = false;

	struct record *record = derived_new(engine, port, RECORD_BASELINE);
	json_t *metrics = must(json_object()), *noise = must(json_object());
	json_t *temperatures = must(json_object());

	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		const struct baseline *baseline = &readings->baselines[signal];
		const char *name = signal_table[signal].name;
		unsigned length = baseline->settled ? ASSUMED_LANES : 0;

		while (length && !baseline->count[length - 1])
			length--;
		if (!length)
			continue;

		json_t *lanes = must(json_array());

		for (unsigned i = 0; i < length; i++)
			json_array_append_new(
				lanes,
				json_from_number(baseline->count[i]
							 ? signal_value(signal, baseline->level[i])
							 : NAN));
		json_put(metrics, name, lanes);
		json_put_number(noise, name, sqrt(baseline->variance));
		json_put_number(temperatures, name, baseline->celsius);
	}
	json_put(record->body, "module", readings_identity(readings));
	json_put_flag(record->body, "pinned", readings->pinned);
	json_put(record->body, "metrics", metrics);
	json_put(record->body, "noise", noise);
	json_put(record->body, "learnt_at_c", temperatures);
	derived_emit(engine, record);
}

void baseline_recall(struct port_state *port, const json_t *body)
{
	port->readings.pinned = json_get_flag(body, "pinned");
	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		struct baseline *baseline = &port->readings.baselines[signal];
		const char *name = signal_table[signal].name;
		const json_t *lanes = json_object_get(json_object_get(body, "metrics"), name);
		double noise = json_get_number(json_object_get(body, "noise"), name);

		if (!json_array_size(lanes))
			continue;
		*baseline = (struct baseline){
			.settled = true,
			.variance = noise < signal_table[signal].apart ? noise * noise : 0,
			.celsius = json_get_number(json_object_get(body, "learnt_at_c"), name),
		};
		for (unsigned i = 0; i < ASSUMED_LANES; i++) {
			const json_t *value = json_array_get(lanes, i);

			baseline->level[i] = signal_level(signal, json_number_value(value));
			if (json_is_number(value) && !isnan(baseline->level[i]))
				baseline->count[i] = LEARNING_SAMPLES;
		}
	}
}
