// SPDX-License-Identifier: GPL-2.0-or-later
#include "client.h"
#include "terminal.h"

static int run(struct invocation *invocation)
{
	json_t *parameters = must(json_object());
	CLIENT(client, invocation);

	json_put_text(parameters, "port", invocation->operands[0]);
	json_put_flag(parameters, "samples", invocation->options[OPTION_SAMPLES]);

	int r = client_subscribe(&client, "Monitor", parameters);

	if (r == 0)
		fputs("Waiting for events; Ctrl-C stops.\n", stderr);
	while (r == 0 && fflush(stdout) == 0) {
		CLEANUP(json_decref) json_t *reply = NULL;

		r = client_next(&client, &reply);
		if (json_object_get(reply, "record"))
			print_record_json(json_object_get(reply, "record"), invocation->json);
	}
	return r;
}

const struct command monitor_command = {
	.name = "monitor",
	.synopsis = "[PORT] [--samples]",
	.summary = "Print events as they happen",
	.help = "  --samples   every sample too; best with --json\n\nExample: zfctl monitor --json "
		"| jq .type\n",
	.options = TAKES(SAMPLES),
	.most_operands = 1,
	.run = run,
};
