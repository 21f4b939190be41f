/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/optics: hex listings, and the flat address space that some of them share with
 * binary dumps. */
#pragma once

#include "optics/image.h"

/* The lower page, and then the upper halves of pages 00h to FFh. */
#define FLAT_SIZE ((size_t)257 * HALF_PAGE)

struct flat_memory {
	uint8_t data[FLAT_SIZE];
	bool known[FLAT_SIZE];
};

/* What the lines between the rows say. */
struct listing_notes {
	bool stale;  /* the switch says that some pages may be */
	int subport; /* which part of the optic the port is, from 1; 0 if it does not say */
};

/* Of the first byte in a line that is a row; negative for any other line. */
int64_t listing_row_offset(const char *text);
/* Rows under a heading that names their page go into `image`, and the others into `flat`.
 * Returns the number of rows. */
int listing_parse(const char *text, size_t size, struct image *image, struct flat_memory *flat,
		  struct listing_notes *notes, struct error *error);
