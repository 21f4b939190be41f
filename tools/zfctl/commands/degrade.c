// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"

static int run(struct invocation *invocation)
{
	const char *lanes = invocation->options[OPTION_LANES];

	if (lanes && !lanes_parse(lanes))
		return error_set(
			&invocation->error, -EUSAGE,
			"--lanes: \"%s\" is not a list like 3 or 1-2,7 of lanes from 1 to %d",
			lanes, MAX_LANES);

	json_t *parameters = parameters_with("port", invocation->operands[0]);

	if (lanes)
		json_put(parameters, "lanes", json_from_lanes(lanes_parse(lanes)));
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
