// SPDX-License-Identifier: GPL-2.0-or-later
/* The monitors and flags of a CMIS module, and which bytes to read for them. */
#include "optics/cmis.h"

#include "optics/elsfp.h"
#include "optics/vdm.h"

#define SNR_SELECTOR 0x06
#define PATH_DEACTIVATED 1
#define PATH_DEINITIALIZING 3

const struct cmis_lane_monitor cmis_lane_monitors[] = {
	{ { METRIC_TX_POWER, 154, 176 }, 0x02, 139, FLAG_TX_POWER_HIGH_ALARM },
	{ { METRIC_TX_BIAS, 170, 184 }, 0x01, 143, FLAG_TX_BIAS_HIGH_ALARM },
	{ { METRIC_RX_POWER, 186, 192 }, 0x04, 149, FLAG_RX_POWER_HIGH_ALARM },
};

/* Each with its byte and bit of page 01h that says whether the module has it. */
static const struct {
	enum flag flag;
	uint8_t page, offset, advertised_at, advertised;
} lane_flags[] = {
	{ FLAG_TX_FAULT, 0x11, 135, 157, 0x01 },    { FLAG_TX_LOS, 0x11, 136, 157, 0x02 },
	{ FLAG_TX_LOL, 0x11, 137, 157, 0x04 },	    { FLAG_TX_EQ_FAULT, 0x11, 138, 157, 0x08 },
	{ FLAG_RX_LOS, 0x11, 147, 158, 0x02 },	    { FLAG_RX_LOL, 0x11, 148, 158, 0x04 },
	{ FLAG_TX_DISABLED, 0x10, 130, 155, 0x02 },
};

size_t cmis_module_monitors(const struct image *image, struct cmis_monitor monitors[5])
{
	int present = cmis_advertised(image, 159, 0x03), meaning = cmis_advertised(image, 145, 0);
	size_t count = 0;

	if (present & 0x01)
		monitors[count++] = (struct cmis_monitor){ METRIC_TEMPERATURE, 14, 128 };
	if (present & 0x02)
		monitors[count++] = (struct cmis_monitor){ METRIC_VOLTAGE, 16, 136 };
	if (present & 0x04 && meaning & 0x01)
		monitors[count++] = (struct cmis_monitor){ METRIC_TEC_CURRENT, 18, 144 };
	if (present & 0x08)
		monitors[count++] = (struct cmis_monitor){
			meaning & 0x02 ? METRIC_TEC_CURRENT : METRIC_LASER_TEMPERATURE, 20, 152
		};
	if (present & 0x10)
		monitors[count++] = (struct cmis_monitor){
			meaning & 0x04 ? METRIC_AUX_VOLTAGE : METRIC_LASER_TEMPERATURE, 22, 160
		};
	return count;
}

unsigned cmis_lane_multiplier(const struct image *image, const struct cmis_layout *layout,
			      const struct cmis_lane_monitor *lane)
{
	if (!layout->optical || !(cmis_advertised(image, 160, 0x07) & lane->advertised))
		return 0;
	return lane->monitor.metric == METRIC_TX_BIAS ? layout->bias_multiplier : 1;
}

bool cmis_needs_snr_page(const struct image *image, const struct cmis_layout *layout)
{
	const uint8_t *offered = page_get(image, RANGE(0x13, 130, 1));

	return layout->has_diagnostics && offered && *offered & 0x30 &&
	       !vdm_offers(image, layout, METRIC_MEDIA_SNR);
}

bool cmis_shows_snr(const struct image *image, unsigned bank)
{
	const uint8_t *selector = page_get(image, BANKED(bank, 0x14, 128, 1));

	return selector && *selector == SNR_SELECTOR;
}

static void measure_module(const struct image *image, struct reading *reading)
{
	const uint8_t *flags = image_get(image, RANGE(0, 8, 2));
	struct cmis_monitor monitors[5];
	size_t count = cmis_module_monitors(image, monitors);

	for (size_t i = 0; i < count; i++)
		monitor_read(image, RANGE(0, monitors[i].offset, 2), monitors[i].metric, 0, 1,
			     reading);
	if (!flags)
		return;
	reading_raise(reading, FLAG_FIRMWARE_FAULT, flags[0] & 0x06);
	for (int limit = 0; limit < LIMIT_COUNT; limit++) {
		reading_raise(reading, FLAG_TEMPERATURE_HIGH_ALARM + limit, flags[1] >> limit & 1);
		reading_raise(reading, FLAG_VOLTAGE_HIGH_ALARM + limit,
			      flags[1] >> (4 + limit) & 1);
	}
}

