// SPDX-License-Identifier: GPL-2.0-or-later
/* The layout is that of SONiC's driver for OIF-ELSFP-CMIS-01.0. No real dump was at hand. */
#include "optics/elsfp.h"

#define CONTROL_PAGE 0x1a
#define MONITOR_PAGE 0x1b
#define LASER_OFF 0

/* The units are not those of page 11h: a laser has a hundred times the power. */
static const struct laser_monitor {
	enum metric metric;
	enum flag first_flag;
	double steps; /* in a mA or a mW */
	uint8_t thresholds, flags, set_points, offset;
	const char *set_point_key;
} monitors[] = {
	{ METRIC_TX_BIAS, FLAG_TX_BIAS_HIGH_ALARM, 10, 141, 186, 128, 184, "bias_set_ma" },
	{ METRIC_TX_POWER, FLAG_TX_POWER_HIGH_ALARM, 100, 149, 190, 144, 200, "power_set_mw" },
};

/* Of an array with so many bits for each lane, from the low end; -1 if it was not read. */
static int lane_field(const struct image *image, uint8_t page, uint8_t offset, unsigned bits,
		      unsigned lane)
{
	unsigned position = lane % BANK_LANES * bits;
	const uint8_t *bytes = page_get(
		image, BANKED(lane / BANK_LANES, page, offset + position / 8, (bits + 7) / 8));

	if (!bytes)
		return -1;
	return (int)(bits == 16 ? be16(bytes) : *bytes >> position % 8 & ((1U << bits) - 1));
}

static double lane_value(const struct image *image, uint8_t offset, double steps, unsigned lane)
{
	int raw = lane_field(image, MONITOR_PAGE, offset, 16, lane);

	return raw < 0 ? NAN : raw / steps;
}

static void raise_if(struct reading *reading, enum flag flag, int field, bool is_set, unsigned lane)
{
	if (field >= 0)
		reading_raise(reading, flag, is_set ? lane_bit(lane) : 0);
}

void elsfp_plan(const struct cmis_layout *layout, enum plan_kind kind, struct plan *plan)
{
	if (kind == PLAN_STATIC) {
		plan_add(plan, RANGE(CONTROL_PAGE, 128, 29));
		return;
	}
	for (unsigned bank = 0; bank < layout->banks; bank++) {
		plan_add(plan, kind == PLAN_SAMPLE ? BANKED(bank, CONTROL_PAGE, 165, 58)
						   : BANKED(bank, CONTROL_PAGE, 212, 11));
		plan_add(plan, BANKED(bank, MONITOR_PAGE, 128, 114));
	}
}

void elsfp_measure(const struct image *image, const struct cmis_layout *layout,
		   struct reading *reading)
{
	const uint8_t *faults = page_get(image, RANGE(CONTROL_PAGE, 166, 4));

	if (!page_has_content(image, RANGE(CONTROL_PAGE, 128, 1)))
		return;
	LANES_EACH(lane, layout->media_mask) {
		int state = lane_field(image, CONTROL_PAGE, 221, 2, lane);

		raise_if(reading, FLAG_TX_DISABLED, state, state == LASER_OFF, lane);
		raise_if(reading, FLAG_TX_FAULT, faults ? 0 : -1,
			 faults && faults[lane / 8] >> lane % 8 & 1, lane);
		for (const struct laser_monitor *each = monitors;
		     each < monitors + ARRAY_SIZE(monitors); each++) {
			reading_set(reading, each->metric, lane,
				    lane_value(image, each->offset, each->steps, lane));
			for (int limit = 0; limit < LIMIT_COUNT; limit++) {
				int flag = lane_field(image, CONTROL_PAGE, each->flags + limit, 1,
						      lane);

				raise_if(reading, each->first_flag + limit, flag, flag, lane);
			}
		}
	}
}

void elsfp_describe(const struct image *image, const struct cmis_layout *layout, json_t *module,
		    json_t *warnings)
{
	json_put_integer(module, "media_lane_count", lanes_count(layout->media_mask));
	page_expect(image, RANGE(CONTROL_PAGE, 128, 29), "the lasers' limits and flags", warnings);
	page_expect(image, RANGE(MONITOR_PAGE, 184, 32), "the lasers' monitors", warnings);
	for (const struct laser_monitor *each = monitors; each < monitors + ARRAY_SIZE(monitors);
	     each++) {
		const uint8_t *words = page_get(image, RANGE(CONTROL_PAGE, each->thresholds, 8));
		double limits[LIMIT_COUNT];

		for (size_t limit = 0; limit < LIMIT_COUNT; limit++)
			limits[limit] = words ? be16(words + 2 * limit) / each->steps : NAN;
		thresholds_put(module, each->metric, limits);
	}
}

static const char *trouble_name(int code)
{
	return code <= 0 ? NULL : code == 1 ? "power loop" : code == 2 ? "current loop" : "other";
}

json_t *elsfp_list(const struct image *image, const struct cmis_layout *layout)
{
	static const char *const states[] = { "off", "ramping", "on", NULL };
	json_t *list = must(json_array());

	LANES_EACH(lane, layout->media_mask) {
		int state = lane_field(image, CONTROL_PAGE, 221, 2, lane);
		int codes = MAX(lane_field(image, CONTROL_PAGE, 212, 8, lane), 0);
		int voltage = lane_field(image, MONITOR_PAGE, 232, 8, lane);
		json_t *laser = must(json_pack("{si}", "lane", lane + 1));

		json_put_text(laser, "state", state < 0 ? NULL : states[state]);
		json_put_text(laser, "fault", trouble_name(codes & 0xf));
		json_put_text(laser, "warning", trouble_name(codes >> 4));
		json_put_number(laser, "voltage_v", voltage < 0 ? NAN : voltage * 15 / 1000.0);
		for (const struct laser_monitor *each = monitors;
		     each < monitors + ARRAY_SIZE(monitors); each++)
			json_put_number(laser, each->set_point_key,
					lane_value(image, each->set_points, each->steps, lane));
		json_array_append_new(list, laser);
	}
	return list;
}
