// SPDX-License-Identifier: GPL-2.0-or-later
/* QSFP+ and QSFP28: SFF-8636 and the SFF-8436 before it. */
#include "optics/standard.h"

#define LANES 4
#define LC_CONNECTOR 0x07
#define NO_CONNECTOR 0x23

static const struct {
	enum metric metric;
	enum flag first_flag;
	uint8_t offset, flags, thresholds;
} monitors[] = {
	{ METRIC_TEMPERATURE, FLAG_TEMPERATURE_HIGH_ALARM, 22, 6, 128 },
	{ METRIC_VOLTAGE, FLAG_VOLTAGE_HIGH_ALARM, 26, 7, 144 },
	{ METRIC_RX_POWER, FLAG_RX_POWER_HIGH_ALARM, 34, 9, 176 },
	{ METRIC_TX_BIAS, FLAG_TX_BIAS_HIGH_ALARM, 42, 11, 184 },
	{ METRIC_TX_POWER, FLAG_TX_POWER_HIGH_ALARM, 50, 13, 192 },
};

static const struct {
	enum flag flag;
	uint8_t offset, shift;
} lane_flags[] = {
	{ FLAG_RX_LOS, 3, 0 },	     { FLAG_TX_LOS, 3, 4 }, { FLAG_TX_FAULT, 4, 0 },
	{ FLAG_TX_EQ_FAULT, 4, 4 },  { FLAG_RX_LOL, 5, 0 }, { FLAG_TX_LOL, 5, 4 },
	{ FLAG_TX_DISABLED, 86, 0 },
};

static bool is_flat(const struct image *image)
{
	return image_byte(image, 0, 2, 0) & 0x04;
}

/* The transmitter technology: Ah and Bh are passive copper, and those above active copper. */
static int technology_of(const struct image *image)
{
	return image_byte(image, 0, 147, 0) >> 4;
}

static bool is_passive(const struct image *image)
{
	return technology_of(image) == 0xa || technology_of(image) == 0xb;
}

/* Byte 113 marks those that are absent. Old revisions leave it at 0. */
static lane_set lanes_present(const struct image *image)
{
	return ~image_byte(image, 0, 113, 0) & 0xf ?: 0xf;
}

/* Old revisions have monitors without advertising them. But nothing that monitors itself has
 * a supply of 0 V. */
static bool has_monitor(const struct image *image, enum metric metric)
{
	const uint8_t *voltage = image_get(image, RANGE(0, 26, 2));
	const uint8_t *power = image_get(image, RANGE(0, 50, 2 * LANES));
	int advertised = image_byte(image, 0, 220, 0);
	bool sending = false;

	if (is_passive(image) || (voltage && !be16(voltage) && !(advertised & 0x20)))
		return false;
	if (metric_is_array(metric) && technology_of(image) >= 0xa)
		return false;
	for (unsigned i = 0; power && i < 2 * LANES; i++)
		sending |= power[i];
	return metric != METRIC_TX_POWER || advertised & 0x04 || sending;
}

/* Lane 1 is in the high nibble, and a nibble starts with the high alarm at its top. */
static void read_limit_flags(const struct image *image, uint8_t offset, lane_set lanes,
			     enum flag first, struct reading *reading)
{
	const uint8_t *bytes = image_get(image, RANGE(0, offset, lanes > 3 ? 2 : 1));

	LANES_EACH(lane, bytes ? lanes : 0) {
		unsigned nibble = bytes[lane / 2] >> (lane % 2 ? 0 : 4);

		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			reading_raise(reading, first + limit, (nibble >> (3 - limit) & 1) << lane);
	}
}

