// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/field.h"
#include "command.h"
#include "zfctl/render/verdict.h"

static int run(struct invocation *invocation)
{
	const char *port = invocation->operands[0], *did = invocation->options[OPTION_DID];
	CLIENT(client, invocation);

	if (!code_by_name(&repair_step_codes, did)) {
		struct safe_text steps = { "" };

		for (enum repair_step step = DO_CLEAN; step < DO_COUNT; step++)
			TEXT_APPEND(steps.text, "%s%s", step > DO_CLEAN ? ", " : "",
				    code_name(&repair_step_codes, step));
		return error_set(&invocation->error, -EUSAGE, "--did takes one of %s", steps.text);
	}

	json_t *parameters = parameters_with("port", port);

	json_put_text(parameters, "did", did);

	const json_t *command =
		json_object_get(client_ask(&client, "Repair", parameters), "command");
	const json_t *incident =
		command && !invocation->json ? incident_find(&client, port, NULL) : NULL;

	if (client.result < 0)
		return client.result;
	if (invocation->json) {
		json_print_line(command, stdout);
	} else if (json_array_size(json_object_get(incident, "repairs"))) {
		report_field("Incident", SHORT_ID " on %s", text_at(incident, "id", "?").text,
			     text_at(incident, "port", "?").text);
		report_repairs(incident);
		report_text("Next step", json_get_text(incident, "advice"));
	} else {
		printf("%s: recorded, although no incident awaits a repair\n",
		       text_at(command, "port", "?").text);
	}
	return 0;
}

const struct command repair_command = {
	.name = "repair",
	.synopsis = "PORT --did STEP",
	.summary = "Record a step of a repair, so that the verdict learns from it",
	.help = "Run it after the work. The readings, \"zfctl verify\" or a quiet day then show "
		"whether\n"
		"the step cured the fault. A new serial number at either end is recorded by "
		"itself.\n"
		"It needs root.\n\n"
		"  --did STEP   clean, reseat, replace-optic, replace-fiber, replace-cable,\n"
		"               replace-far-optic, check-switch, check-host or wait\n\n"
		"Example: sudo zfctl repair eth0 --did clean\n",
	.options = TAKES(DID),
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
