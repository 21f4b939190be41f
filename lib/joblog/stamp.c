// SPDX-License-Identifier: GPL-2.0-or-later
#include "joblog/stamp.h"

#include <ctype.h>
#include <math.h>
#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"

#define DIGITS "0123456789"

/* In a shape, 0 stands for a digit, and ? for any character. */
static bool has_shape(const char *text, const char *shape)
{
	for (; *shape; text++, shape++)
		if (*shape == '0' ? !isdigit((unsigned char)*text)
				  : !*text || (*shape != '?' && *shape != *text))
			return false;
	return true;
}

static size_t fraction_length(const char *text)
{
	return has_shape(text, ".0") || has_shape(text, ",0") ? 1 + strspn(text + 1, DIGITS) : 0;
}

static size_t zone_length(const char *text)
{
	size_t space = *text == ' ';
	const char *zone = text + space;

	if (*text == 'Z')
		return 1;
	if (!strncmp(zone, "UTC", 3) && !strchr("+-", zone[3] ?: ' '))
		return space + 3;
	if (*zone != '+' && *zone != '-')
		return 0;
	if (has_shape(zone + 1, "00:00") && zone[6] != ':')
		return space + 6;
	return strspn(zone + 1, DIGITS) == 4 && (zone[3] == '0' || zone[3] == '3') && zone[4] == '0'
		       ? space + 5
		       : 0;
}

/* `clock` has the shape 00:00:00. */
static struct stamp stamp_at(enum stamp_form form, const char *date, const char *clock)
{
	size_t fraction = fraction_length(clock + 8);
	size_t zone = form == STAMP_ZONELESS ? zone_length(clock + 8 + fraction) : 0;
	struct stamp stamp = { .form = zone ? STAMP_WHOLE : form };
	char text[64];

	snprintf(text, sizeof(text), "%.4s-%.2s-%.2sT%.*s%.*s", date, date + 5, date + 8,
		 (int)MIN(8 + fraction, 18), clock, (int)(zone ?: 1),
		 zone ? clock + 8 + fraction : "Z");
	return timestamp_parse(text, &stamp.us) == 0 ? stamp : (struct stamp){};
}

static struct stamp stamp_here(const char *at)
{
	static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
	char date[16];

	if (has_shape(at, "0000-00-00?00:00:00") || has_shape(at, "0000/00/00?00:00:00"))
		return stamp_at(STAMP_ZONELESS, at, at + 11);
	/* PyTorch's, after glog. */
	if (strchr("IWEF", *at) && has_shape(at + 1, "0000 00:00:00")) {
		snprintf(date, sizeof(date), "2000-%.2s-%.2s", at + 1, at + 3);
		return stamp_at(STAMP_YEARLESS, date, at + 6);
	}
	/* UCX's. */
	if (has_shape(at, "0000000000.000") && (*at == '1' || *at == '2'))
		return (struct stamp){ STAMP_WHOLE,
				       (int64_t)(fmin(strtod(at, NULL), 3e9) * SECOND) };
	for (size_t month = 0; has_shape(at, "??? ?0 00:00:00") && month < 12; month++)
		if (!strncmp(at, months + 3 * month, 3)) {
			snprintf(date, sizeof(date), "2000-%02zu-%c%c", month + 1,
				 at[4] == ' ' ? '0' : at[4], at[5]);
			return stamp_at(STAMP_YEARLESS, date, at + 7);
		}
	return (struct stamp){};
}

struct stamp stamp_find(const char *text, struct stamp *ret_zoneless)
{
	struct stamp best = {}, zoneless = {};

	for (const char *at = text; *at; at++) {
		if (!isalnum((unsigned char)*at) || (at > text && isalnum((unsigned char)at[-1])))
			continue;

		struct stamp stamp = stamp_here(at);

		best = stamp.form > best.form ? stamp : best;
		zoneless = stamp.form && stamp.form != STAMP_WHOLE ? stamp : zoneless;
	}
	if (ret_zoneless)
		*ret_zoneless = best.form == STAMP_WHOLE ? zoneless : (struct stamp){};
	return best;
}

static int64_t in_zone(struct tm tm, const int64_t *zone_us)
{
	tm.tm_isdst = -1;
	return zone_us ? timegm(&tm) * SECOND - *zone_us : mktime(&tm) * SECOND;
}

int64_t stamp_time(struct stamp stamp, const int64_t *zone_us, int64_t latest)
{
	time_t seconds = stamp.us / SECOND, limit = (latest + DAY) / SECOND;
	struct tm tm, then;

	if (stamp.form == STAMP_WHOLE)
		return stamp.us;
	gmtime_r(&seconds, &tm);
	if (stamp.form == STAMP_YEARLESS) {
		tm.tm_year = gmtime_r(&limit, &then)->tm_year;
		tm.tm_year -= in_zone(tm, zone_us) > latest + DAY;
	}
	return MAX(in_zone(tm, zone_us), 0) + stamp.us % SECOND;
}
