// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/maintenance.h"
#include "base/timestamp.h"
#include "command.h"

#define LONGEST (30 * DAY)

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", invocation->operands[0]);
	const char *const *options = invocation->options, *reason = options[OPTION_REASON];
	struct error *error = &invocation->error;
	int64_t since = wall_now(), length = 0;

	if (options[OPTION_END]) {
		if (options[OPTION_FOR] || options[OPTION_SINCE] || reason)
			return error_set(error, -EUSAGE, "--end takes no other option");
		json_put_flag(parameters, "end", true);
		return action_run(invocation, "Maintenance", TAKE(parameters), "changed",
				  "maintenance has ended");
	}

	int r = option_time(invocation, OPTION_SINCE, &since)
			?: option_duration(invocation, OPTION_FOR, LONGEST, &length);

	if (r < 0)
		return r;
	if (!length || !reason)
		return error_set(error, -EUSAGE,
				 "say how long and why, as in --for 30m --reason \"cleaning\"");
	if (strlen(reason) > MAINTENANCE_MAX_REASON)
		return error_set(error, -EUSAGE, "--reason: at most %d bytes",
				 MAINTENANCE_MAX_REASON);

	if (since + length > wall_now() + MAINTENANCE_AHEAD)
		return error_set(error, -EUSAGE, "a maintenance must end within %s from now",
				 duration_format(MAINTENANCE_AHEAD).text);
	json_put_time(parameters, "since", since);
	json_put_time(parameters, "until", since + length);
	json_put_text(parameters, "reason", reason);
	return action_run(invocation, "Maintenance", TAKE(parameters), "put in maintenance",
			  safe_format("downs count as planned from %s to %s",
				      timestamp_local(since, "%F %T").text,
				      timestamp_local(since + length, "%F %T").text)
				  .text);
}

const struct command maintenance_command = {
	.name = "maintenance",
	.synopsis = "PORT --for DURATION --reason TEXT [--since TIME] | PORT --end",
	.summary = "Have a port's downs and unplugs count as planned for a time",
	.help = "It changes nothing about the link, and needs root.\n\n"
		"  --for DURATION   like 30m or 2h; it must end within 7 days from now\n"
		"  --reason TEXT    at most 200 bytes\n"
		"  --since TIME     when that begins; a past time excuses what has happened\n"
		"  --end            end it now\n\n" TIME_HELP
		"\nExample: sudo zfctl maintenance eth0 --for 30m --reason \"cleaning the "
		"connector\"\n",
	.options = TAKES(FOR) | TAKES(REASON) | TAKES(SINCE) | TAKES(END),
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
