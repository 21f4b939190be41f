/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of a transceiver's memory, byte by byte. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

#define HALF_PAGE 128
#define I2C_MAIN 0x50
#define I2C_MONITORS 0x51 /* SFF-8472's A2h */
#define IMAGE_MAX_HALVES 1100
/* Of a CMIS optic, the first two banks are read. */
#define READ_LANES 16

/* Lies within one half of a page. Only page 0 has a lower half. */
struct range {
	uint8_t address, bank, page, offset, length;
};

#define RANGE(page, offset, length) ((struct range){ I2C_MAIN, 0, page, offset, length })
#define BANKED(bank, page, offset, length) ((struct range){ I2C_MAIN, bank, page, offset, length })
#define A2H(offset, length) ((struct range){ I2C_MONITORS, 0, 0, offset, length })

struct half_page {
	struct range whole;
	bool known[HALF_PAGE];
	uint8_t data[HALF_PAGE];
};

/* A zeroed image is empty. The halves are a sorted array of base/array.h. */
struct image {
	struct half_page *items;
	size_t count;
};

void image_clear(struct image *image);
#define image_cleanup image_clear

bool range_is_valid(struct range range);
bool range_same_half(struct range a, struct range b);

/* Ignores a range that is not valid, and halves past IMAGE_MAX_HALVES. */
void image_put(struct image *image, struct range range, const uint8_t *data);
void image_forget(struct image *image, struct range range);
/* Replace `image` with `other`. */
void image_copy(struct image *image, const struct image *other);
/* Put every known byte of `other` into `image`. */
void image_merge(struct image *image, const struct image *other);

const struct half_page *image_half(const struct image *image, struct range range);
/* NULL unless every byte of the range is known. Valid until the image changes. */
const uint8_t *image_get(const struct image *image, struct range range);
/* A byte of bank 0, or `fallback`. */
int image_byte(const struct image *image, uint8_t page, uint8_t offset, int fallback);

/* As the "pages" of a snapshot: one object for each run of known bytes. */
json_t *image_to_json(const struct image *image);
int image_from_json(struct image *image, const json_t *pages, struct error *error);
