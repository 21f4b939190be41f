/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Quantities as people write and read them. */
#pragma once

#include <stdint.h>

#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)

/* Returned by value, so that it can stand in an argument list. */
struct short_text {
	char text[48];
};

/* "20ms", "10 min", "1h30m", "7 days". Only 0 needs no unit. At most 100 years. */
int duration_parse(const char *text, int64_t *ret_us);
struct short_text duration_format(int64_t us);

/* "64MiB", "64M", "1 GB": always powers of 1024. */
int size_parse(const char *text, int64_t *ret_bytes);

/* -INFINITY for darkness. */
double mw_to_dbm(double mw);
double dbm_to_mw(double dbm);

/* The double nearest to mantissa x 10^exponent, as strtod() would give it. */
double decimal_value(int64_t mantissa, int exponent);
/* The mantissa of `value` at so many significant digits. */
int64_t decimal_split(double value, int digits, int *ret_exponent);
double round_significant(double value, int digits);
