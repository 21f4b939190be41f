/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a transceiver's memory to its description and readings, whatever standard it follows. */
#pragma once

#include "model/reading.h"
#include "optics/image.h"

#define PLAN_MAX_RANGES 48

struct plan {
	struct range ranges[PLAN_MAX_RANGES];
	size_t count;
};

enum plan_kind {
	PLAN_STATIC,   /* once per insertion; grows as the image shows what is advertised */
	PLAN_SAMPLE,   /* monitors, states and the latched flags, which reading clears */
	PLAN_MONITORS, /* the same without the latched flags */
	PLAN_SERIAL,   /* enough to tell one transceiver from another */
};

/* Fails, with the reason, unless the image starts like the memory of a known transceiver. */
int optic_check(const struct image *image, struct error *error);

/* These do nothing with an image of unknown kind. */
void optic_plan(const struct image *image, enum plan_kind kind, struct plan *plan);
void optic_measure(const struct image *image, struct reading *reading);

/* The "module" of a port record: what does not change from one sample to the next. Doubts, and
 * the pages that are missing, are added to the array `warnings`. */
json_t *optic_describe(const struct image *image, json_t *warnings);
/* Add what is too changeable for that: "data_paths", "vdm" and "lasers". */
void optic_describe_live(const struct image *image, json_t *module);
/* All of it, as {"module", "metrics", "flags", "warnings"}. */
json_t *optic_decode(const struct image *image);
