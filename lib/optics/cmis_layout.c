// SPDX-License-Identifier: GPL-2.0-or-later
/* Which pages, applications, data paths and lanes a CMIS module has. */
#include <string.h>

#include "optics/cmis.h"

int cmis_advertised(const struct image *image, uint8_t offset, int fallback)
{
	struct range range = RANGE(0x01, offset, 1);

	return page_has_content(image, range) ? image_byte(image, 0x01, offset, fallback)
					      : fallback;
}

unsigned cmis_lane_state(const struct image *image, unsigned lane)
{
	const uint8_t *byte =
		page_get(image, BANKED(lane / BANK_LANES, 0x11, 128 + lane % BANK_LANES / 2, 1));

	return byte ? *byte >> (lane % 2 * 4) & 0xf : 0;
}

/* One in its fault state is, since its readings may show the fault. */
bool cmis_is_awake(const struct image *image)
{
	int state = image_byte(image, 0, 3, 0) >> 1 & 7;

	return state != MODULE_LOW_POWER && state != MODULE_POWERING_UP &&
	       state != MODULE_POWERING_DOWN;
}

int cmis_telemetry_version(const struct image *image)
{
	return cmis_advertised(image, 191, -1);
}

static void read_applications(const struct image *image, struct cmis_layout *layout)
{
	for (unsigned i = 0; i < (layout->flat ? 8 : MAX_APPLICATIONS); i++) {
		const uint8_t *bytes = page_get(image, i < 8 ? RANGE(0, 86 + 4 * i, 4)
							     : RANGE(0x01, 223 + 4 * (i - 8), 4));

		if (!bytes || bytes[0] == 0xff || !(bytes[0] | bytes[1] | bytes[2]))
			return;
		layout->applications[layout->application_count++] = (struct cmis_application){
			.host_code = bytes[0],
			.media_code = bytes[1],
			.host_lanes = bytes[2] >> 4,
			.media_lanes = bytes[2] & 0xf,
			/* In a flat memory the byte has another meaning. */
			.host_starts = layout->flat ? 1 : bytes[3],
			.media_starts = cmis_advertised(image, 176 + i, 0),
		};
	}
}

static lane_set lanes_from(unsigned first, unsigned count)
{
	return ((1U << count) - 1) << first & 0xff;
}

/* The n-th group of media lanes pairs with the n-th group of host lanes. */
static lane_set media_group(const struct cmis_application *application, unsigned first_host_lane)
{
	unsigned group =
		__builtin_popcount(application->host_starts & ((1U << first_host_lane) - 1));
	unsigned starts = application->media_starts;

	for (unsigned skipped = 0; skipped < group; skipped++)
		starts &= starts - 1;
	if (starts)
		return lanes_from(__builtin_ctz(starts), application->media_lanes);
	return group * application->media_lanes < BANK_LANES
		       ? lanes_from(group * application->media_lanes, application->media_lanes)
		       : 0;
}

static void add_path(struct cmis_layout *layout, unsigned bank, unsigned first, unsigned selected)
{
	const struct cmis_application *application = &layout->applications[selected - 1];

	layout->paths[layout->path_count++] = (struct cmis_path){
		.application = selected,
		.first_host_lane = bank * BANK_LANES + first,
		.host_mask = lanes_from(first, application->host_lanes) << bank * BANK_LANES,
		.media_mask = media_group(application, first) << bank * BANK_LANES,
	};
}

/* With mixed applications, each path in turn gets the lowest media lanes that are still free. */
static void deal_media_lanes(struct cmis_layout *layout, unsigned bank, unsigned first_path)
{
	lane_set taken = 0;
	bool mixed = false;

	for (unsigned i = first_path; i < layout->path_count; i++)
		mixed |= layout->paths[i].application != layout->paths[first_path].application;
	for (unsigned i = first_path; mixed && i < layout->path_count; i++) {
		const struct cmis_application *application =
			&layout->applications[layout->paths[i].application - 1];

		LANES_EACH(start, application->media_starts) {
			lane_set lanes = lanes_from(start, application->media_lanes);

			if (lanes & taken)
				continue;
			layout->paths[i].media_mask = lanes << bank * BANK_LANES;
			break;
		}
		taken |= layout->paths[i].media_mask >> bank * BANK_LANES;
	}
}

