// SPDX-License-Identifier: GPL-2.0-or-later
/* SFP, SFP+ and SFP28: SFF-8472. Identity is at address A0h, and monitors are at A2h. */
#include <math.h>
#include <string.h>

#include "optics/standard.h"

#define CALIBRATION A2H(56, 36)

/* In the order of the registers: monitors from byte 96, thresholds from 0, and flags. */
static const struct {
	enum metric metric;
	enum flag first_flag;
	uint8_t slope; /* within CALIBRATION; Rx power has a polynomial */
} monitors[] = {
	{ METRIC_TEMPERATURE, FLAG_TEMPERATURE_HIGH_ALARM, 28 },
	{ METRIC_VOLTAGE, FLAG_VOLTAGE_HIGH_ALARM, 32 },
	{ METRIC_TX_BIAS, FLAG_TX_BIAS_HIGH_ALARM, 20 },
	{ METRIC_TX_POWER, FLAG_TX_POWER_HIGH_ALARM, 24 },
	{ METRIC_RX_POWER, FLAG_RX_POWER_HIGH_ALARM, 0 },
};

/* Not those that need an address change first, which is a write. */
static bool has_monitors(const struct image *image)
{
	return (image_byte(image, 0, 92, 0) & 0x44) == 0x40;
}

/* Some drivers answer for A2h with A0h. */
static bool is_identity_again(const struct image *image)
{
	const uint8_t *identity = image_get(image, RANGE(0, 0, 40)),
		      *limits = image_get(image, A2H(0, 40));

	return identity && limits && !memcmp(identity, limits, 40);
}

static double big_endian_float(const uint8_t *bytes)
{
	uint32_t bits = be16(bytes) << 16 | be16(bytes + 2);
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static double calibrated(const struct image *image, size_t monitor, const uint8_t *word)
{
	enum metric metric = monitors[monitor].metric;
	const uint8_t *constants = image_get(image, CALIBRATION);
	double raw = monitor_raw(metric, word), value = 0;

	if (!(image_byte(image, 0, 92, 0) & 0x10))
		return monitor_scale(metric, raw);
	if (!constants)
		return NAN;

	if (metric == METRIC_RX_POWER) {
		for (size_t term = 0; term < 5; term++)
			value = value * raw + big_endian_float(constants + 4 * term);
	} else {
		constants += monitors[monitor].slope;
		value = raw * be16(constants) / 256 + (int16_t)be16(constants + 2);
	}
	/* An offset can take darkness below zero. */
	return monitor_scale(metric, metric != METRIC_TEMPERATURE && value < 0 ? 0 : value);
}

static void sff8472_measure(const struct image *image, struct reading *reading)
{
	const uint8_t *status = image_get(image, A2H(110, 1)),
		      *flags = image_get(image, A2H(112, 6));

	if (!has_monitors(image) || is_identity_again(image) ||
	    !page_has_content(image, A2H(96, 1)) || (status && *status & 0x01))
		return;
	if (status) {
		reading_raise(reading, FLAG_TX_DISABLED, !!(*status & 0xc0));
		reading_raise(reading, FLAG_TX_FAULT, !!(*status & 0x04));
		reading_raise(reading, FLAG_RX_LOS, !!(*status & 0x02));
	}

	for (size_t i = 0; i < ARRAY_SIZE(monitors); i++) {
		const uint8_t *word = image_get(image, A2H(96 + 2 * i, 2));

		if (word)
			reading_set(reading, monitors[i].metric, 0, calibrated(image, i, word));
		if (!flags || !(image_byte(image, 0, 93, 0) & 0x80))
			continue;
		/* A word of alarms and one of warnings: from the top, high and low of each. */
		for (size_t limit = 0; limit < LIMIT_COUNT; limit++)
			reading_raise(reading, monitors[i].first_flag + limit,
				      be16(flags + limit / 2 * 4) >> (15 - 2 * i - limit % 2) & 1);
	}
}

static void sff8472_describe(const struct image *image, json_t *module, json_t *warnings)
{
	static const struct identity_map identity = { 20, 37, 40, 56, 4, 68, 84 };
	const uint8_t *wavelength = image_get(image, RANGE(0, 60, 2)),
		      *status = image_get(image, A2H(110, 1));
	int cable = image_byte(image, 0, 8, 0) & 0x0c;

	json_put_text(module, "kind",
		      cable & 0x04 ? "passive-copper"
		      : cable	   ? "active-cable"
				   : "optic");
	identity_describe(image, &identity, module, warnings);
	json_put_text(module, "state",
		      has_monitors(image) && status && *status & 0x01 ? "powering-up" : "ready");
	json_put_integer(module, "media_lane_count", 1);
	json_put_integer(module, "host_lane_count", 1);
	if (!cable && wavelength && be16(wavelength))
		json_put_integer(module, "wavelength_nm", be16(wavelength));
	json_put(module, "applications", json_array());
	json_put(module, "thresholds", json_object());

	page_expect(image, RANGE(0, 0, 96), "identity", warnings);
	page_verify(image, RANGE(0, 0, 64), "the base identity", warnings);
	page_verify(image, RANGE(0, 64, 32), "the extended identity", warnings);
	if (!has_monitors(image))
		return;
	if (is_identity_again(image)) {
		json_add_text(warnings, "A2h (monitors and thresholds) is only A0h again");
		return;
	}

	page_expect(image, A2H(0, 106), "monitors and thresholds", warnings);
	page_verify(image, A2H(0, 96), "A2h", warnings);
	for (size_t i = 0; i < ARRAY_SIZE(monitors); i++) {
		const uint8_t *words = image_get(image, A2H(8 * i, 8));
		double limits[LIMIT_COUNT];

		for (size_t limit = 0; limit < LIMIT_COUNT; limit++)
			limits[limit] = words ? calibrated(image, i, words + 2 * limit) : NAN;
		thresholds_put(module, monitors[i].metric, limits);
	}
}

static void sff8472_plan(const struct image *image, enum plan_kind kind, struct plan *plan)
{
	if (kind == PLAN_SERIAL) {
		plan_add(plan, RANGE(0, 40, 44));
	} else if (kind == PLAN_STATIC) {
		plan_add(plan, RANGE(0, 0, 128));
		if (has_monitors(image))
			plan_add(plan, A2H(0, 96));
	} else {
		plan_add(plan, RANGE(0, 0, 3));
		/* Vendors may latch the alarms and warnings. */
		if (has_monitors(image))
			plan_add(plan, A2H(96, kind == PLAN_SAMPLE ? 22 : 15));
	}
}

const struct decoding sff8472_decoding = {
	.name = "sff-8472",
	.vendor = { I2C_MAIN, 0, 0, 20, 16 },
	.plan = sff8472_plan,
	.measure = sff8472_measure,
	.describe = sff8472_describe,
};
