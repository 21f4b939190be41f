// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/column.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

/* Codings 0 to 8 count steps of 1/divisor; these cover the units of registers and of people. */
static const double divisors[] = { 1, 10, 100, 256, 500, 1000, 10000, 100000, 1000000 };

/* Codings 16 to 21 are decimal floating point of 1 to 6 digits, as one integer that grows with
 * the value. Coding 31 is the bits of the double. */
#define CODING_DECIMAL 16
#define DECIMAL_DIGITS 6
#define CODING_BITS 31
#define EXPONENT_BIAS 400
#define HAS_DIFFERENCES 0x20
#define HAS_FACTOR 0x40

static int64_t decimal_span(unsigned coding)
{
	return (int64_t)decimal_value(1, (int)coding - CODING_DECIMAL + 1);
}

static double value_of(unsigned coding, uint64_t integer)
{
	double value;

	if (coding < ARRAY_SIZE(divisors))
		return (double)(int64_t)integer / divisors[coding];
	if (coding >= CODING_DECIMAL && coding < CODING_DECIMAL + DECIMAL_DIGITS)
		return decimal_value((int64_t)(integer % decimal_span(coding)),
				     (int)(integer / decimal_span(coding) % 1024) - EXPONENT_BIAS);
	memcpy(&value, &integer, sizeof(value));
	return value;
}

static uint64_t integer_of(unsigned coding, double value)
{
	uint64_t integer = 0;
	int exponent;

	if (coding == CODING_BITS) {
		memcpy(&integer, &value, sizeof(integer));
	} else if (coding >= CODING_DECIMAL) {
		integer = decimal_split(fabs(value), (int)coding - CODING_DECIMAL + 1, &exponent);
		integer += (exponent + EXPONENT_BIAS) * decimal_span(coding);
	} else if (fabs(value * divisors[coding]) < 0x1p62) {
		integer = llround(value * divisors[coding]);
	}
	return integer;
}

/* The first coding that loses nothing. */
static unsigned to_integers(const double *values, size_t count, uint64_t *integers)
{
	for (unsigned coding = 0;; coding++) {
		size_t exact = 0;

		if (coding == ARRAY_SIZE(divisors))
			coding = CODING_DECIMAL;
		else if (coding == CODING_DECIMAL + DECIMAL_DIGITS)
			coding = CODING_BITS;
		for (; exact < count; exact++) {
			integers[exact] = integer_of(coding, values[exact]);
			if (coding != CODING_BITS &&
			    value_of(coding, integers[exact]) != values[exact])
				break;
		}
		if (exact == count)
			return coding;
	}
}

static int compare_signed(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static uint64_t median(const uint64_t *values, size_t count)
{
	uint64_t sorted[BLOCK_ROWS];

	memcpy(sorted, values, count * sizeof(*values));
	qsort(sorted, count, sizeof(*sorted), compare_signed);
	return sorted[count / 2];
}

static uint64_t magnitude(uint64_t value)
{
	return value >> 63 ? -value : value;
}

/* Divide out what the residuals have in common, and return about how many bits they then take. */
static unsigned reduce(struct column_code *code)
{
	unsigned bits = 0;
	uint64_t all = 0;

	for (size_t i = 0; i < code->count; i++)
		for (uint64_t rest = magnitude(code->residuals[i]); rest && code->factor != 1;) {
			uint64_t next = code->factor % rest;

			code->factor = rest;
			rest = next;
		}
	code->factor = code->factor ?: 1;

	for (size_t i = 0; i < code->count; i++) {
		uint64_t steps = magnitude(code->residuals[i]) / code->factor;

		code->residuals[i] = zigzag(code->residuals[i] >> 63 ? -steps : steps);
		bits += code->residuals[i] ? 64 - __builtin_clzll(code->residuals[i]) : 0;
		all |= code->residuals[i];
	}
	code->width = all ? (71 - __builtin_clzll(all)) / 8 : 0;
	return bits;
}

/* Noise around a level is smallest measured from that level, and a counter or a slow drift is
 * smallest measured from the value before. */
void column_encode(const double *values, size_t count, struct column_code *code)
{
	uint64_t integers[BLOCK_ROWS];

	/* The journal comes here with each value of each sample, so spare it the whole struct. */
	memset(code, 0, offsetof(struct column_code, residuals[1]));
	code->coding = to_integers(values, count, integers);
	code->count = count;
	if (count < 2) {
		code->base = count ? integers[0] : 0;
		code->factor = 1;
		return;
	}

	struct column_code stepped = { .coding = code->coding, .count = count };

	code->base = median(integers, count);
	for (size_t i = 0; i < count; i++)
		code->residuals[i] = integers[i] - code->base;

	unsigned level_bits = reduce(code);

	if (count < 3 || !level_bits)
		return;
	for (size_t i = 1; i < count; i++)
		stepped.residuals[i] = integers[i] - integers[i - 1];
	stepped.differences = true;
	stepped.drift = median(stepped.residuals + 1, count - 1);
	stepped.base = integers[0] - stepped.drift;
	for (size_t i = 1; i < count; i++)
		stepped.residuals[i] -= stepped.drift;
	if (reduce(&stepped) + 8 < level_bits)
		*code = stepped;
}

void column_decode(const struct column_code *code, double *values)
{
	uint64_t integer = code->base;

	for (size_t i = 0; i < code->count; i++) {
		integer = (code->differences ? integer + code->drift : code->base) +
			  unzigzag(code->residuals[i]) * code->factor;
		values[i] = value_of(code->coding, integer);
	}
}

void column_put(const struct column_code *code, struct bytes *out)
{
	bytes_put_varint(out, code->coding | (code->differences ? HAS_DIFFERENCES : 0) |
				      (code->factor > 1 ? HAS_FACTOR : 0));
	bytes_put_varint(out, code->width);
	bytes_put_varint(out, zigzag(code->base));
	if (code->differences)
		bytes_put_varint(out, zigzag(code->drift));
	if (code->factor > 1)
		bytes_put_varint(out, code->factor);
}

void column_scan(struct scanner *in, struct column_code *code)
{
	uint64_t mode = scan_varint(in), width = scan_varint(in);

	in->failed |= width > 8;
	*code = (struct column_code){ .coding = mode & CODING_BITS,
				      .differences = mode & HAS_DIFFERENCES,
				      .width = width % 9 };
	code->base = unzigzag(scan_varint(in));
	code->drift = code->differences ? unzigzag(scan_varint(in)) : 0;
	code->factor = mode & HAS_FACTOR ? scan_varint(in) : 1;
}
