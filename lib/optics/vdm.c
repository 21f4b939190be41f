// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/vdm.h"

#include <math.h>

#define GROUP_SLOTS 64
#define WHOLE_MODULE 15
#define NO_METRIC (-1)
#define ALWAYS_VALID (-1)
#define MEDIA_BER_MEAN 13
/* A laser that is held to a temperature is never this far from it. */
#define MOST_OFF_TARGET_C 15

enum format {
	U16,
	S16,
	F16
};

struct observable {
	const char *name;
	enum format format;
	double scale;
	int metric;
	int no_sample; /* the raw value that stands for it */
	bool statistic;
};

/* A pair is the media input and then the host input. */
#define PAIR(type, name, format, scale, media, host, no_sample, statistic)                         \
	[type] = { "media_" name, format, scale, media, no_sample, statistic },                    \
	[(type) + 1] = { "host_" name, format, scale, host, no_sample, statistic }
#define STATISTIC(type, name, format)                                                              \
	PAIR(type, name, format, 1, NO_METRIC, NO_METRIC, ALWAYS_VALID, true)
#define SINGLE(name, format, scale, metric, no_sample)                                             \
	{                                                                                          \
		name, format, scale, metric, no_sample, false                                      \
	}

static const struct observable observables[256] = {
	[1] = SINGLE("laser_age_pct", U16, 1, METRIC_LASER_AGE, 0xffff),
	[2] = SINGLE("tec_current_pct", S16, 100.0 / 32767, NO_METRIC, 0x8000),
	[3] = SINGLE("laser_frequency_error_mhz", S16, 10, NO_METRIC, 0x8000),
	[4] = SINGLE("laser_temperature_offset_c", S16, 1.0 / 256, METRIC_LASER_OFFSET, 0x8000),
	PAIR(5, "snr_db", U16, 1.0 / 256, METRIC_MEDIA_SNR, METRIC_HOST_SNR, 0, false),
	PAIR(7, "ltp_db", U16, 1.0 / 256, METRIC_MEDIA_LTP, METRIC_HOST_LTP, 0, false),
	STATISTIC(9, "ber_min", F16),
	PAIR(11, "ber_max", F16, 1, METRIC_MEDIA_BER_MAX, METRIC_HOST_BER_MAX, ALWAYS_VALID, true),
	STATISTIC(13, "ber_mean", F16),
	PAIR(15, "ber", F16, 1, METRIC_MEDIA_BER, METRIC_HOST_BER, ALWAYS_VALID, false),
	STATISTIC(17, "errored_frames_min", F16),
	STATISTIC(19, "errored_frames_max", F16),
	STATISTIC(21, "errored_frames_mean", F16),
	PAIR(23, "errored_frames", F16, 1, METRIC_MEDIA_FRAMES, METRIC_HOST_FRAMES, 0xffff, false),
	STATISTIC(25, "errored_frames_total", F16),
	STATISTIC(27, "sew_max_min", U16),
	STATISTIC(29, "sew_max_max", U16),
	STATISTIC(31, "sew_max_mean", U16),
	PAIR(33, "sew_max", U16, 1, METRIC_MEDIA_SEW, METRIC_HOST_SEW, 0xffff, false),
	[77] = SINGLE("supply_2v6_v", U16, 1e-4, NO_METRIC, 0),
	[78] = SINGLE("supply_1v8_v", U16, 1e-4, NO_METRIC, 0),
	[79] = SINGLE("supply_1v2_v", U16, 1e-4, NO_METRIC, 0),
	[80] = SINGLE("supply_0v9_v", U16, 1e-4, NO_METRIC, 0),
	[81] = SINGLE("supply_0v7a_v", U16, 1e-4, NO_METRIC, 0),
	[82] = SINGLE("supply_0v7b_v", U16, 1e-4, NO_METRIC, 0),
	[83] = SINGLE("supply_12v_v", U16, 2.5e-4, NO_METRIC, 0),
	[84] = SINGLE("external_laser_dbm", S16, 0.01, NO_METRIC, 0x8000),
	/* C-CMIS. The other standard types of coherent modules are listed raw. */
	[128] = SINGLE("modulator_bias_xi_pct", U16, 100.0 / 65535, NO_METRIC, ALWAYS_VALID),
	[129] = SINGLE("modulator_bias_xq_pct", U16, 100.0 / 65535, NO_METRIC, ALWAYS_VALID),
	[130] = SINGLE("modulator_bias_yi_pct", U16, 100.0 / 65535, NO_METRIC, ALWAYS_VALID),
	[131] = SINGLE("modulator_bias_yq_pct", U16, 100.0 / 65535, NO_METRIC, ALWAYS_VALID),
	[132] = SINGLE("modulator_bias_x_phase_pct", U16, 100.0 / 65535, NO_METRIC, ALWAYS_VALID),
	[133] = SINGLE("modulator_bias_y_phase_pct", U16, 100.0 / 65535, NO_METRIC, ALWAYS_VALID),
	[139] = SINGLE("osnr_db", U16, 0.1, NO_METRIC, 0),
	[140] = SINGLE("coherent_esnr_db", U16, 0.1, NO_METRIC, 0),
	[143] = SINGLE("tx_total_power_dbm", S16, 0.01, NO_METRIC, ALWAYS_VALID),
	[144] = SINGLE("rx_total_power_dbm", S16, 0.01, NO_METRIC, ALWAYS_VALID),
};

