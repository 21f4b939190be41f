// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "cli/csv.h"
#include "model/text.h"
#include "reliability.h"
#include "report_page.h"
#include "source.h"

#define USUAL_TOP 10

static const char *const counts[] = { "links",	      "link_hours", "lane_hours", "flaps",
				      "switch_flaps", "episodes",   "failures",	  "planned_downs" };
static const char *const rates[] = { "flap_fit", "lane_flap_fit", "episode_fit", "failure_fit" };

static void print_csv_row(const char *grouping, const json_t *cohort)
{
	printf("%s,", grouping);
	print_csv_text(json_get_text(cohort, "name") ?: "");
	printf(",%d", json_get_flag(cohort, "worse"));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		print_csv_number(json_get_number(cohort, counts[i]));
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		const json_t *rate = json_object_get(cohort, rates[i]);

		print_csv_number(json_get_number(rate, "value"));
		print_csv_number(json_get_number(rate, "low"));
		print_csv_number(json_get_number(rate, "high"));
	}
	putchar('\n');
}

static void print_csv(const json_t *report)
{
	const char *grouping;
	json_t *cohorts;

	fputs("by,name,worse", stdout);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		printf(",%s", counts[i]);
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
		printf(",%s,%s_low,%s_high", rates[i], rates[i], rates[i]);
	putchar('\n');
	print_csv_row("fleet", report);
	json_object_foreach(json_object_get(report, "cohorts"), grouping, cohorts)
		for (size_t i = 0; i < json_array_size(cohorts); i++)
			print_csv_row(grouping, json_array_get(cohorts, i));
}

static int read_format(struct invocation *invocation, const char **ret)
{
	const char *format = invocation->options[OPTION_FORMAT];
	bool csv = invocation->options[OPTION_CSV];

	if (!!format + csv + invocation->json > 1)
		return error_set(&invocation->error, -EUSAGE,
				 "give only one of --format, --csv and --json");
	*ret = format = format ?: csv ? "csv" : invocation->json ? "json" : "table";
	if (text_equal(format, "table") || text_equal(format, "csv") ||
	    text_equal(format, "json") || text_equal(format, "html"))
		return 0;
	return error_set(&invocation->error, -EUSAGE,
			 "--format: \"%s\" is not table, csv, json or html", format);
}

static int run(struct invocation *invocation)
{
	int64_t top = USUAL_TOP;
	const char *format = NULL;
	struct span span;
	FLEET(fleet);
	int r = read_format(invocation, &format) ?: option_number(invocation, OPTION_TOP, &top);

	r = r ?: source_load_span(invocation, invocation->operands, &fleet, &span);
	if (r != 0)
		return r;

	CLEANUP(json_decref) json_t *report = reliability_of(&fleet, span);

	if (text_equal(format, "json"))
		json_print_line(report, stdout);
	else if (text_equal(format, "csv"))
		print_csv(report);
	else
		report_print(report, text_equal(format, "html"), top);
	return 0;
}

const struct command report_command = {
	.name = "report",
	.synopsis = "[--since TIME] [--until TIME] [--format FORMAT] [--top N] " SOURCE_SYNOPSIS,
	.summary = "Give Flap-FIT by part, firmware and switch, and point out what is worse",
	.help = "  --format FORMAT   table (the default), csv, json, or html with plots\n"
		"  --csv             the same as --format csv\n"
		"  --top N           rows in a list; 10 by default, and all in CSV and "
		"JSON\n\n" TIME_HELP SOURCE_HELP "\nExample: zffleet report --since -30d --format "
		"html --db zeroflap > report.html\n",
	.options = TAKES(SINCE) | TAKES(UNTIL) | TAKES(FORMAT) | TAKES(CSV) | TAKES(TOP),
	.most_operands = INT_MAX,
	.run = run,
};