/* A flag that is set counts even if it is not advertised; a clear one then says nothing. */
static void read_lane_flag(const struct image *image, const struct cmis_layout *layout,
			   struct range range, enum flag flag, bool advertised,
			   struct reading *reading)
{
	const uint8_t *byte = page_get(image, range);
	lane_set existing =
		flag_table[flag].scope == SCOPE_HOST_LANE ? layout->host_mask : layout->media_mask;
	lane_set lanes = byte ? (lane_set)*byte << range.bank * BANK_LANES & existing : 0;

	if (byte && (advertised || lanes))
		reading_raise(reading, flag, lanes);
}

/* Those of data paths that are deactivated, or on their way there or back. Their lasers are off,
 * and their monitors mean nothing. */
static lane_set idle_lanes(const struct image *image, const struct cmis_layout *layout)
{
	lane_set idle = 0;

	for (unsigned i = 0; i < layout->path_count; i++) {
		unsigned state = cmis_lane_state(image, layout->paths[i].first_host_lane);

		idle |= state >= PATH_DEACTIVATED && state <= PATH_DEINITIALIZING
				? layout->paths[i].media_mask
				: 0;
	}
	return idle;
}

static void drop_lanes(struct reading *reading, lane_set lanes)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		LANES_EACH(lane, metric_table[metric].scope == SCOPE_MEDIA_LANE
					 ? lanes & lanes_first(reading->length[metric])
					 : 0)
			reading_set(reading, metric, lane, NAN);
	if (lanes)
		reading_raise(reading, FLAG_TX_DISABLED, lanes);
}

/* 0, or for the Rx power of a lane in use 1. */
static bool is_no_sample(const struct cmis_layout *layout, const uint8_t *word, enum metric metric)
{
	return layout->marks_no_sample && word && be16(word) <= (metric == METRIC_RX_POWER);
}

static void measure_bank(const struct image *image, const struct cmis_layout *layout, unsigned bank,
			 struct reading *reading)
{
	if (!page_has_content(image, BANKED(bank, 0x11, 128, 1)))
		return;

	for (size_t i = 0; i < ARRAY_SIZE(lane_flags); i++)
		read_lane_flag(image, layout,
			       BANKED(bank, lane_flags[i].page, lane_flags[i].offset, 1),
			       lane_flags[i].flag,
			       cmis_advertised(image, lane_flags[i].advertised_at, 0xff) &
				       lane_flags[i].advertised,
			       reading);

	for (size_t i = 0; i < ARRAY_SIZE(cmis_lane_monitors); i++) {
		const struct cmis_lane_monitor *lanes = &cmis_lane_monitors[i];
		unsigned multiplier = cmis_lane_multiplier(image, layout, lanes);

		if (!multiplier)
			continue;
		LANES_EACH(lane, layout->media_mask & lanes_first(BANK_LANES)
							      << bank * BANK_LANES) {
			struct range word = BANKED(
				bank, 0x11, lanes->monitor.offset + 2 * (lane % BANK_LANES), 2);

			if (is_no_sample(layout, page_get(image, word), lanes->monitor.metric))
				reading_set(reading, lanes->monitor.metric, lane, NAN);
			else
				monitor_read(image, word, lanes->monitor.metric, lane, multiplier,
					     reading);
		}
		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			read_lane_flag(image, layout,
				       BANKED(bank, 0x11, lanes->flags_offset + limit, 1),
				       lanes->first_flag + limit, true, reading);
	}
}

