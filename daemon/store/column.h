/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run of doubles as small integers, from which exactly those doubles come back. */
#pragma once

#include "store/bytes.h"

#define BLOCK_ROWS 60

struct column_code {
	uint8_t coding;
	bool differences; /* residuals are from the value before, and not from `base` */
	uint8_t width;	  /* bytes in the largest residual */
	uint64_t base, drift, factor;
	size_t count;
	uint64_t residuals[BLOCK_ROWS];
};

/* The values must be finite. */
void column_encode(const double *values, size_t count, struct column_code *code);
void column_decode(const struct column_code *code, double *values);

/* Everything but the residuals and their count. */
void column_put(const struct column_code *code, struct bytes *out);
void column_scan(struct scanner *in, struct column_code *code);
