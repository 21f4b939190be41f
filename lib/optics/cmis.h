/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/optics: CMIS 3.0 to 5.4. */
#pragma once

#include "model/codes.h"
#include "optics/standard.h"

#define BANK_LANES 8
#define MAX_BANKS (READ_LANES / BANK_LANES)
#define MAX_APPLICATIONS 15

enum cmis_media {
	MEDIA_UNDEFINED,
	MEDIA_MULTIMODE,
	MEDIA_SINGLE_MODE,
	MEDIA_COPPER,
	MEDIA_ACTIVE_CABLE,
	MEDIA_BASE_T,
};

struct cmis_application {
	uint8_t host_code, media_code;
	uint8_t host_lanes, media_lanes;
	uint8_t host_starts, media_starts; /* lanes on which a data path may begin */
};

struct cmis_path {
	uint8_t application;	 /* from 1 */
	uint8_t first_host_lane; /* from 0, over all banks */
	lane_set host_mask, media_mask;
};

/* What the module says about itself, and on which the reading of every other byte depends. */
struct cmis_layout {
	bool flat, optical;
	bool is_laser; /* an ELSFP: light for co-packaged optics, with no data path of its own */
	enum cmis_media media;
	unsigned banks;
	unsigned bias_multiplier; /* 0 if unknown */
	bool has_vdm, has_diagnostics, has_cdb;
	bool marks_no_sample; /* with a value of its own, where others would read as darkness */
	bool bank_ignored;    /* the driver answers with bank 0 for every bank */
	struct cmis_application applications[MAX_APPLICATIONS];
	unsigned application_count;
	struct cmis_path paths[READ_LANES];
	unsigned path_count;
	lane_set host_mask, media_mask; /* the lanes that exist */
};

struct cmis_layout cmis_layout_of(const struct image *image);
/* A byte of the advertisements on page 01h, or `fallback`. */
int cmis_advertised(const struct image *image, uint8_t offset, int fallback);
/* The state code of a host lane's data path, or 0. */
unsigned cmis_lane_state(const struct image *image, unsigned lane);

/* Whether the module is in a state in which its monitors mean anything. */
bool cmis_is_awake(const struct image *image);
/* The version of OCP's telemetry: 2 from specification 1.0.0 on. -1 if it was not read. */
int cmis_telemetry_version(const struct image *image);

/* A monitor of the lower page: its word, and its group of thresholds on page 02h. */
struct cmis_monitor {
	enum metric metric;
	uint8_t offset, thresholds;
};
size_t cmis_module_monitors(const struct image *image, struct cmis_monitor monitors[5]);

/* The same for page 11h, with its bit in 01h:160 and its four latched flags. */
struct cmis_lane_monitor {
	struct cmis_monitor monitor;
	uint8_t advertised, flags_offset;
	enum flag first_flag;
};
extern const struct cmis_lane_monitor cmis_lane_monitors[3];
/* What to multiply the raw value by, or 0 if the module has no such monitor. */
unsigned cmis_lane_multiplier(const struct image *image, const struct cmis_layout *layout,
			      const struct cmis_lane_monitor *lane);

/* Whether page 14h is the only source of the SNR, and whether it is set to show it. */
bool cmis_needs_snr_page(const struct image *image, const struct cmis_layout *layout);
bool cmis_shows_snr(const struct image *image, unsigned bank);

void cmis_describe(const struct image *image, json_t *module, json_t *warnings);
json_t *cmis_describe_paths(const struct image *image, const struct cmis_layout *layout);

/* From the code tables of SFF-8024; NULL for a code that is not known here. */
const char *cmis_host_name(uint8_t code);
const char *cmis_media_name(enum cmis_media media, uint8_t code);
/* MEDIUM_COHERENT, MEDIUM_LPO or MEDIUM_OPTIC, by the codes of an optic's application. */
enum medium cmis_optic_kind(enum cmis_media media, const struct cmis_application *application);
