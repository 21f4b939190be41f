// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/single.h"
#include "cli/input.h"
#include "command.h"
#include "zfctl/render/readings.h"

int optic_of_file(struct invocation *invocation, const char *path, int port_option, bool or_reading,
		  json_t **ret)
{
	struct optic_choice choice = { invocation->options[port_option], or_reading, true };
	struct error *error = &invocation->error;
	CLEANUP(input) struct input input = {};
	int r = input_open_pasted(path, &input, error);

	if (r < 0)
		return r;
	r = capture_read_optic(input.file, choice, ret, error);
	if (r == -ENOTUNIQ)
		return error_set(error, r, "%s: %s; --%s says which", input.name, error->message,
				 option_name(invocation, port_option));
	return r < 0 ? error_set(error, r, "%s: %s", input.name, error->message) : 0;
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *object = NULL;
	int r = optic_of_file(invocation, invocation->operands[0], OPTION_PORT, false, &object);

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
	.synopsis = "[FILE|-] [--port NAME]",
	.summary = "Decode a dump of an optic's memory, or its readings; needs no daemon",
	.help = "It reads binary dumps, the hex listings of ethtool, xxd, hexdump, i2cdump, "
		"sfputil,\n"
		"mlxlink and Junos, and an optic's readings in any form that \"zfctl inspect\" "
		"reads.\n"
		"They may be pasted with prompts or quoted in a mail. At most 4 MiB.\n\n"
		"  --port NAME   which one, if the file has several ports\n\n"
		"Example: ethtool -m eth0 hex on | zfctl decode\n",
	.options = TAKES(PORT),
	.most_operands = 1,
	.run = run,
};