/* A slot in use. Start with a zeroed one, and step it with next_slot(). */
struct slot {
	unsigned position; /* where to go on: bank, group and index as one number */
	const uint8_t *descriptors;
	unsigned bank, group, index;
	unsigned type, resource, threshold_set;
	const struct observable *observable; /* NULL if the type is unknown */
};

double f16_value(unsigned raw)
{
	return decimal_value(raw & 0x7ff, (int)(raw >> 11) - 24);
}

/* A dump may lack page 2Fh, and then its descriptor pages speak for themselves. */
static unsigned group_count(const struct image *image, const struct cmis_layout *layout,
			    unsigned fallback)
{
	const uint8_t *advertised = page_get(image, RANGE(0x2f, 128, 1));

	return !layout->has_vdm ? 0 : advertised ? (*advertised & 3U) + 1 : fallback;
}

static bool next_slot(const struct image *image, const struct cmis_layout *layout,
		      struct slot *slot)
{
	while (slot->position < layout->banks * 4 * GROUP_SLOTS) {
		slot->bank = slot->position / (4 * GROUP_SLOTS);
		slot->group = slot->position / GROUP_SLOTS % 4;
		slot->index = slot->position++ % GROUP_SLOTS;
		if (!slot->index)
			slot->descriptors =
				slot->group < group_count(image, layout, 4)
					? page_get(image,
						   BANKED(slot->bank, 0x20 + slot->group, 128, 128))
					: NULL;
		if (!slot->descriptors) {
			slot->position += GROUP_SLOTS - 1;
			continue;
		}

		const uint8_t *descriptor = slot->descriptors + 2 * (size_t)slot->index;

		slot->type = descriptor[1];
		slot->resource = descriptor[0] & 0xf;
		slot->threshold_set = descriptor[0] >> 4;
		slot->observable = observables[slot->type].name ? &observables[slot->type] : NULL;
		if (slot->type)
			return true;
	}
	return false;
}

static int metric_of(const struct slot *slot)
{
	return slot->observable ? slot->observable->metric : NO_METRIC;
}

static double value_of(const struct observable *observable, unsigned raw)
{
	if (observable->format == F16)
		return f16_value(raw);
	return round_significant(
		(observable->format == S16 ? (double)(int16_t)raw : raw) * observable->scale, 12);
}

static int raw_sample(const struct image *image, const struct slot *slot)
{
	const uint8_t *word =
		page_get(image, BANKED(slot->bank, 0x24 + slot->group, 128 + 2 * slot->index, 2));

	return word ? (int)be16(word) : -1;
}

static double sample_of(const struct image *image, const struct slot *slot)
{
	int raw = raw_sample(image, slot), metric = metric_of(slot);

	if (raw < 0 || !slot->observable || raw == slot->observable->no_sample)
		return NAN;

	double value = value_of(slot->observable, raw);
	bool is_ber = metric >= METRIC_MEDIA_BER && metric <= METRIC_HOST_BER_MAX;
	bool is_ltp = metric == METRIC_MEDIA_LTP || metric == METRIC_HOST_LTP;

	/* A BER of one half is "no sample"; an LTP at the top of its range is off the scale. */
	return (is_ber && value >= 0.5) || (is_ltp && raw >= 0xfffe) ? NAN : value;
}

/* In the order of enum limit, from bit 0; -1 if they were not read. */
static int flags_of(const struct image *image, const struct slot *slot)
{
	unsigned instance = slot->group * GROUP_SLOTS + slot->index;
	const uint8_t *byte = page_get(image, BANKED(slot->bank, 0x2c, 128 + instance / 2, 1));

	return byte ? *byte >> (instance % 2 * 4) & 0xf : -1;
}

