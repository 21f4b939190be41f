/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files that hold a transceiver's memory. */
#pragma once

#include "base/units.h"
#include "optics/image.h"

#define DUMP_MAX_BYTES (4 * MIB)

/* Binary, the hex listings of common tools as people paste them, or JSON with "pages". */
int dump_parse(const uint8_t *bytes, size_t size, struct image *image, struct error *error);
/* Any of those, which may be UTF-16, as optic_decode() gives it. */
int dump_decode_memory(const void *bytes, size_t size, json_t **ret, struct error *error);
/* This also takes a reading that is decoded already: JSON with "metrics" or "flags". */
int dump_decode(const void *bytes, size_t size, json_t **ret, struct error *error);

/* Where in the memory a line of a hex listing begins. Negative if it is no such line. */
int64_t dump_row_offset(const char *line);

/* A hex listing that dump_decode() reads back, with XX for a byte that is not known. */
void dump_write(const struct image *image, FILE *out);
