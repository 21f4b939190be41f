/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the targets share with libFuzzer, and with the program that makes their seeds. */
#pragma once

#include <stdint.h>

#include "optics/image.h"
#include "store/block.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert(), no flag turns it off. */
#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition);    \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* The input of the target "memory" is a series of these. */
struct fuzz_half {
	struct range range;
	uint8_t data[HALF_PAGE];
};

/* The input of "ring" is a series of these, each followed by its payload, not yet compressed. The
 * target compresses it and fills in the checksums, which no mutation would get past. */
struct fuzz_block {
	uint8_t segment;
	uint8_t damage; /* if not 0, the byte of the stored block to spoil */
	uint8_t size[2];
	uint8_t header[BLOCK_HEADER_SIZE];
};

/* Two of the journal, two of samples and four of minutes: the smallest ring. */
#define FUZZ_SEGMENTS 8
