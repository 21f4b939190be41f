// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"

struct unit {
	int64_t factor;
	const char *names[6];
};

static const struct unit time_units[] = {
	{ 1, { "us" } },
	{ MILLISECOND, { "ms", "msec" } },
	{ SECOND, { "s", "sec", "secs", "second", "seconds" } },
	{ MINUTE, { "m", "min", "mins", "minute", "minutes" } },
	{ HOUR, { "h", "hr", "hrs", "hour", "hours" } },
	{ DAY, { "d", "day", "days" } },
	{ 7 * DAY, { "w", "week", "weeks" } },
	{ 2629800 * SECOND, { "month", "months" } },
	{ 0, { NULL } },
};

static const struct unit size_units[] = {
	{ 1, { "b" } },
	{ KIB, { "k", "kb", "kib" } },
	{ MIB, { "m", "mb", "mib" } },
	{ 1024 * MIB, { "g", "gb", "gib" } },
	{ 0, { NULL } },
};

static int64_t factor_of(const struct unit *units, const char *name, size_t length)
{
	for (; units->factor; units++)
		for (const char *const *known = units->names; *known; known++)
			if (strlen(*known) == length && !strncasecmp(*known, name, length))
				return units->factor;
	return 0;
}

/* A sum of terms, each a plain decimal number and a unit. */
static int quantity_parse(const char *text, const struct unit *units, double limit, int64_t *ret)
{
	double total = 0;

	if (text_equal(text, "0")) {
		*ret = 0;
		return 0;
	}
	do {
		size_t digits = strspn(text, "0123456789."), letters = 0;
		char *end;
		double number = strtod(text, &end);

		if (!digits || end != text + digits)
			return -EINVAL;
		text = end + strspn(end, " \t");
		while (isalpha((unsigned char)text[letters]))
			letters++;

		int64_t factor = factor_of(units, text, letters);

		if (!factor)
			return -EINVAL;
		total += number * (double)factor;
		text += letters + strspn(text + letters, " \t");
	} while (*text);

	if (total > limit)
		return -ERANGE;
	*ret = llround(total);
	return 0;
}

int duration_parse(const char *text, int64_t *ret_us)
{
	return quantity_parse(text, time_units, 36525.0 * DAY, ret_us);
}

int size_parse(const char *text, int64_t *ret_bytes)
{
	return quantity_parse(text, size_units, 0x1p50, ret_bytes);
}

struct short_text duration_format(int64_t us)
{
	static const struct {
		int64_t from, unit;
		const char *name;
	} scales[] = {
		{ 2 * DAY, DAY, "days" },	  { 2 * HOUR, HOUR, "h" },
		{ 2 * MINUTE, MINUTE, "min" },	  { SECOND, SECOND, "s" },
		{ INT64_MIN, MILLISECOND, "ms" },
	};
	struct short_text out;
	size_t i = 0;

	while (us < scales[i].from)
		i++;
	snprintf(out.text, sizeof(out.text), "%g %s",
		 round_significant((double)us / (double)scales[i].unit, 3), scales[i].name);
	return out;
}

double mw_to_dbm(double mw)
{
	return mw <= 0 ? -INFINITY : 10 * log10(mw);
}

double dbm_to_mw(double dbm)
{
	return pow(10, dbm / 10);
}

double decimal_value(int64_t mantissa, int exponent)
{
	/* Powers of ten are exact this far, so one operation rounds correctly. */
	static const double powers[] = { 1e0,  1e1,  1e2,  1e3,	 1e4,  1e5,  1e6,  1e7,
					 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
					 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22 };
	char text[48];

	if (exponent >= -22 && exponent <= 22)
		return exponent < 0 ? (double)mantissa / powers[-exponent]
				    : (double)mantissa * powers[exponent];
	snprintf(text, sizeof(text), "%" PRId64 "e%d", mantissa, exponent);
	return strtod(text, NULL);
}

int64_t decimal_split(double value, int digits, int *ret_exponent)
{
	*ret_exponent = 0;
	if (!(fabs(value) > 1e-290 && fabs(value) < 1e290))
		return 0;
	*ret_exponent = (int)floor(log10(fabs(value))) + 1 - digits;
	return llround(value / pow(10, *ret_exponent));
}

double round_significant(double value, int digits)
{
	int exponent;
	int64_t mantissa = decimal_split(value, digits, &exponent);

	return mantissa ? decimal_value(mantissa, exponent) : value;
}
