// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/timestamp.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <time.h>

#include "base/text.h"

struct moment {
	struct tm tm;
	int64_t fraction_us;
	int offset_s;
	bool has_zone;
};

struct short_text timestamp_format(int64_t time_us)
{
	time_t seconds = time_us / SECOND;
	struct short_text out;
	struct tm tm;

	strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &tm));
	TEXT_APPEND(out.text, ".%06dZ", (int)(time_us % SECOND));
	return out;
}

struct short_text timestamp_local(int64_t time_us, const char *format)
{
	time_t seconds = time_us / SECOND;
	struct short_text out = { "" };
	struct tm tm;

	strftime(out.text, sizeof(out.text), format, localtime_r(&seconds, &tm));
	return out;
}

static bool take(const char **text, const char *any_of)
{
	if (!**text || !strchr(any_of, **text))
		return false;
	++*text;
	return true;
}

static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static bool take_number(const char **text, int fewest, int most, int largest, int *ret)
{
	int digits = 0;

	for (*ret = 0; digits < most && isdigit((unsigned char)**text); digits++)
		*ret = *ret * 10 + *(*text)++ - '0';
	return digits >= fewest && *ret <= largest;
}

static bool take_date(const char **text, struct tm *tm)
{
	int year, month, day;

	if (!take_number(text, 4, 4, 2199, &year) || !take(text, "-") ||
	    !take_number(text, 2, 2, 12, &month) || !take(text, "-") ||
	    !take_number(text, 2, 2, 31, &day))
		return false;

	/* timegm() turns 30 February into March. */
	*tm = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	return timegm(tm) >= 0 && tm->tm_mday == day && tm->tm_mon == month - 1;
}

static bool take_zone(const char **text, struct moment *moment)
{
	int hours, minutes = 0, sign;

	*text += strspn(*text, " ");
	moment->has_zone = **text;
	if (!**text || take(text, "Zz") || take_word(text, "utc") || take_word(text, "gmt"))
		return true;

	sign = **text == '-' ? -1 : 1;
	if (!take(text, "+-") || !take_number(text, 2, 2, 23, &hours))
		return false;
	if ((take(text, ":") || **text) && !take_number(text, 2, 2, 59, &minutes))
		return false;
	moment->offset_s = sign * (hours * 3600 + minutes * 60);
	return true;
}

/* The time of day and its zone, up to the end of the text. */
static bool parse_clock(const char *text, struct moment *moment)
{
	struct tm *tm = &moment->tm;

	if (!take_number(&text, 1, 2, 23, &tm->tm_hour) || !take(&text, ":") ||
	    !take_number(&text, 2, 2, 59, &tm->tm_min))
		return false;
	if (take(&text, ":")) {
		if (!take_number(&text, 2, 2, 60, &tm->tm_sec))
			return false;
		if (take(&text, ".,"))
			for (int64_t weight = SECOND / 10; isdigit((unsigned char)*text);
			     weight /= 10)
				moment->fraction_us += (*text++ - '0') * weight;
	}
	return take_zone(&text, moment) && !*text;
}

static int64_t moment_time(struct moment moment)
{
	moment.tm.tm_isdst = -1;
	return (moment.has_zone ? timegm(&moment.tm) - moment.offset_s : mktime(&moment.tm)) *
		       SECOND +
	       moment.fraction_us;
}

static int accept_time(int64_t time_us, int64_t *ret_us)
{
	if (time_us < 0 || time_us >= TIMESTAMP_MAX)
		return -ERANGE;
	*ret_us = time_us;
	return 0;
}

int timestamp_parse(const char *text, int64_t *ret_us)
{
	struct moment moment = {};

	if (!take_date(&text, &moment.tm) || !take(&text, "Tt ") || !parse_clock(text, &moment) ||
	    !moment.has_zone)
		return -EINVAL;
	return accept_time(moment_time(moment), ret_us);
}

/* Put `moment` on the day so many days before now, in its own zone. */
static int64_t on_day(struct moment moment, int64_t now_us, int days_ago)
{
	time_t now = now_us / SECOND + moment.offset_s;
	struct tm today;

	if (moment.has_zone)
		gmtime_r(&now, &today);
	else
		localtime_r(&now, &today);
	moment.tm.tm_year = today.tm_year;
	moment.tm.tm_mon = today.tm_mon;
	moment.tm.tm_mday = today.tm_mday - days_ago;
	return moment_time(moment);
}

static int parse_ago(const char *text, int64_t *ret_us)
{
	size_t length = strlen(text);
	char span[64];

	if (length > 4 && !strcasecmp(text + length - 4, " ago"))
		length -= 4;
	else if (take(&text, "-"))
		length--;
	if (length >= sizeof(span))
		return -EINVAL;
	(void)text_escape(span, sizeof(span), text, length);
	return duration_parse(span, ret_us);
}

int timestamp_parse_typed(const char *text, int64_t now_us, int64_t *ret_us)
{
	struct moment moment = {};
	const char *rest = text;
	int64_t ago_us = 0;

	if (!strcasecmp(text, "now") || parse_ago(text, &ago_us) == 0)
		return accept_time(now_us - ago_us, ret_us);

	if (take(&rest, "@")) {
		char *end;
		double seconds = strtod(rest, &end);

		if (end == rest || *end || !(seconds >= 0 && seconds < 1e12))
			return -EINVAL;
		return accept_time((int64_t)(seconds * SECOND), ret_us);
	}

	bool yesterday = take_word(&rest, "yesterday");

	if (yesterday || take_word(&rest, "today")) {
		if (*rest && !parse_clock(rest + strspn(rest, " "), &moment))
			return -EINVAL;
		return accept_time(on_day(moment, now_us, yesterday), ret_us);
	}

	if (take_date(&rest, &moment.tm)) {
		if (*rest && !(take(&rest, "Tt _") && parse_clock(rest, &moment)))
			return -EINVAL;
		return accept_time(moment_time(moment), ret_us);
	}

	moment = (struct moment){};
	if (!parse_clock(text, &moment))
		return -EINVAL;
	return accept_time(on_day(moment, now_us, on_day(moment, now_us, 0) > now_us), ret_us);
}