static bool limits_of(const struct image *image, const struct slot *slot,
		      double limits[LIMIT_COUNT])
{
	const uint8_t *words = page_get(
		image, BANKED(slot->bank, 0x28 + slot->group, 128 + 8 * slot->threshold_set, 8));
	bool used = false, programmed = false;

	for (size_t limit = 0; words && slot->observable && limit < LIMIT_COUNT; limit++) {
		unsigned raw = be16(words + 2 * limit);
		bool high = limit == LIMIT_HIGH_ALARM || limit == LIMIT_HIGH_WARNING;
		/* An unused threshold holds the end of its format's range. */
		unsigned unused =
			(high ? 0xffff : 0) ^ (slot->observable->format == S16 ? 0x8000 : 0);

		limits[limit] = raw == unused ? NAN : value_of(slot->observable, raw);
		used |= raw != unused;
		programmed |= raw != 0;
	}
	return used && programmed;
}

/* Where the slot goes in its metric's array, or -1 for a lane or path that does not exist. */
static int element_of(const struct cmis_layout *layout, const struct slot *slot)
{
	enum scope scope = metric_table[metric_of(slot)].scope;
	unsigned lane =
		slot->bank * BANK_LANES + (slot->resource == WHOLE_MODULE ? 0 : slot->resource);
	lane_set existing = scope == SCOPE_HOST_LANE ? layout->host_mask : layout->media_mask;

	if (slot->resource >= BANK_LANES && slot->resource != WHOLE_MODULE)
		return -1;
	if (scope != SCOPE_DATA_PATH)
		return lanes_have(existing, lane) ? (int)lane : -1;
	for (unsigned path = 0; path < layout->path_count; path++)
		if (layout->paths[path].first_host_lane == lane)
			return (int)path;
	return !layout->path_count && !lane ? 0 : -1;
}

/* Some optics have no current BER, but only the mean since the last freeze or reset. */
static void measure_mean_bers(const struct image *image, const struct cmis_layout *layout,
			      struct reading *reading)
{
	const bool has_current[] = { reading->length[METRIC_MEDIA_BER],
				     reading->length[METRIC_HOST_BER] };

	for (struct slot slot = {};
	     !(has_current[0] && has_current[1]) && next_slot(image, layout, &slot);) {
		unsigned side = slot.type - MEDIA_BER_MEAN;

		if (side > 1 || has_current[side])
			continue;
		slot.observable = &observables[slot.type + 2];

		int element = element_of(layout, &slot);

		if (element >= 0)
			reading_set(reading, metric_of(&slot), element, sample_of(image, &slot));
	}
}

static void measure(const struct image *image, const struct cmis_layout *layout, bool statistics,
		    struct reading *reading)
{
	for (struct slot slot = {}; next_slot(image, layout, &slot);) {
		if (metric_of(&slot) == NO_METRIC || slot.observable->statistic != statistics)
			continue;

		int element = element_of(layout, &slot), flags = flags_of(image, &slot);
		double value = sample_of(image, &slot);

		if (element < 0)
			continue;
		/* Before CMIS 5.4, the type could be read as the temperature itself. */
		if (metric_of(&slot) == METRIC_LASER_OFFSET && value > MOST_OFF_TARGET_C) {
			if (!reading->length[METRIC_LASER_TEMPERATURE])
				reading_set(reading, METRIC_LASER_TEMPERATURE, 0, value);
		} else if (!isnan(value) || element >= reading->length[metric_of(&slot)])
			reading_set(reading, metric_of(&slot), element, value);
		if (flags >= 0 && !statistics) {
			reading_raise(reading, FLAG_VDM_ALARM, flags & 0x3);
			reading_raise(reading, FLAG_VDM_WARNING, flags & 0xc);
		}
	}
}

static bool can_save_power(const struct image *image)
{
	const uint8_t *advertised = page_get(image, RANGE(0x2f, 128, 1));

	return advertised && *advertised & 0x04;
}

void vdm_measure(const struct image *image, const struct cmis_layout *layout,
		 struct reading *reading)
{
	/* The samples then stand still. */
	if (can_save_power(image) && image_byte(image, 0x2f, 144, 0) & 0x40)
		return;
	measure(image, layout, false, reading);
	measure_mean_bers(image, layout, reading);
}

void vdm_measure_frozen(const struct image *image, const struct cmis_layout *layout,
			struct reading *reading)
{
	measure(image, layout, true, reading);
}

