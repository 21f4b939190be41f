/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files that hold a transceiver's memory. */
#pragma once

#include "base/units.h"
#include "optics/image.h"

#define DUMP_MAX_BYTES (4 * MIB)

/* Binary, the hex listings of common tools as people paste them, or JSON with "pages". */
int dump_read(FILE *file, struct image *image, struct error *error);
int dump_parse(const uint8_t *bytes, size_t size, struct image *image, struct error *error);

/* Any of those, or a JSON object that has "metrics" or "flags", as optic_decode() gives it. The
 * text may be UTF-16. */
int dump_decode(const void *bytes, size_t size, json_t **ret, struct error *error);

/* A hex listing that dump_read() reads back, with XX for a byte that is not known. */
void dump_write(const struct image *image, FILE *out);
