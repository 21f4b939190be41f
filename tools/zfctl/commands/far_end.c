// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/input.h"
#include "command.h"
#include "optics/dump.h"
#include "zfctl/render/link_ends.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

static int decode(FILE *file, json_t **ret, struct error *error)
{
	CLEANUP(free) void *bytes = must_calloc(DUMP_MAX_BYTES + 1, 1);
	size_t size = fread(bytes, 1, DUMP_MAX_BYTES + 1, file);

	return ferror(file) ? error_set(error, negative_errno(), "%m")
			    : dump_decode(bytes, size, ret, error);
}

static int run(struct invocation *invocation)
{
	const char *name = invocation->operands[0];
	CLEANUP(json_decref) json_t *reading = NULL;
	CLEANUP(json_decref) json_t *reply = NULL;
	CLEANUP(json_decref) json_t *shown = NULL;
	CLEANUP(json_decref) json_t *incident = NULL;
	CLIENT(client, invocation);
	bool is_port;
	int r = input_dump(invocation->operands[1], decode, &reading, &invocation->error);

	if (r < 0)
		return r;

	json_t *parameters = parameters_with("port", name);

	json_put(parameters, "reading", json_incref(reading));
	if (json_dumpb(parameters, NULL, 0, JSON_LINE) > RECORD_MAX_BYTES) {
		json_decref(parameters);
		return error_set(&invocation->error, -E2BIG, "the reading is longer than 256 KiB");
	}
	r = client_call(&client, "FarEnd", parameters, &reply)
		    ?: client_call(&client, "Show", parameters_with("port", name), &shown)
		    ?: incident_find(&client, name, &incident, &is_port);
	if (r < 0)
		return r;

	json_put(reply, "incident", json_incref(incident));
	if (invocation->json) {
		json_print_line(reply, stdout);
		return 0;
	}
	puts("The far end's reading is recorded.");
	report_list("Warnings", json_object_get(reading, "warnings"));
	report_ends(json_object_get(shown, "port"));
	if (incident) {
		putchar('\n');
		report_incident(incident);
	}
	return 0;
}

const struct command far_end_command = {
	.name = "far-end",
	.synopsis = "PORT FILE|-",
	.summary = "Attach a dump of the module at the far end, and revise the verdict",
	.help = "The dump is in any form that \"zfctl decode\" reads, or is a reading in JSON. "
		"Take it\n"
		"while the fault lasts, since it is compared with our readings of now. It needs "
		"root.\n\n"
		"Example: sudo zfctl far-end eth0 leaf01-Ethernet8.txt\n",
	.fewest_operands = 2,
	.most_operands = 2,
	.run = run,
};
