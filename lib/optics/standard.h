/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/optics: what the decoder of a standard provides, and what they share. */
#pragma once

#include "base/json.h"
#include "optics/optic.h"

enum standard {
	STANDARD_UNKNOWN,
	STANDARD_CMIS,
	STANDARD_SFF8636,
	STANDARD_SFF8472
};

struct decoding {
	const char *name;
	struct range vendor;
	void (*plan)(const struct image *image, enum plan_kind kind, struct plan *plan);
	void (*measure)(const struct image *image, struct reading *reading);
	void (*describe)(const struct image *image, json_t *module, json_t *warnings);
};

extern const struct decoding cmis_decoding, sff8636_decoding, sff8472_decoding;

enum standard standard_of(const struct image *image);
/* Such as "QSFP-DD". */
const char *form_name(const struct image *image);
void plan_add(struct plan *plan, struct range range);

static inline unsigned be16(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

/* Like image_get(), but NULL also where the page is only page 00h again, as some drivers and
 * transceivers answer for a page that they lack. */
const uint8_t *page_get(const struct image *image, struct range range);
/* Whether the page is there and is not blank, which no real page of this kind is. */
bool page_has_content(const struct image *image, struct range range);
/* Add a warning if the range is missing, cut off, blank or page 00h again. */
void page_expect(const struct image *image, struct range range, const char *holds,
		 json_t *warnings);
/* Add a warning if the last byte of the range is not the sum of the others. */
void page_verify(const struct image *image, struct range range, const char *name, json_t *warnings);

/* The monitors have the same units in all three standards. */
double monitor_raw(enum metric metric, const uint8_t *word);
double monitor_scale(enum metric metric, double raw);
double monitor_value(enum metric metric, const uint8_t *word, unsigned multiplier);
/* Set the metric's element `index` from the word at `range`, if that is known. */
void monitor_read(const struct image *image, struct range range, enum metric metric, unsigned index,
		  unsigned multiplier, struct reading *reading);

/* Where a standard keeps the strings that identify a transceiver. All are in page 00h. */
struct identity_map {
	uint8_t vendor, oui, part, revision, revision_length, serial, date;
};
void identity_describe(const struct image *image, const struct identity_map *map, json_t *module,
		       json_t *warnings);

/* Add to "thresholds", unless the values cannot be thresholds. NAN is one that is not used. */
void thresholds_put(json_t *module, enum metric metric, const double values[LIMIT_COUNT]);
void thresholds_read(const struct image *image, struct range range, enum metric metric,
		     unsigned multiplier, json_t *module);
