// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/dump.h"

#include "command.h"

static int run(struct invocation *invocation)
{
	CLEANUP(image) struct image image = {};
	CLIENT(client, invocation);
	json_t *reply =
		client_ask(&client, "Dump", parameters_with("port", invocation->operands[0]));
	int r = client.result
			?: image_from_json(&image, json_object_get(reply, "pages"),
					   &invocation->error);

	if (r < 0)
		return r;
	if (invocation->json) {
		json_print_line(reply, stdout);
		return 0;
	}
	puts("Module memory, as last read by zeroflapd. \"zfctl decode\" reads this file.");
	dump_write(&image, stdout);
	return 0;
}

const struct command dump_command = {
	.name = "dump",
	.synopsis = "PORT",
	.summary = "Print the memory of a port's module, for decode or for a vendor",
	.help = "These are the bytes of the latest sample, so no latched flag is cleared by this.\n"
		"XX is a byte that was not read.\n\nExample: zfctl dump eth0 > eth0.txt\n",
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
