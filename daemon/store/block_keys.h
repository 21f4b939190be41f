/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the builder and the decoder of blocks must agree on. */
#pragma once

#include "store/block.h"

/* A key is a part, an id from the metric table and an element. Id 0 is the record's stamps, of
 * which the two times are kept as differences from seq, since they move together. */
#define KEY(part, id, element) ((uint32_t)(part) << 24 | (uint32_t)(id) << 8 | (element))
#define KEY_SEQ KEY(0, 0, 0)
#define KEY_WALL KEY(0, 0, 1)
#define KEY_BOOT KEY(0, 0, 2)
#define KEY_FAR_SOURCE KEY(PART_FAR, 0, 0)
#define KEY_FAR_AGE KEY(PART_FAR, 0, 1)

/* A double cannot hold 64 bits, so each element of a flag has so many of its lanes. */
#define FLAG_CELL_LANES 32

enum cell {
	CELL_ABSENT,
	CELL_VALUE,
	CELL_UNKNOWN
};
