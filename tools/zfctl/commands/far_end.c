// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/input.h"
#include "command.h"
#include "optics/dump.h"
#include "zfctl/render/link_ends.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

static int run(struct invocation *invocation)
{
	const char *name = invocation->operands[0];
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", name);
	json_t *reading = NULL;
	CLIENT(client, invocation);
	const char *lanes = invocation->options[OPTION_LANES];

	if (lanes && !lanes_parse(lanes))
		return error_set(&invocation->error, -EUSAGE,
				 "--lanes: \"%s\" is not a list like 5-8 of lanes from 1 to %d",
				 lanes, MAX_LANES);

	int r = input_dump(invocation->operands[1], dump_read_any, &reading, &invocation->error);

	if (r < 0)
		return r;
	json_put(reading, "lanes", lanes ? json_from_lanes(lanes_parse(lanes)) : NULL);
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
	.synopsis = "PORT FILE|- [--lanes LANES]",
	.summary = "Attach a dump of the module at the far end, and revise the verdict",
	.help = "The dump is in any form that \"zfctl decode\" reads, or is a reading in JSON. "
		"Take it\n"
		"while the fault lasts, since it is compared with our readings of now. It needs "
		"root.\n\n"
		"  --lanes LANES   which lanes of a twin-port optic lead to this port, as in "
		"5-8\n\n"
		"Example: sudo zfctl far-end eth0 leaf01-Ethernet8.txt\n",
	.options = TAKES(LANES),
	.fewest_operands = 2,
	.most_operands = 2,
	.run = run,
};
