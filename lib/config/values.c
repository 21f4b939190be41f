// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/values.h"

#include <strings.h>

#include "model/text.h"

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

int parse_duration(const char *value, int64_t least, int64_t most, int64_t *ret,
		   struct error *error)
{
	int r = duration_parse(value, ret);

	if (r == -EINVAL)
		return error_set(error, r,
				 "\"%s\" is not a duration with a unit, like 30s or 10min", value);
	if (r < 0 || *ret < least || *ret > most)
		return error_set(error, -ERANGE, "%s is not between %s and %s", value,
				 duration_format(least).text, duration_format(most).text);
	return 0;
}

int parse_size(const char *value, int least_mib, int most_mib, int64_t *ret, struct error *error)
{
	int r = size_parse(value, ret);

	if (r == -EINVAL)
		return error_set(error, r, "\"%s\" is not a size with a unit, like 64MiB", value);
	if (r < 0 || *ret < least_mib * MIB || *ret > most_mib * MIB)
		return error_set(error, -ERANGE, "%s is not between %d MiB and %d MiB", value,
				 least_mib, most_mib);
	return 0;
}

int parse_switch(const char *value, bool *ret, struct error *error)
{
	int choice = parse_choice(
		value, (const char *const[]){ "no", "yes", "false", "true", "off", "on", "0", "1" },
		8, error);

	if (choice < 0)
		return error_set(error, choice, "\"%s\" is not yes or no", value);
	*ret = choice % 2;
	return 0;
}

int parse_command(const char *value, char command[COMMAND_SIZE], struct error *error)
{
	if (*value && *value != '/')
		return error_set(error, -EINVAL,
				 "\"%s\" does not start with an absolute path; no shell runs it",
				 value);
	if (strlen(value) >= COMMAND_SIZE)
		return error_set(error, -E2BIG, "a command is at most %d characters",
				 COMMAND_SIZE - 1);
	memcpy(command, value, strlen(value) + 1);
	return 0;
}

int parse_number(const char *value, double least, double most, double *ret, struct error *error)
{
	char *end;

	*ret = strtod(value, &end);
	if (end == value || *end || !(*ret >= least && *ret <= most))
		return error_set(error, -EINVAL, "\"%s\" is not a number from %g to %g", value,
				 least, most);
	return 0;
}

int parse_whole(const char *value, int least, int most, int64_t *ret, struct error *error)
{
	char *end;

	*ret = strtoll(value, &end, 10);
	if (end == value || *end || *ret < least || *ret > most)
		return error_set(error, -ERANGE, "\"%s\" is not a count from %d to %d", value,
				 least, most);
	return 0;
}

int parse_pattern(const char *value, char pattern[PATTERN_SIZE], struct error *error)
{
	if (!*value || strlen(value) >= PATTERN_SIZE)
		return error_set(error, -EINVAL, "a pattern is 1 to %d characters",
				 PATTERN_SIZE - 1);
	text_copy(pattern, PATTERN_SIZE, value);
	return 0;
}