/* Modules before CMIS 4 leave the path's id at 0, so go by the application's width. */
static void read_active_paths(const struct image *image, struct cmis_layout *layout, unsigned bank)
{
	const uint8_t *active = page_get(image, BANKED(bank, 0x11, 206, BANK_LANES));
	unsigned first_path = layout->path_count;

	for (unsigned lane = 0; active && lane < BANK_LANES; lane++) {
		unsigned selected = active[lane] >> 4;

		if (!selected || selected > layout->application_count ||
		    !layout->applications[selected - 1].host_lanes)
			continue;
		add_path(layout, bank, lane, selected);
		lane += layout->applications[selected - 1].host_lanes - 1;
	}
	deal_media_lanes(layout, bank, first_path);
}

/* The default application, on every lane where it may begin, shows the module's full width. */
static void read_lanes(const struct image *image, struct cmis_layout *layout)
{
	const struct cmis_application *first = &layout->applications[0];
	lane_set host = 0, media = 0, absent = image_byte(image, 0, 210, 0);

	for (unsigned lane = 0; lane < BANK_LANES; lane++)
		if ((first->host_starts ?: 1) >> lane & 1 && !(host >> lane & 1)) {
			host |= lanes_from(lane, first->host_lanes);
			media |= media_group(first, lane);
		}
	/* A lane count of 0 is implied by the interface code, and the list may be missing. */
	host = host ?: 0xff;
	media = media ?: 0xff;
	/* Some modules mark every lane as absent, and byte 210 covers one bank only. */
	if (layout->banks == 1 && media & ~absent)
		media &= ~absent;

	for (unsigned bank = 0; bank < layout->banks; bank++) {
		layout->host_mask |= host << bank * BANK_LANES;
		layout->media_mask |= media << bank * BANK_LANES;
	}
	for (unsigned i = 0; i < layout->path_count; i++) {
		layout->host_mask |= layout->paths[i].host_mask;
		layout->media_mask |= layout->paths[i].media_mask;
	}
}

/* Two banks of lasers never have the very same bias, so a match is one bank read twice. Light
 * levels are left out: they move too fast to match between two reads. */
static bool bank_is_ignored(const struct image *image)
{
	static const uint8_t dark[2 * BANK_LANES];
	const uint8_t *first = image_get(image, BANKED(0, 0x11, 170, sizeof(dark)));
	const uint8_t *second = image_get(image, BANKED(1, 0x11, 170, sizeof(dark)));

	return first && second && !memcmp(first, second, sizeof(dark)) &&
	       memcmp(first, dark, sizeof(dark)) != 0;
}

static bool is_optical(const struct image *image, enum cmis_media media)
{
	int technology = image_byte(image, 0, 212, 0);
	bool copper = (technology >= 0x0a && technology <= 0x0f) ||
		      (technology >= 0x12 && technology <= 0x14);

	return media == MEDIA_MULTIMODE || media == MEDIA_SINGLE_MODE ||
	       (media != MEDIA_COPPER && media != MEDIA_BASE_T && !copper);
}

struct cmis_layout cmis_layout_of(const struct image *image)
{
	static const unsigned multipliers[] = { 1, 2, 4, 0 };
	int pages = cmis_advertised(image, 142, 0), monitors = cmis_advertised(image, 160, -1);
	struct cmis_layout layout = {
		.flat = image_byte(image, 0, 2, 0) & 0x80,
		.media = image_byte(image, 0, 85, MEDIA_UNDEFINED),
		.banks = 1,
	};

	layout.optical = !layout.flat && is_optical(image, layout.media);
	if (!layout.flat) {
		layout.bank_ignored = bank_is_ignored(image);
		layout.banks = pages & 0x03 && !layout.bank_ignored ? MAX_BANKS : 1;
		layout.bias_multiplier = monitors < 0 ? 0 : multipliers[monitors >> 3 & 3];
		layout.has_vdm = pages & 0x40;
		layout.has_diagnostics = pages & 0x20;
		layout.has_cdb = cmis_advertised(image, 163, 0) & 0xc0;
		layout.marks_no_sample = cmis_advertised(image, 173, 0) & 0x80 &&
					 page_get(image, RANGE(0x0c, 192, 1)) &&
					 image_byte(image, 0x0c, 192, 0) & 0x80;
		layout.is_laser =
			image_byte(image, 0, 0, 0) == 0x22 ||
			(image_byte(image, 0, 1, 0) >= 0x53 && image_byte(image, 0, 57, 0) == 1);
	}
	if (layout.is_laser) {
		unsigned lasers = image_byte(image, 0x1a, 140, 0) >> 1;

		layout.media_mask =
			lanes_first(MIN(lasers ?: BANK_LANES, layout.banks * BANK_LANES));
		return layout;
	}

	read_applications(image, &layout);
	for (unsigned bank = 0; !layout.flat && bank < layout.banks; bank++)
		read_active_paths(image, &layout, bank);
	read_lanes(image, &layout);
	return layout;
}