bool vdm_offers(const struct image *image, const struct cmis_layout *layout, enum metric metric)
{
	for (struct slot slot = {}; next_slot(image, layout, &slot);)
		if (metric_of(&slot) == (int)metric)
			return true;
	return false;
}

bool vdm_has_statistics(const struct image *image, const struct cmis_layout *layout)
{
	return vdm_offers(image, layout, METRIC_MEDIA_BER_MAX) ||
	       vdm_offers(image, layout, METRIC_HOST_BER_MAX);
}

void vdm_plan(const struct image *image, const struct cmis_layout *layout, enum plan_kind kind,
	      struct plan *plan)
{
	unsigned used[MAX_BANKS][4] = {};

	if (kind == PLAN_STATIC && layout->has_vdm)
		plan_add(plan, RANGE(0x2f, 128, 18));
	else if (layout->has_vdm && can_save_power(image))
		plan_add(plan, RANGE(0x2f, 144, 1));
	for (struct slot slot = {}; next_slot(image, layout, &slot);)
		used[slot.bank][slot.group] = slot.index + 1;

	for (unsigned bank = 0; bank < layout->banks; bank++) {
		unsigned instances = 0;

		for (unsigned group = 0; group < group_count(image, layout, 0); group++) {
			if (kind == PLAN_STATIC)
				plan_add(plan, BANKED(bank, 0x20 + group, 128, 128));
			if (!used[bank][group])
				continue;
			plan_add(plan, kind == PLAN_STATIC ? BANKED(bank, 0x28 + group, 128, 128)
							   : BANKED(bank, 0x24 + group, 128,
								    2 * used[bank][group]));
			instances = group * GROUP_SLOTS + used[bank][group];
		}
		if (kind == PLAN_SAMPLE)
			plan_add(plan, BANKED(bank, 0x2c, 128, (instances + 1) / 2));
	}
}

void vdm_describe(const struct image *image, const struct cmis_layout *layout, json_t *module,
		  json_t *warnings)
{
	unsigned last_group = -1;

	if (!layout->has_vdm)
		return;
	json_put_number(module, "vdm_groups", group_count(image, layout, 0) ?: NAN);
	page_expect(image, RANGE(0x20, 128, 128), "VDM descriptors", warnings);
	if (image_half(image, RANGE(0x20, 128, 1)) && !page_get(image, RANGE(0x2f, 128, 1)))
		page_expect(image, RANGE(0x2f, 128, 1), "VDM advertisements", warnings);

	for (struct slot slot = {}; next_slot(image, layout, &slot);) {
		double limits[LIMIT_COUNT];

		if (raw_sample(image, &slot) < 0 && slot.group != last_group) {
			page_expect(image,
				    BANKED(slot.bank, 0x24 + slot.group, 128 + 2 * slot.index, 2),
				    "VDM samples", warnings);
			last_group = slot.group;
		}
		/* Lanes share their thresholds in practice; the list has those of each slot. */
		if (metric_of(&slot) != NO_METRIC && limits_of(image, &slot, limits) &&
		    !json_object_get(json_object_get(module, "thresholds"), slot.observable->name))
			thresholds_put(module, metric_of(&slot), limits);
	}
}

static json_t *describe_slot(const struct image *image, const struct slot *slot)
{
	int raw = raw_sample(image, slot), flags = flags_of(image, slot);
	json_t *entry = must(json_object());
	double limits[LIMIT_COUNT];

	json_put_integer(entry, "type", slot->type);
	json_put_text(entry, "name", slot->observable ? slot->observable->name : NULL);
	if (slot->resource < BANK_LANES)
		json_put_integer(entry, "lane", slot->bank * BANK_LANES + slot->resource + 1);
	json_put_number(entry, "raw", raw < 0 ? NAN : (double)raw);
	json_put_number(entry, "value", sample_of(image, slot));

	if (limits_of(image, slot, limits)) {
		json_put(entry, "thresholds", json_object());
		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			json_put_number(json_object_get(entry, "thresholds"), limit_names[limit],
					limits[limit]);
	}
	if (flags >= 0) {
		json_put(entry, "flags", json_array());
		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			if (flags >> limit & 1)
				json_add_text(json_object_get(entry, "flags"), "%s",
					      limit_names[limit]);
	}
	return entry;
}

json_t *vdm_list(const struct image *image, const struct cmis_layout *layout)
{
	json_t *list = NULL;

	for (struct slot slot = {}; next_slot(image, layout, &slot);) {
		list = list ?: must(json_array());
		json_array_append_new(list, describe_slot(image, &slot));
	}
	return list;
}
