// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/input.h"
#include "command.h"
#include "optics/dump.h"
#include "zfctl/render/readings.h"

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *object = NULL;
	int r = input_dump(invocation->operands[0], dump_read, &object, &invocation->error);

	if (r < 0)
		return r;
	if (invocation->json) {
		json_print_line(object, stdout);
		return 0;
	}
	report_module(json_object_get(object, "module"));
	report_list("Warnings", json_object_get(object, "warnings"));
	report_readings(object);
	return 0;
}

const struct command decode_command = {
	.name = "decode",
	.synopsis = "[FILE|-]",
	.summary = "Decode a dump of a module's memory; needs no daemon",
	.help = "It reads binary dumps, and the hex listings of ethtool, xxd, hexdump, i2cdump, "
		"sfputil,\n"
		"mlxlink and Junos, also as pasted with prompts or quoted in a mail. At most 4 "
		"MiB.\n\n"
		"Example: ethtool -m eth0 hex on | zfctl decode\n",
	.most_operands = 1,
	.run = run,
};
