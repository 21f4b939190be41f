/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The forms that values take in registers. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/memory.h"

static inline void put16(uint8_t *at, double value)
{
	long word = lround(CLAMP(value, -32768, 65535));

	at[0] = (uint16_t)word >> 8;
	at[1] = word;
}

static inline void put_f16(uint8_t *at, double value)
{
	int exponent = 0;

	while (exponent < 31 && round(value * pow(10, 24 - exponent)) > 2047)
		exponent++;
	put16(at, exponent * 2048 + round(value * pow(10, 24 - exponent)));
}

static inline void put_text(uint8_t *at, size_t width, const char *text)
{
	for (size_t i = 0; i < width; i++)
		at[i] = *text ? *text++ : ' ';
}

static inline uint8_t sum_of(const uint8_t *bytes, size_t count)
{
	uint8_t sum = 0;

	while (count--)
		sum += *bytes++;
	return sum;
}
