// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/output.h"
#include "command.h"
#include "exporter.h"

/* node_exporter must never see half a file, nor yesterday's health. */
static int write_file(struct invocation *invocation, const char *path)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));
	int r = exporter_print(invocation, out);

	(void)fclose(out);
	return output_replace(path, text, &invocation->error) ?: r;
}

static int run(struct invocation *invocation)
{
	const char *listen = invocation->options[OPTION_LISTEN],
		   *path = invocation->options[OPTION_OUTPUT];

	if (invocation->operands[0] && (!listen || *listen))
		return usage_error(invocation);
	if (listen && (path || invocation->json))
		return error_set(&invocation->error, -EUSAGE,
				 "--listen goes with neither --output nor --json");
	if (listen)
		return exporter_serve(invocation, *listen ? listen : invocation->operands[0] ?: USUAL_PORT);
	return path ? write_file(invocation, path) : exporter_print(invocation, stdout);
}

const struct command metrics_command = {
	.name = "metrics",
	.synopsis = "[--output FILE | --listen [[ADDRESS:]PORT]]",
	.summary = "Print or serve metrics for Prometheus",
	.help = "It needs only to read the daemon's socket. Without the daemon it gives "
		"zeroflap_up 0.\n\n"
		"  --output FILE   replace the file at once, for node_exporter's textfile "
		"collector\n"
		"  --listen        serve /metrics, on " USUAL_HOST ":" USUAL_PORT
		" unless told otherwise\n\n"
		"Example: zfctl metrics --listen 10.0.0.5:" USUAL_PORT "\n",
	.options = TAKES(LISTEN) | TAKES(OUTPUT),
	.most_operands = 1,
	.run = run,
};
