// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "cli/csv.h"
#include "zffleet/analysis/reliability.h"
#include "zffleet/commands/load.h"
#include "zffleet/render/report_page.h"

enum {
	AS_TABLE,
	AS_CSV,
	AS_JSON,
	AS_HTML
};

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

static int run(struct invocation *invocation)
{
	int64_t top = USUAL_TOP;
	int format = option_format(invocation,
				   (const char *const[]){ "table", "csv", "json", "html", NULL });
	struct period period;
	FLEET(fleet);
	int r = MIN(format, 0) ?: option_limit(invocation, OPTION_TOP, &top);

	r = r ?: load_for_report(invocation, &fleet, &period);
	if (r != 0)
		return r;

	CLEANUP(json_decref) json_t *report = reliability_of(&fleet, period);

	/* A report on nothing would read like a clean one. */
	if (!json_get_integer(report, "links", 0))
		return error_set(&invocation->error, -ENODATA, "no link was in use in that time");
	if (format == AS_JSON)
		json_print_line(report, stdout);
	else if (format == AS_CSV)
		print_csv(report);
	else
		report_print(report, format == AS_HTML, top);
	return 0;
}

const struct command report_command = {
	.name = "report",
	.synopsis = "[--since TIME] [--until TIME] [--format FORMAT] [--top N] " SOURCE_SYNOPSIS,
	.summary = "Give Flap-FIT by part, firmware and switch, and point out what is worse",
	.help = "  --format table|csv|json|html, or --csv or --json\n"
		"                    a table is the default, and HTML has plots\n"
		"  --top N           rows in a list; 10 by default, and all for 0 and in CSV and "
		"JSON\n\n" TIME_HELP SOURCE_HELP "\nExample: zffleet report --since -30d --format "
		"html --db zeroflap > report.html\n",
	.options = TAKES(SINCE) | TAKES(UNTIL) | TAKES(FORMAT) | TAKES(CSV) | TAKES(TOP),
	.most_operands = INT_MAX,
	.run = run,
};
