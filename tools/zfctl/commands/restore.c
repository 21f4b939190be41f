// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"

static int run(struct invocation *invocation)
{
	return action_run(invocation, "Restore", parameters_with("port", invocation->operands[0]),
			  "restored", "restored; its rules count afresh");
}

const struct command restore_command = {
	.name = "restore",
	.synopsis = "PORT",
	.summary = "Undo an admin-down, a degrade or a drain, and let the rules count afresh",
	.help = "It acts in either mode, and needs root. The history stays. A degraded port may "
		"be\n"
		"named by any of its children, and can take minutes. A port that somebody else "
		"took\n"
		"down is left alone.\n\nExample: sudo zfctl restore eth0\n",
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
