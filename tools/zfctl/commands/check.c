// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>

#include "cli/fitness.h"
#include "command.h"

/* What node-problem-detector keeps of a message, with its newline. */
#define LINE_BYTES 80
#define MOST_LANE_BYTES 32

/* The length of the first "lane 3" or "lanes 1, 5-8" in the text, which `ret` points to. */
static int find_lanes(const char *text, const char **ret)
{
	for (const char *at = text; (at = strstr(at, " lane")); at++) {
		const char *end = at + strlen(" lane");

		end += *end == 's';
		if (*end != ' ' || !isdigit((unsigned char)end[1]))
			continue;
		end += strspn(end, "0123456789,- ");
		while (!isdigit((unsigned char)end[-1]))
			end--;
		*ret = at + 1;
		return (int)(end - *ret);
	}
	return 0;
}

/* The ports are at the start. Words give way from the end, but for the lanes. */
static void shorten(char line[LINE_BYTES], const char *whole)
{
	const char *lanes = whole;
	int count = find_lanes(whole, &lanes), length = LINE_BYTES - 1 - (int)strlen("...");

	text_copy(line, LINE_BYTES, whole);
	if (strlen(whole) < LINE_BYTES)
		return;
	if (lanes + count - whole <= length || count > MOST_LANE_BYTES)
		count = 0;
	length -= count + !!count;
	while (length > 0 && whole[length] != ' ')
		length--;
	while (length > 0 && strchr(",;:", whole[length - 1]))
		length--;
	/* A name can be too long to leave room for anything else. */
	if (length > (int)strlen("unknown:"))
		snprintf(line, LINE_BYTES, "%.*s...%s%.*s", length, whole, count ? " " : "", count,
			 lanes);
}

static int run(struct invocation *invocation)
{
	static const char *const words[] = { "fit", "unfit", "unknown" };
	struct fitness fitness = fitness_ask(invocation);
	char line[LINE_BYTES];

	shorten(line, safe_format("%s: %s", words[fitness.fit], fitness.why.text).text);
	if (invocation->json) {
		CLEANUP(json_decref) json_t *object = parameters_with("result", words[fitness.fit]);

		json_put_text(object, "why", fitness.why.text);
		if (fitness.left_out)
			json_put_integer(object, "rails_left_out", (int64_t)fitness.left_out);
		json_print_line(object, stdout);
	} else {
		puts(line);
	}
	invocation->status = fitness.fit;
	return 0;
}

const struct command check_command = {
	.name = "check",
	.synopsis = "",
	.summary = "Tell in one line and the exit status whether this host is fit for work",
	.help = "The exit status is 0 if it is, and 1 if a port is critical or an expected one is "
		"lacking.\n"
		"It is 2 if it cannot tell: the daemon does not answer within 0.7 s, a port's "
		"health is\n"
		"unknown, or no port is in use. Ports that are not in use do not count. The line "
		"is at\n"
		"most 80 bytes; --json has all of it. With max_rails_left_out in zeroflapd.conf, "
		"the\n"
		"host stays fit while no more than so many rails are critical.\n\n"
		"Example: zfctl check\n",
	.failure_status = EXIT_CANNOT_TELL,
	.run = run,
};
