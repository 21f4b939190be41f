// SPDX-License-Identifier: GPL-2.0-or-later
/* The values of options, so that a kind of value is written alike for every command. */
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/command.h"

int option_time(struct invocation *invocation, int option, int64_t *value)
{
	const char *text = invocation->options[option];

	if (!text || timestamp_parse_typed(text, wall_now(), value) == 0)
		return 0;
	return error_set(&invocation->error, -EUSAGE,
			 "--%s: \"%s\" is not a time; write it like -2h, 02:10, yesterday or "
			 "2026-03-01T02:10Z",
			 option_name(invocation, option), text);
}

int option_number(struct invocation *invocation, int option, int64_t *value)
{
	const char *text = invocation->options[option];

	if (!text)
		return 0;
	if (!*text || text[strspn(text, "0123456789")] || strlen(text) > 18)
		return error_set(&invocation->error, -EUSAGE, "--%s: \"%s\" is not a whole number",
				 option_name(invocation, option), text);
	*value = strtoll(text, NULL, 10);
	return 0;
}

int option_duration(struct invocation *invocation, int option, int64_t longest, int64_t *value)
{
	const char *text = invocation->options[option];
	int64_t length;

	if (!text)
		return 0;
	if (duration_parse(text, &length) < 0 || length < SECOND || length > longest)
		return error_set(
			&invocation->error, -EUSAGE,
			"--%s: \"%s\" is not a duration from 1 s to %s; write it like 30s or 15m",
			option_name(invocation, option), text, duration_format(longest).text);
	*value = length - length % SECOND;
	return 0;
}

int option_limit(struct invocation *invocation, int option, int64_t *value)
{
	int r = option_number(invocation, option, value);

	*value = *value ?: INT64_MAX;
	return r;
}

int option_past_time(struct invocation *invocation, int option, int64_t *value)
{
	int r = option_time(invocation, option, value);

	if (r == 0 && invocation->options[option] && *value > wall_now())
		return error_set(&invocation->error, -EUSAGE, "--%s: \"%s\" is in the future",
				 option_name(invocation, option), invocation->options[option]);
	return r;
}

/* At 02:12, the 02:15 of "--since 02:05 --until 02:15" is today's, and not its latest occurrence.
 * Looking only half a day ahead leaves two times that were swapped a mistake. */
static void look_ahead(const char *text, int64_t since, int64_t *until)
{
	int64_t next;

	if (text && text[strspn(text, "0123456789")] == ':' &&
	    timestamp_parse_typed(text, since + 12 * HOUR, &next) == 0 && next > since)
		*until = next;
}

int option_times(struct invocation *invocation, int64_t *since, int64_t *until)
{
	int r = option_past_time(invocation, OPTION_SINCE, since)
			?: option_time(invocation, OPTION_UNTIL, until);

	if (r == 0 && *since >= *until && invocation->options[OPTION_SINCE])
		look_ahead(invocation->options[OPTION_UNTIL], *since, until);
	if (r == 0 && *since >= *until)
		return error_set(&invocation->error, -EUSAGE,
				 "--since (%s) is not before --until (%s)",
				 timestamp_local(*since, "%F %T").text,
				 timestamp_local(*until, "%F %T").text);
	return r;
}

int option_span(struct invocation *invocation, json_t *parameters)
{
	int64_t since = -1, until = NEVER;
	int r = option_times(invocation, &since, &until);

	if (since >= 0)
		json_put_time(parameters, "since", since);
	if (until != NEVER)
		json_put_time(parameters, "until", until);
	return r;
}

int option_format(struct invocation *invocation, const char *const *names)
{
	const char *format = invocation->options[OPTION_FORMAT];
	char choices[80] = "";

	/* These two are named after the format that they stand for. */
	for (int option = OPTION_JSON; option <= OPTION_CSV; option++) {
		const char *name = option_name(invocation, option);

		if (!invocation->options[option])
			continue;
		if (format && !text_equal(format, name))
			return error_set(&invocation->error, -EUSAGE,
					 "give only one format, and not both %s and %s", format,
					 name);
		format = name;
	}
	for (int i = 0; names[i]; i++) {
		if (!format || text_equal(format, names[i]))
			return i;
		TEXT_APPEND(choices, "%s%s", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
	}
	return error_set(&invocation->error, -EUSAGE, "--format: \"%s\" is not %s", format,
			 choices);
}
