// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>

#include "command.h"

/* As in "3", "3,4" or "1-2,7". 0 if it is no such list. */
static lane_set parse_lanes(const char *text)
{
	lane_set lanes = 0;

	for (char *end; isdigit((unsigned char)*text); text = end + strspn(end, ", ")) {
		unsigned long first = strtoul(text, &end, 10), last = first;

		if (*end == '-' && isdigit((unsigned char)end[1]))
			last = strtoul(end + 1, &end, 10);
		if (first < 1 || first > last || last > MAX_LANES)
			return 0;
		lanes |= lanes_first(last) & ~lanes_first(first - 1);
	}
	return *text ? 0 : lanes;
}

static int run(struct invocation *invocation)
{
	const char *lanes = invocation->options[OPTION_LANES];

	if (lanes && !parse_lanes(lanes))
		return error_set(
			&invocation->error, -EUSAGE,
			"--lanes: \"%s\" is not a list like 3 or 1-2,7 of lanes from 1 to %d",
			lanes, MAX_LANES);

	json_t *parameters = parameters_with("port", invocation->operands[0]);

	if (lanes)
		json_put(parameters, "lanes", json_from_lanes(parse_lanes(lanes)));
	json_put_flag(parameters, "force", invocation->options[OPTION_FORCE]);
	return action_run(invocation, "Degrade", parameters, "degraded", "degraded");
}

const struct command degrade_command = {
	.name = "degrade",
	.synopsis = "PORT [--lanes LANES] [--force]",
	.summary = "Split a port, so that a bad lane takes only its own share down",
	.help = "The link bounces, and the far end must follow; if it does not, both are rolled "
		"back.\n"
		"It acts in either mode, needs root, and can take minutes. \"zfctl restore\" "
		"undoes it.\n\n"
		"  --lanes LANES   the bad lanes, to be kept down, as in 3 or 1-2,7\n"
		"  --force         pass the guards, such as that for the default route\n\n"
		"Example: sudo zfctl degrade eth0 --lanes 3\n",
	.options = TAKES(LANES) | TAKES(FORCE),
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
