// SPDX-License-Identifier: GPL-2.0-or-later
#include "input.h"
#include "optics/dump.h"
#include "optics/optic.h"
#include "report.h"

static json_t *decode(const struct image *image)
{
	CLEANUP(free) struct reading *reading = must_calloc(1, sizeof(*reading));
	json_t *object = must(json_object()), *warnings = must(json_array());
	json_t *module = optic_describe(image, warnings);

	optic_describe_live(image, module);
	optic_measure(image, reading);
	json_put(object, "module", module);
	reading_to_json(reading, object);
	json_put(object, "warnings", warnings);
	return object;
}

static int run(struct invocation *invocation)
{
	struct error *error = &invocation->error;
	CLEANUP(image) struct image image = {};
	CLEANUP(input) struct input input = {};
	int r = input_open(invocation->operands[0], &input, error);

	if (r < 0)
		return r;
	if (input.file == stdin && isatty(STDIN_FILENO))
		fputs("Paste the dump, and then press Ctrl-D.\n", stderr);
	r = dump_read(input.file, &image, error);
	if (r < 0)
		return error_set(error, r, "%s: %s", input.name, error->message);

	CLEANUP(json_decref) json_t *object = decode(&image);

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
