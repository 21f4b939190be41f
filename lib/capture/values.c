// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/values.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"

/* Most lines are held to dozens of patterns, and fnmatch() is slow to find that they differ. */
static bool may_match(const char *text, const char *pattern)
{
	char literal[64];

	if (*pattern != '*' && *pattern != '[')
		return (*pattern | 0x20) == (*text | 0x20);
	pattern += *pattern == '*';

	size_t length = MIN(strcspn(pattern, "*?["), sizeof(literal) - 1);

	*(char *)mempcpy(literal, pattern, length) = '\0';
	return strcasestr(text, literal);
}

bool matches_any(const char *text, const char *const *patterns, int flags)
{
	for (; *patterns; patterns++)
		if (may_match(text, *patterns) && !fnmatch(*patterns, text, flags))
			return true;
	return false;
}

static bool take_word(const char **text, const char *word)
{
	if (tolower((unsigned char)**text) != *word || !starts_with(*text, word) ||
	    isalnum((unsigned char)(*text)[strlen(word)]))
		return false;
	*text += strlen(word);
	return true;
}

static bool take_absence(const char **text)
{
	return take_word(text, "n/a") || take_word(text, "na") || take_word(text, "null") ||
	       take_word(text, "unknown") || take_word(text, "not supported");
}

bool value_is_absent(const char *text)
{
	if (*text == '-' && !text[strspn(text, "-")])
		return true;
	return (take_absence(&text) || take_word(&text, "none")) && !*text;
}

/* Unlike strtod() alone, it takes no "0x" or "nan", and leaves the dots of "0..5". */
static bool take_number(const char **text, double *ret)
{
	const char *digits = *text + (**text == '-' || **text == '+');
	char *end;

	if (!isdigit((unsigned char)*digits) || tolower((unsigned char)digits[1]) == 'x')
		return false;
	*ret = strtod(*text, &end);
	*text = end - (end[-1] == '.' && *end == '.');
	return true;
}

static enum unit take_unit(const char **text)
{
	static const struct {
		const char *word;
		enum unit unit;
	} units[] = {
		{ "dbm", UNIT_DBM }, { "mw", UNIT_MW },	      { "ma", UNIT_MA },
		{ "v", UNIT_V },     { "volts", UNIT_V },     { "mv", UNIT_MV },
		{ "c", UNIT_C },     { "degrees c", UNIT_C }, { "db", UNIT_DB },
	};

	*text += strspn(*text, BLANKS);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (take_word(text, units[i].word))
			return units[i].unit;
	return UNIT_NONE;
}

/* False if no optic or NIC can read so. That catches most lists whose commas were decimal. */
static bool convert(double *value, enum unit unit, enum metric metric)
{
	static const struct {
		const char *of; /* the metrics that it can be a unit of */
		double least, most;
	} ranges[] = {
		[UNIT_NONE] = { "", 0, 2e19 }, [UNIT_DBM] = { "mW", -INFINITY, 15 },
		[UNIT_MW] = { "mW", 0, 32 },   [UNIT_MA] = { "mA", 0, 1100 },
		[UNIT_V] = { "V", 0, 7 },      [UNIT_MV] = { "V", 0, 7000 },
		[UNIT_C] = { "C", -128, 128 }, [UNIT_DB] = { "dB", 0, 256 },
	};

	if (!text_equal(ranges[unit].of, metric_table[metric].unit) ||
	    *value < ranges[unit].least || *value > ranges[unit].most)
		return false;
	if (unit == UNIT_DBM)
		*value = round(dbm_to_mw(*value) * 1e6) / 1e6;
	else if (unit == UNIT_MV)
		*value = round(*value * 10) / 1e4;
	/* NVIDIA's firmware writes a BER of none as 15E-255. */
	else if (*value > 0 && *value < 1e-100)
		*value = 0;
	return metric_table[metric].steps != RATIO || *value <= 1;
}

static bool take_item(const char **text, enum metric metric, enum unit unit, struct values *values)
{
	const char *start = *text;
	double value = NAN;

	if (starts_with(*text, "-inf") || starts_with(*text, "- inf")) {
		*text = strpbrk(*text, "fF") + 1;
		value = -INFINITY;
	} else if (!take_absence(text) && !take_number(text, &value)) {
		return false;
	}

	bool has_point = memchr(start, '.', *text - start);

	unit = take_unit(text) ?: unit;
	values->whole_dbm &= unit == UNIT_DBM && !has_point;
	values->items[values->count++] = value;
	return isnan(value) || convert(&values->items[values->count - 1], unit, metric);
}

static bool take_range(const char *text, enum metric metric, enum unit unit, struct values *values)
{
	double low, high;

	text += strspn(text, BLANKS);
	if (take_absence(&text))
		return true;
	if (!take_number(&text, &low) || strncmp(text, "..", 2) != 0)
		return false;
	text += 2;
	if (!take_number(&text, &high) || *text != ']')
		return false;
	/* An optic that has not set its thresholds may have anything there. */
	if (convert(&low, unit, metric) && convert(&high, unit, metric)) {
		values->low = low;
		values->high = high;
	}
	return true;
}

bool values_parse(const char *text, enum metric metric, enum unit unit, struct values *ret)
{
	ret->count = 0;
	ret->low = ret->high = NAN;
	ret->whole_dbm = true;
	if (value_is_absent(text))
		return true;
	for (;;) {
		if (ret->count == metric_table[metric].size || !take_item(&text, metric, unit, ret))
			return false;
		text += strspn(text, BLANKS);
		if (*text != ',')
			break;
		text += 1 + strspn(text + 1, BLANKS);
	}
	if (*text == '[')
		return take_range(text + 1, metric, unit, ret);
	/* What follows is the same in other units, a switch's mark, or somebody's remark. */
	return !*text || strchr("/#(<", *text) || !text[strspn(text, "+-")];
}

bool count_parse(const char *text, double *ret)
{
	size_t length = strspn(text, "0123456789");

	if (!take_number(&text, ret) || *ret < 0)
		return false;
	while (length <= 3 && *text == ',' && strspn(text + 1, "0123456789") == 3) {
		*ret = *ret * 1000 + (text[1] - '0') * 100 + (text[2] - '0') * 10 + (text[3] - '0');
		text += 4;
	}
	text += strspn(text, BLANKS);
	return *ret < 2e19 && (!*text || strchr("#<[", *text));
}

bool states_parse(const char *text, lane_set *ret)
{
	static const char *const words[] = { "off", "on", "no", "yes", "0", "1", "false", "true" };
	static const char between[] = BLANKS ",_[]";
	unsigned lane = 0;

	*ret = 0;
	for (; *(text += strspn(text, between)) && *text != '#' && *text != '<'; lane++) {
		size_t word = 0;

		if (take_absence(&text))
			continue;
		while (word < ARRAY_SIZE(words) && !take_word(&text, words[word]))
			word++;
		if (word == ARRAY_SIZE(words))
			return false;
		*ret |= word % 2 ? lane_bit(lane) : 0;
	}
	return lane > 0;
}