/* Unlike everything else it is little-endian. 0 is a sample that is not there yet. */
static void measure_snr(const struct image *image, lane_set lanes, uint8_t offset,
			enum metric metric, struct reading *reading)
{
	LANES_EACH(lane, lanes) {
		unsigned bank = lane / BANK_LANES;

		if (!cmis_shows_snr(image, bank))
			continue;

		const uint8_t *word =
			page_get(image, BANKED(bank, 0x14, offset + 2 * (lane % BANK_LANES), 2));
		unsigned raw = word ? word[1] << 8 | word[0] : 0;

		reading_set(reading, metric, lane, raw ? raw / 256.0 : NAN);
	}
}

static void cmis_measure(const struct image *image, struct reading *reading)
{
	struct cmis_layout layout = cmis_layout_of(image);

	if (layout.flat)
		return;
	if (!cmis_is_awake(image)) {
		monitor_read(image, RANGE(0, 16, 2), METRIC_VOLTAGE, 0, 1, reading);
		drop_lanes(reading, layout.optical ? layout.media_mask : 0);
		return;
	}
	measure_module(image, reading);
	if (layout.is_laser) {
		elsfp_measure(image, &layout, reading);
		return;
	}
	for (unsigned bank = 0; bank < layout.banks; bank++)
		measure_bank(image, &layout, bank, reading);
	if (layout.has_diagnostics) {
		measure_snr(image, layout.host_mask, 208, METRIC_HOST_SNR, reading);
		measure_snr(image, layout.media_mask, 240, METRIC_MEDIA_SNR, reading);
	}
	vdm_measure(image, &layout, reading);
	drop_lanes(reading, idle_lanes(image, &layout));
}

static void plan_static(const struct image *image, const struct cmis_layout *layout,
			struct plan *plan)
{
	plan_add(plan, RANGE(0, 14, 114));
	plan_add(plan, RANGE(0, 128, 128));
	if (layout->flat)
		return;
	plan_add(plan, RANGE(0x01, 128, 128));
	plan_add(plan, RANGE(0x02, 128, 128));
	if (layout->is_laser)
		return;
	if (cmis_advertised(image, 173, 0) & 0x80)
		plan_add(plan, RANGE(0x0c, 192, 1));
	if (layout->has_diagnostics)
		plan_add(plan, RANGE(0x13, 128, 14));
	for (unsigned bank = 0; bank < layout->banks; bank++) {
		plan_add(plan, BANKED(bank, 0x10, 128, 128));
		plan_add(plan, BANKED(bank, 0x11, 154, 102));
		if (cmis_needs_snr_page(image, layout))
			plan_add(plan, BANKED(bank, 0x14, 128, 1));
	}
}

static void plan_sample(const struct image *image, const struct cmis_layout *layout, bool flags,
			struct plan *plan)
{
	plan_add(plan, RANGE(0, 0, flags && !layout->flat ? 42 : 8));
	if (layout->flat)
		return;
	if (!flags)
		plan_add(plan, RANGE(0, 14, 28));
	for (unsigned bank = 0; !layout->is_laser && bank < layout->banks; bank++) {
		plan_add(plan, BANKED(bank, 0x11, 128, flags ? 86 : 6));
		if (!flags)
			plan_add(plan, BANKED(bank, 0x11, 154, 60));
		/* The selector too, since any other reader may change it. */
		if (cmis_needs_snr_page(image, layout) && cmis_shows_snr(image, bank)) {
			plan_add(plan, BANKED(bank, 0x14, 208, 48));
			plan_add(plan, BANKED(bank, 0x14, 128, 1));
		}
	}
}

static void cmis_plan(const struct image *image, enum plan_kind kind, struct plan *plan)
{
	struct cmis_layout layout = cmis_layout_of(image);

	if (kind == PLAN_SERIAL) {
		plan_add(plan, RANGE(0, 148, 34));
		return;
	}
	if (kind == PLAN_STATIC)
		plan_static(image, &layout, plan);
	else
		plan_sample(image, &layout, kind == PLAN_SAMPLE, plan);
	if (layout.is_laser)
		elsfp_plan(&layout, kind, plan);
	else
		vdm_plan(image, &layout, kind, plan);
}

const struct decoding cmis_decoding = {
	.name = "cmis",
	.vendor = { I2C_MAIN, 0, 0, 129, 16 },
	.plan = cmis_plan,
	.measure = cmis_measure,
	.describe = cmis_describe,
};
