// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/reading.h"

#include <math.h>
#include <string.h>

#include "base/json.h"

/* Optics run on 3.3 V, and their controllers stop well above this. */
#define LEAST_SUPPLY_V 1.5

void reading_set(struct reading *reading, enum metric metric, unsigned index, double value)
{
	double *values = reading->values + metric_table[metric].slot;

	if (index >= metric_table[metric].size)
		return;
	while (reading->length[metric] <= index)
		values[reading->length[metric]++] = NAN;
	values[index] = isfinite(value) ? value : NAN;
}

void reading_raise(struct reading *reading, enum flag flag, lane_set lanes)
{
	reading->flag_read[flag] = true;
	reading->flags[flag] |= flag_table[flag].scope == SCOPE_MODULE ? !!lanes : lanes;
}

bool reading_is_empty(const struct reading *reading)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (reading->length[metric])
			return false;
	return !memchr(reading->flag_read, true, sizeof(reading->flag_read));
}

bool reading_is_credible(const struct reading *reading)
{
	double volts = reading_get(reading, METRIC_VOLTAGE, 0);

	return !(volts < LEAST_SUPPLY_V);
}

bool reading_has_optic(const struct reading *reading)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (reading->length[metric] && metric_is_from_optic(metric))
			return true;
	return false;
}

void reading_prune(struct reading *reading)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		bool known = false;

		for (unsigned i = 0; i < reading->length[metric]; i++)
			known |= !isnan(reading_get(reading, metric, i));
		if (!known)
			reading->length[metric] = 0;
	}
}

void reading_overlay(struct reading *reading, const struct reading *newer)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (newer->length[metric]) {
			reading->length[metric] = newer->length[metric];
			memcpy(reading->values + metric_table[metric].slot,
			       newer->values + metric_table[metric].slot,
			       newer->length[metric] * sizeof(double));
		}
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (newer->flag_read[flag]) {
			reading->flag_read[flag] = true;
			reading->flags[flag] = newer->flags[flag];
		}
}

json_t *reading_metrics_to_json(const struct reading *reading)
{
	json_t *metrics = must(json_object());

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const double *values = reading->values + metric_table[metric].slot;

		if (!reading->length[metric])
			continue;
		if (!metric_is_array(metric)) {
			json_put_number(metrics, metric_table[metric].name, values[0]);
			continue;
		}

		json_t *array = must(json_array());

		for (unsigned i = 0; i < reading->length[metric]; i++)
			json_array_append_new(array, json_from_number(values[i]));
		json_put(metrics, metric_table[metric].name, array);
	}
	return metrics;
}

void reading_to_json(const struct reading *reading, json_t *object)
{
	json_t *flags = must(json_object());

	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (reading->flag_read[flag])
			json_put(flags, flag_table[flag].name,
				 flag_table[flag].scope == SCOPE_MODULE
					 ? json_boolean(reading->flags[flag])
					 : json_from_lanes(reading->flags[flag]));
	json_put(object, "metrics", reading_metrics_to_json(reading));
	json_put(object, "flags", flags);
}

static int value_from_json(struct reading *reading, enum metric metric, unsigned index,
			   const json_t *value, struct error *error)
{
	if (!json_is_number(value) && !json_is_null(value))
		return error_set(error, -EINVAL, "metric \"%s\" must be %s",
				 metric_table[metric].name,
				 metric_is_array(metric) ? "an array of numbers" : "a number");
	reading_set(reading, metric, index, json_is_null(value) ? NAN : json_number_value(value));
	return 0;
}

int reading_metrics_from_json(struct reading *reading, json_t *metrics, struct error *error)
{
	const char *name;
	json_t *value;

	if (metrics && !json_is_object(metrics) && !json_is_null(metrics))
		return error_set(error, -EINVAL, "metrics must be an object");

	json_object_foreach(metrics, name, value) {
		int metric = metric_by_name(name), r = 0;

		if (metric < 0 || json_is_null(value))
			continue;

		unsigned most = MAX(metric_table[metric].size, MAX_FEC_BINS);

		if (json_array_size(value) > most)
			return error_set(error, -E2BIG, "metric \"%s\" has more than %u values",
					 name, most);

		if (!json_is_array(value) || !metric_is_array(metric))
			r = value_from_json(reading, metric, 0, value, error);
		for (size_t i = 0; r == 0 && i < json_array_size(value); i++)
			r = value_from_json(reading, metric, i, json_array_get(value, i), error);
		if (r < 0)
			return r;
	}
	return 0;
}

static lane_set every_lane(const struct reading *reading)
{
	unsigned count = ASSUMED_LANES;

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (metric_is_from_optic(metric))
			count = MAX(count, reading->length[metric]);
	return lanes_first(count);
}

static int flags_from_json(struct reading *reading, json_t *flags, struct error *error)
{
	const char *name;
	json_t *value;

	if (flags && !json_is_object(flags) && !json_is_null(flags))
		return error_set(error, -EINVAL, "flags must be an object");

	json_object_foreach(flags, name, value) {
		int flag = flag_by_name(name);

		if (flag < 0 || json_is_null(value))
			continue;
		if (json_is_array(value))
			reading_raise(reading, flag, json_to_lanes(value));
		else if (!json_is_boolean(value))
			return error_set(error, -EINVAL,
					 "flag \"%s\" must be a list of lanes, true or false",
					 name);
		else
			reading_raise(reading, flag, json_is_true(value) ? every_lane(reading) : 0);
	}
	return 0;
}

int reading_from_json(struct reading *reading, const json_t *object, struct error *error)
{
	int r = reading_metrics_from_json(reading, json_object_get(object, "metrics"), error);

	return r < 0 ? r : flags_from_json(reading, json_object_get(object, "flags"), error);
}

uint64_t counter_growth(uint64_t before, uint64_t after, unsigned bits)
{
	uint64_t largest = UINT64_MAX >> (64 - bits);

	if (after >= before)
		return after - before;
	if (before <= largest && before > largest - largest / 16)
		return largest - before + after + 1;
	return after;
}
