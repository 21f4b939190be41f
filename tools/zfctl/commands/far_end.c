// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"
#include "zfctl/render/link_ends.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

int option_lanes(struct invocation *invocation, lane_set *ret)
{
	const char *lanes = invocation->options[OPTION_LANES];

	if (lanes && !(*ret = lanes_parse(lanes)))
		return error_set(&invocation->error, -EUSAGE,
				 "--lanes: \"%s\" is not a list like 5-8 of lanes from 1 to %d",
				 lanes, MAX_LANES);
	return 0;
}

static int run(struct invocation *invocation)
{
	const char *name = invocation->operands[0];
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", name);
	json_t *reading = NULL;
	CLIENT(client, invocation);
	lane_set lanes = 0;
	int r = option_lanes(invocation, &lanes)
			?: optic_of_file(invocation, invocation->operands[1], OPTION_FAR_PORT, true,
					 &reading);

	if (r < 0)
		return r;
	json_put(reading, "lanes", lanes ? json_from_lanes(lanes) : NULL);
	json_put(parameters, "reading", reading);
	if (json_dumpb(parameters, NULL, 0, JSON_LINE) > RECORD_MAX_BYTES)
		return error_set(&invocation->error, -E2BIG, "the reading is longer than 256 KiB");

	json_t *reply = client_ask(&client, "FarEnd", json_incref(parameters));
	json_t *port = client_ask_port(&client, name),
	       *incident = incident_find(&client, name, NULL);

	json_put(reply, "incident", json_incref(incident));
	if (client.result < 0 || invocation->json)
		return client_print(&client, reply, NULL);
	puts("The far end's reading is recorded.");
	report_list("Warnings", json_object_get(reading, "warnings"));
	report_ends(port);
	if (incident) {
		putchar('\n');
		report_incident(incident);
	}
	return 0;
}

const struct command far_end_command = {
	.name = "far-end",
	.synopsis = "PORT FILE|- [--lanes LANES] [--far-port NAME]",
	.summary = "Attach a dump of the module at the far end, and revise the verdict",
	.help = "The dump is in any form that \"zfctl decode\" reads, or is a reading in JSON. "
		"Take it\n"
		"while the fault lasts, since it is compared with our readings of now. It needs "
		"root.\n\n"
		"  --lanes LANES     which lanes of a twin-port optic lead to this port, as in "
		"5-8\n"
		"  --far-port NAME   which port of the switch, if the file has several\n\n"
		"Example: sudo zfctl far-end eth0 leaf01-Ethernet8.txt\n",
	.options = TAKES(LANES) | TAKES(FAR_PORT),
	.fewest_operands = 2,
	.most_operands = 2,
	.run = run,
};
