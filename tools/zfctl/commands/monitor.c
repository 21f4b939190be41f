// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", invocation->operands[0]);
	CLIENT(client, invocation);
	int64_t after = -1;
	int r = option_number(invocation, OPTION_AFTER, &after);

	json_put_flag(parameters, "samples", invocation->options[OPTION_SAMPLES]);
	if (after >= 0)
		json_put_integer(parameters, "after", after);

	r = r ?: client_subscribe(&client, "Monitor", TAKE(parameters));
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
	.synopsis = "[PORT] [--samples] [--after SEQ]",
	.summary = "Print events as they happen",
	.help = "  --samples     every sample too; best with --json\n"
		"  --after SEQ   first what is stored after the record with this seq, so that none "
		"is lost\n\n"
		"Example: zfctl monitor --json | jq .type\n",
	.options = TAKES(SAMPLES) | TAKES(AFTER),
	.most_operands = 1,
	.run = run,
};