static void sff8636_measure(const struct image *image, struct reading *reading)
{
	bool not_ready = image_byte(image, 0, 2, 0) & 0x01;

	if (is_passive(image) || not_ready)
		return;

	for (size_t i = 0; i < ARRAY_SIZE(lane_flags); i++) {
		int byte = image_byte(image, 0, lane_flags[i].offset, -1);

		if (byte >= 0)
			reading_raise(reading, lane_flags[i].flag,
				      byte >> lane_flags[i].shift & lanes_present(image));
	}
	for (size_t i = 0; i < ARRAY_SIZE(monitors); i++) {
		lane_set lanes = metric_is_array(monitors[i].metric) ? lanes_present(image) : 1;

		if (!has_monitor(image, monitors[i].metric))
			continue;
		LANES_EACH(lane, lanes)
			monitor_read(image, RANGE(0, monitors[i].offset + 2 * lane, 2),
				     monitors[i].metric, lane, 1, reading);
		read_limit_flags(image, monitors[i].flags, lanes, monitors[i].first_flag, reading);
	}
}

static void sff8636_describe(const struct image *image, json_t *module, json_t *warnings)
{
	static const struct identity_map identity = { 148, 165, 168, 184, 2, 196, 212 };
	const uint8_t *wavelength = image_get(image, RANGE(0, 186, 2));
	int connector = image_byte(image, 0, 130, 0);
	bool low_power = !is_passive(image) && (image_byte(image, 0, 93, 0) & 0x03) == 0x03;
	bool not_ready = !is_passive(image) && image_byte(image, 0, 2, 0) & 0x01;

	if (wavelength)
		json_put_text(module, "kind",
			      is_passive(image)		    ? "passive-copper"
			      : technology_of(image) >= 0xa ? "aec"
			      : connector == NO_CONNECTOR   ? "aoc"
							    : "optic");
	/* So all lanes share one fiber. */
	json_put_text(module, "connector", connector == LC_CONNECTOR ? "LC" : NULL);
	identity_describe(image, &identity, module, warnings);
	json_put_text(module, "state",
		      not_ready	  ? "powering-up"
		      : low_power ? "low-power"
				  : "ready");
	json_put_integer(module, "media_lane_count", lanes_count(lanes_present(image)));
	json_put_integer(module, "host_lane_count", LANES);
	if (wavelength && be16(wavelength) && technology_of(image) < 0xa)
		json_put_number(module, "wavelength_nm", be16(wavelength) / 20.0);
	json_put(module, "applications", json_array());
	json_put(module, "thresholds", json_object());

	if (!image_get(image, RANGE(0, 22, 65)))
		page_expect(image, RANGE(0, 22, 65), "monitors", warnings);
	page_expect(image, RANGE(0, 128, 96), "identity", warnings);
	page_verify(image, RANGE(0, 128, 64), "the base identity", warnings);
	page_verify(image, RANGE(0, 192, 32), "the extended identity", warnings);
	if (is_flat(image) || is_passive(image))
		return;

	page_expect(image, RANGE(0x03, 128, 72), "thresholds", warnings);
	for (size_t i = 0; i < ARRAY_SIZE(monitors); i++)
		if (has_monitor(image, monitors[i].metric))
			thresholds_read(image, RANGE(0x03, monitors[i].thresholds, 8),
					monitors[i].metric, 1, module);
}

static void sff8636_plan(const struct image *image, enum plan_kind kind, struct plan *plan)
{
	if (kind == PLAN_SERIAL) {
		plan_add(plan, RANGE(0, 168, 44));
	} else if (kind == PLAN_STATIC) {
		plan_add(plan, RANGE(0, 22, 106));
		plan_add(plan, RANGE(0, 128, 128));
		if (!is_flat(image) && image_get(image, RANGE(0, 147, 1)) && !is_passive(image))
			plan_add(plan, RANGE(0x03, 128, 128));
	} else if (kind == PLAN_SAMPLE && !is_passive(image)) {
		plan_add(plan, RANGE(0, 0, 94));
	} else {
		plan_add(plan, RANGE(0, 0, 3));
		if (!is_passive(image))
			plan_add(plan, RANGE(0, 22, 72));
	}
}

const struct decoding sff8636_decoding = {
	.name = "sff-8636",
	.vendor = { I2C_MAIN, 0, 0, 148, 16 },
	.plan = sff8636_plan,
	.measure = sff8636_measure,
	.describe = sff8636_describe,
};
