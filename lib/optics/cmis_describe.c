// SPDX-License-Identifier: GPL-2.0-or-later
/* What a CMIS module is: identity, state, applications and thresholds. */
#include "optics/cmis.h"
#include "optics/elsfp.h"
#include "optics/vdm.h"

/* In the range of vendors, but given this meaning by OCP's telemetry specification. */
#define CAUSE_SELF_SHUTDOWN 0x26

#define NAME_OF(names, code) ((unsigned)(code) < ARRAY_SIZE(names) ? (names)[code] : NULL)

static const char *const path_states[] = {
	NULL,	     "deactivated",   "initializing",	"deinitializing",
	"activated", "tx-turning-on", "tx-turning-off", "initialized"
};

static enum medium kind_of(const struct image *image, const struct cmis_layout *layout)
{
	int technology = image_byte(image, 0, 212, -1);

	if (!layout->application_count)
		return MEDIUM_UNSTATED;
	if (layout->media == MEDIA_COPPER)
		return technology == 0x0f || technology >= 0x12 ? MEDIUM_LINEAR_COPPER
								: MEDIUM_PASSIVE_COPPER;
	if (layout->media == MEDIA_ACTIVE_CABLE)
		return layout->optical ? MEDIUM_AOC : MEDIUM_AEC;
	if (layout->media == MEDIA_BASE_T)
		return MEDIUM_BASE_T;
	return cmis_advertised(image, 142, 0) & 0x10
		       ? MEDIUM_COHERENT
		       : cmis_optic_kind(layout->media, &layout->applications[0]);
}

static void describe_state(const struct image *image, const struct cmis_layout *layout,
			   json_t *module)
{
	const uint8_t *firmware = image_get(image, RANGE(0, 39, 2));
	int state = image_byte(image, 0, 3, 0) >> 1 & 7, cause = image_byte(image, 0, 41, 0);

	/* A passive cable has no states, whatever the bits say. */
	json_put_text(module, "state",
		      code_name(&module_state_codes, layout->flat ? MODULE_READY : state));
	if (layout->flat)
		return;
	if (firmware && be16(firmware) == 0xffff)
		json_put_text(module, "firmware", "invalid");
	else if (firmware && be16(firmware))
		json_put(module, "firmware", json_from_format("%u.%u", firmware[0], firmware[1]));

	enum module_fault fault =
		cause == CAUSE_SELF_SHUTDOWN ? FAULT_SELF_SHUTDOWN : MIN(cause, FAULT_OTHER);

	json_put_text(module, "fault_cause", code_name(&module_fault_words, fault));
	if (fault == FAULT_OTHER)
		json_put(module, "fault_cause", json_from_format("code %d", cause));
	json_put_text(module, "fault_code", code_name(&module_fault_codes, fault));
}

static json_t *describe_applications(const struct cmis_layout *layout)
{
	json_t *list = must(json_array());

	for (unsigned i = 0; i < layout->application_count; i++) {
		const struct cmis_application *application = &layout->applications[i];
		json_t *entry = must(json_object());
		bool active = false;

		for (unsigned path = 0; path < layout->path_count; path++)
			active |= layout->paths[path].application == i + 1;
		json_put_integer(entry, "number", i + 1);
		json_put_text(entry, "host", cmis_host_name(application->host_code));
		json_put_text(entry, "media",
			      cmis_media_name(layout->media, application->media_code));
		json_put_integer(entry, "host_code", application->host_code);
		json_put_integer(entry, "media_code", application->media_code);
		json_put_number(entry, "host_lane_count", application->host_lanes ?: NAN);
		json_put_number(entry, "media_lane_count", application->media_lanes ?: NAN);
		if (!layout->flat)
			json_put(entry, "host_starts", json_from_lanes(application->host_starts));
		json_put_flag(entry, "active", active);
		json_array_append_new(list, entry);
	}
	return list;
}

json_t *cmis_describe_paths(const struct image *image, const struct cmis_layout *layout)
{
	json_t *list = layout->path_count ? must(json_array()) : NULL;

	for (unsigned i = 0; i < layout->path_count; i++) {
		const struct cmis_path *path = &layout->paths[i];
		json_t *entry = must(json_object()), *states = must(json_array());

		LANES_EACH(lane, path->host_mask)
			json_add_text(states, "%s",
				      NAME_OF(path_states, cmis_lane_state(image, lane))
					      ?: "unknown");
		json_put_integer(entry, "application", path->application);
		json_put(entry, "state", json_incref(json_array_get(states, 0)));
		json_put(entry, "host_lanes", json_from_lanes(path->host_mask));
		json_put(entry, "media_lanes", json_from_lanes(path->media_mask));
		json_put(entry, "lane_states", states);
		json_array_append_new(list, entry);
	}
	return list;
}

