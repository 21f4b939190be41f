// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "base/text.h"
#include "zffleet/analysis/cases.h"
#include "zffleet/commands/load.h"

/* The same JSON, with a line for each entry, to be read and compared. */
static void print_priors(const json_t *file)
{
	printf("{\"version\":%d,\"priors\":[\n", (int)json_get_integer(file, "version", 0));
	JSON_EACH(entry, json_object_get(file, "priors")) {
		fputs(entry_index ? ",\n" : "", stdout);
		(void)json_dumpf(entry, stdout, JSON_LINE);
	}
	puts("\n]}");
}

static void print_summary(const json_t *site)
{
	double repairs = json_get_number(site, "repairs"), cases = json_get_number(site, "cases");

	if (site)
		fprintf(stderr, "Learnt from %.0f repair%s in %.0f case%s.\n", repairs,
			text_plural(repairs), cases, text_plural(cases));
	else
		fputs("No repair has a result yet, so these priors change nothing. "
		      "\"zfctl repair\" records one.\n",
		      stderr);
}

static int run(struct invocation *invocation)
{
	CLEANUP(case_list) struct case_list cases = {};
	struct period period;
	FLEET(fleet);
	int r = load_fleet_period(invocation, invocation->operands, &fleet, &period);

	if (r < 0)
		return r;
	cases_of_fleet(&cases, &fleet, period);

	CLEANUP(json_decref) json_t *file = priors_learn(&cases);

	if (invocation->json) {
		json_print_line(file, stdout);
		return 0;
	}
	print_priors(file);
	(void)fflush(stdout);
	print_summary(json_array_get(json_object_get(file, "priors"), 0));
	return 0;
}

const struct command learn_command = {
	.name = "learn",
	.synopsis = "[--since TIME] [--until TIME] " SOURCE_SYNOPSIS,
	.summary = "Turn the results of repairs into priors that improve the verdicts",
	.help = "It prints a file for \"priors =\" in zeroflapd.conf, and for \"zfctl "
		"replay\".\n\n" TIME_HELP SOURCE_HELP
		"\nExample: zffleet learn --since -180d --db zeroflap > priors.json\n",
	.options = TAKES(SINCE) | TAKES(UNTIL),
	.most_operands = INT_MAX,
	.run = run,
};
