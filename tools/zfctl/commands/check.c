// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"
#include "zfctl/schedulers/fitness.h"

/* What node-problem-detector keeps of a message, with its newline. */
#define LINE_BYTES 80

static int run(struct invocation *invocation)
{
	static const char *const words[] = { "fit", "unfit", "unknown" };
	struct fitness fitness = fitness_ask(invocation);
	char line[LINE_BYTES];

	TEXT_COPY(line, safe_format("%s: %s", words[fitness.fit], fitness.why.text).text);
	if (invocation->json) {
		CLEANUP(json_decref) json_t *object = parameters_with("result", words[fitness.fit]);

		json_put_text(object, "why", fitness.why.text);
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
	.help = "The exit status is 0 if it is, 1 if a port is critical, and 2 if it cannot tell: "
		"the\n"
		"daemon does not answer within 0.7 s, a port's health is unknown, or no port is in "
		"use.\n"
		"Ports that are not in use do not count. The line is at most 80 bytes.\n\n"
		"Example: zfctl check\n",
	.failure_status = EXIT_CANNOT_TELL,
	.run = run,
};
