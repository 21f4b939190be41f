// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/values.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "config/command.h"

int parse_choice(const char *value, const char *const *choices, size_t count, struct error *error)
{
	char list[256] = "";

	for (size_t i = 0; i < count; i++) {
		if (!strcasecmp(value, choices[i]))
			return (int)i;
		TEXT_APPEND(list, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", choices[i]);
	}
	return error_set(error, -EINVAL, "\"%s\" is not %s", value, list);
}

static bool is_within(struct bounds bounds, const int64_t *value)
{
	return *value >= bounds.least && *value <= bounds.most;
}

int parse_duration(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	int r = duration_parse(value, ret);

	if (r == -EINVAL)
		return error_set(error, r,
				 "\"%s\" is not a duration with a unit, like 30s or 10min", value);
	if (r < 0 || !is_within(bounds, ret))
		return error_set(error, -ERANGE, "\"%s\" is not a duration from %s to %s", value,
				 duration_format(bounds.least).text,
				 duration_format(bounds.most).text);
	return 0;
}

int parse_duration_or_off(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	*(int64_t *)ret = 0;
	if (!strcasecmp(value, "off") || parse_duration(value, bounds, ret, error) == 0)
		return 0;
	return error_set(error, -EINVAL, "%s, or off", error->message);
}

int parse_size(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	int r = size_parse(value, ret);

	if (r == -EINVAL)
		return error_set(error, r, "\"%s\" is not a size with a unit, like 64MiB", value);
	if (r < 0 || !is_within(bounds, ret))
		return error_set(error, -ERANGE, "\"%s\" is not a size from %d MiB to %d GiB",
				 value, (int)(bounds.least / MIB),
				 (int)(bounds.most / (1024 * MIB)));
	return 0;
}

int parse_speed(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	static const char *const rates[] = { "", "b", "bE", "b/s", "bps", "bit", "bit/s" };
	char *unit;
	double number = strtod(value, &unit);

	unit += strspn(unit, " \t");

	int prefix = toupper((unsigned char)*unit);
	double mbps = number * (prefix == 'M' ? 1 : prefix == 'G' ? 1e3 : prefix == 'T' ? 1e6 : 0);

	if (!(mbps >= 1 && mbps <= 1e8) ||
	    parse_choice(unit + 1, rates, ARRAY_SIZE(rates), error) < 0)
		return error_set(error, -EINVAL,
				 "\"%s\" is not a speed with a unit, like 400G or 1.6T", value);
	*(int64_t *)ret = llround(mbps);
	return 0;
}

int parse_lanes(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	*(lane_set *)ret = lanes_parse(value);
	if (!*(lane_set *)ret)
		return error_set(error, -EINVAL,
				 "\"%s\" is not a list like 5-8 of lanes from 1 to %d", value,
				 MAX_LANES);
	return 0;
}

int parse_switch(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
	int choice = parse_choice(value, words, ARRAY_SIZE(words), error);

	if (choice < 0)
		return error_set(error, choice, "\"%s\" is not yes or no", value);
	*(bool *)ret = choice % 2;
	return 0;
}

int parse_command(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	CLEANUP(free) char *copy = must(strdup(value));
	char *words[COMMAND_MAX_WORDS + 1] = {};
	const char *mistake = *value ? command_split(copy, words) : NULL;

	if (mistake)
		return error_set(
			error, -EINVAL,
			"\"%s\" %s; no shell runs it, and # or ; after a space starts a comment",
			value, mistake);
	if (strlen(value) >= COMMAND_SIZE)
		return error_set(error, -E2BIG, "a command is at most %d characters",
				 COMMAND_SIZE - 1);
	memcpy(ret, value, strlen(value) + 1);
	return 0;
}

int parse_ber(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	char *end;
	double ber = *(double *)ret = strtod(value, &end);

	if (end == value || *end || !(ber >= 1e-15 && ber <= 0.5))
		return error_set(error, -EINVAL, "\"%s\" is not a number from 1e-15 to 0.5", value);
	return 0;
}

int parse_share(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	char *end;
	double percent = strtod(value, &end);

	if (end == value || !text_equal(end + strspn(end, " "), "%") ||
	    !(percent >= 0.1 && percent <= 100))
		return error_set(error, -EINVAL, "\"%s\" is not a share from 0.1%% to 100%%",
				 value);
	*(double *)ret = percent / 100;
	return 0;
}

int parse_count(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	char *end;

	*(int64_t *)ret = strtoll(value, &end, 10);
	if (end == value || *end || !is_within(bounds, ret))
		return error_set(error, -ERANGE, "\"%s\" is not a count from %d to %d", value,
				 (int)bounds.least, (int)bounds.most);
	return 0;
}

int parse_pattern(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	if (!*value || strlen(value) >= PATTERN_SIZE)
		return error_set(error, -EINVAL, "a pattern is 1 to %d characters",
				 PATTERN_SIZE - 1);
	text_copy(ret, PATTERN_SIZE, value);
	return 0;
}

/* A list would be a valid pattern, and match no port. */
int parse_port_pattern(const char *value, struct bounds bounds, void *ret, struct error *error)
{
	if (strpbrk(value, " \t,|\"'"))
		return error_set(error, -EINVAL,
				 "\"%s\" is not one pattern, like eth0, ens* or eth[0-3]", value);
	return parse_pattern(value, bounds, ret, error);
}