static void describe_thresholds(const struct image *image, const struct cmis_layout *layout,
				json_t *module)
{
	struct cmis_monitor monitors[5];
	size_t count = cmis_module_monitors(image, monitors);

	for (size_t i = 0; i < count; i++)
		thresholds_read(image, RANGE(0x02, monitors[i].thresholds, 8), monitors[i].metric,
				1, module);
	for (size_t i = 0; !layout->is_laser && i < ARRAY_SIZE(cmis_lane_monitors); i++) {
		const struct cmis_monitor *monitor = &cmis_lane_monitors[i].monitor;
		unsigned multiplier = cmis_lane_multiplier(image, layout, &cmis_lane_monitors[i]);

		if (multiplier)
			thresholds_read(image, RANGE(0x02, monitor->thresholds, 8), monitor->metric,
					multiplier, module);
	}
}

static void describe_reach(const struct image *image, const struct cmis_layout *layout,
			   json_t *module)
{
	const uint8_t *wavelength = page_get(image, RANGE(0x01, 138, 2));
	int length = image_byte(image, 0, 202, 0);

	if (length && length != 0xff)
		json_put_number(module, "length_m",
				decimal_value(length & 0x3f, (length >> 6) - 1));
	if (layout->optical && wavelength && be16(wavelength))
		json_put_number(module, "wavelength_nm", be16(wavelength) / 20.0);
}

static void check_pages(const struct image *image, const struct cmis_layout *layout,
			json_t *warnings)
{
	page_expect(image, RANGE(0, 14, 104), "monitors and applications", warnings);
	page_expect(image, RANGE(0, 128, 95), "identity", warnings);
	page_verify(image, RANGE(0, 128, 95), "page 00h", warnings);
	if (layout->flat)
		return;

	page_expect(image, RANGE(0x01, 128, 128), "advertisements and the bias multiplier",
		    warnings);
	page_verify(image, RANGE(0x01, 130, 126), "page 01h", warnings);
	if (layout->optical || !image_half(image, RANGE(0x02, 128, 1)))
		page_expect(image, RANGE(0x02, 128, 72), "thresholds", warnings);
	page_verify(image, RANGE(0x02, 128, 128), "page 02h", warnings);
	for (unsigned bank = 0; !layout->is_laser && bank < layout->banks; bank++)
		page_expect(image, BANKED(bank, 0x11, 154, 60), "lane monitors and flags",
			    warnings);

	if (!cmis_is_awake(image))
		json_add_text(warnings, "the module is not ready, so its monitors mean nothing");
	if (layout->bank_ignored)
		json_add_text(warnings, "the driver answers with bank 0 for every bank, so lanes "
					"past 8 are unknown");
	else if ((cmis_advertised(image, 142, 0) & 0x03) > 1)
		json_add_text(warnings, "only the first %d lanes are read", READ_LANES);
	if (layout->optical && (cmis_advertised(image, 160, 0) & 0x18) == 0x18)
		json_add_text(warnings,
			      "the bias multiplier has a reserved value, so the bias is unknown");
}

/* What the module can tell, for explaining a reading that is absent. */
static json_t *describe_features(const struct image *image, const struct cmis_layout *layout)
{
	json_t *features = must(json_array());

	if (layout->has_vdm)
		json_add_text(features, "vdm");
	if (cmis_needs_snr_page(image, layout))
		json_add_text(features, "snr-page");
	if (layout->has_cdb)
		json_add_text(features, "cdb");
	if (layout->has_cdb && cmis_telemetry_version(image) == 2)
		json_add_text(features, "ocp-telemetry-1.0");
	return features;
}

void cmis_describe(const struct image *image, json_t *module, json_t *warnings)
{
	static const struct identity_map identity = { 129, 145, 148, 164, 2, 166, 182 };
	struct cmis_layout layout = cmis_layout_of(image);
	int revision = image_byte(image, 0, 1, 0);

	if (revision)
		json_put(module, "version",
			 json_from_format("%d.%d", revision >> 4, revision & 0xf));
	json_put_text(module, "kind", code_name(&medium_codes, kind_of(image, &layout)));
	identity_describe(image, &identity, module, warnings);
	describe_state(image, &layout, module);
	if (layout.application_count) {
		json_put_integer(module, "media_lane_count", lanes_count(layout.media_mask));
		json_put_integer(module, "host_lane_count", lanes_count(layout.host_mask));
	}
	describe_reach(image, &layout, module);
	json_put(module, "applications", describe_applications(&layout));
	json_put(module, "features", describe_features(image, &layout));
	json_put(module, "thresholds", json_object());
	if (!layout.flat)
		describe_thresholds(image, &layout, module);
	check_pages(image, &layout, warnings);
	if (layout.is_laser)
		elsfp_describe(image, &layout, module, warnings);
	else
		vdm_describe(image, &layout, module, warnings);
}
