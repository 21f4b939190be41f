// SPDX-License-Identifier: GPL-2.0-or-later
#include "client.h"
#include "model/text.h"
#include "terminal.h"

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *reply = NULL;
	json_t *parameters = must(json_object());
	CLIENT(client, invocation);

	json_put_text(parameters, "port", invocation->operands[0]);

	int r = client_call(&client, "Restore", parameters, &reply);

	if (r < 0)
		return r;

	const json_t *action = json_object_get(reply, "action") ?: reply;

	if (invocation->json)
		json_print_line(action, stdout);
	if (!text_equal(json_get_text(action, "result"), "done"))
		return error_set(&invocation->error, -ECANCELED, "%s was not restored: %s",
				 invocation->operands[0],
				 text_at(action, "why", "no reason given").text);
	if (!invocation->json)
		printf("%s: %s\n", text_at(action, "port", "?").text,
		       text_at(action, "why", "brought back up; its rules count afresh").text);
	return 0;
}

const struct command restore_command = {
	.name = "restore",
	.synopsis = "PORT",
	.summary = "Bring back a port that a rule took down, and let its rules count afresh",
	.help = "It acts in either mode, and needs root. The history stays. A port that somebody "
		"else\n"
		"took down is left alone.\n\nExample: sudo zfctl restore eth0\n",
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
