// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "cli/csv.h"
#include "zffleet/analysis/job_losses.h"
#include "zffleet/analysis/reliability.h"
#include "zffleet/analysis/returns.h"
#include "zffleet/analysis/risk.h"
#include "zffleet/commands/load.h"
#include "zffleet/render/report_page.h"
#include "zffleet/render/vendor_page.h"

#define USUAL_CHECKPOINT (30 * MINUTE)
#define USUAL_RESTART (10 * MINUTE)

enum {
	AS_TABLE,
	AS_CSV,
	AS_JSON,
	AS_HTML
};

static const char *const counts[] = { "links",	      "link_hours", "lane_hours", "flaps",
				      "switch_flaps", "episodes",   "failures",	  "planned_downs" };
static const char *const rates[] = { "flap_fit", "lane_flap_fit", "episode_fit", "failure_fit",
				     "capped_fit" };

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

static bool is_vendor(const char *name, const char *asked)
{
	return !strncasecmp(name ?: "", asked, strlen(asked));
}

static bool fleet_has_vendor(const struct fleet *fleet, const char *vendor)
{
	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(optic, link->timeline.installations)
			if (is_vendor(optic->vendor, vendor))
				return true;
	ARRAY_EACH(quiet, fleet->quiet)
		if (is_vendor(quiet->optic.vendor, vendor))
			return true;
	return false;
}

/* It leaves the site, so it has nothing of other vendors or of jobs. */
static int report_for_vendor(struct invocation *invocation, const struct fleet *fleet,
			     struct period period, int format, size_t top)
{
	const char *vendor = invocation->options[OPTION_VENDOR];
	CLEANUP(json_decref) json_t *report = must(json_object());

	if (!fleet_has_vendor(fleet, vendor))
		return error_set(&invocation->error, -ENOENT,
				 "no optic's vendor begins with \"%s\"; \"zffleet report\" lists "
				 "them by part",
				 vendor);
	json_put(report, "vendor", json_from_format("%s", vendor));
	json_put_time(report, "since", period.since);
	json_put_time(report, "until", period.until);
	json_put(report, "shards_away", json_incref(fleet->shards_away));
	returns_put(report, fleet, period);
	json_object_del(report, "good_optics_swapped");

	json_t *optics = json_object_get(report, "optics_to_return");

	for (size_t i = json_array_size(optics); i--;)
		if (!is_vendor(json_get_text(json_object_get(json_array_get(optics, i), "module"),
					     "vendor"),
			       vendor))
			json_array_remove(optics, i);
	if (format == AS_JSON)
		json_print_line(report, stdout);
	else if (format == AS_CSV)
		vendor_csv_print(report);
	else
		vendor_page_print(report, format == AS_HTML, top);
	return 0;
}

static int run(struct invocation *invocation)
{
	int64_t top = invocation->options[OPTION_VENDOR] ? VENDOR_PAGE_ROWS : USUAL_TOP;
	int format = option_format(invocation,
				   (const char *const[]){ "table", "csv", "json", "html", NULL });
	struct job_costs costs = { USUAL_CHECKPOINT, USUAL_RESTART };
	struct period period;
	FLEET(fleet);
	int r = MIN(format, 0) ?: option_limit(invocation, OPTION_TOP, &top);

	r = r ?: option_duration(invocation, OPTION_CHECKPOINT, 30 * DAY, &costs.checkpoint);
	r = r ?: option_duration(invocation, OPTION_RESTART, DAY, &costs.restart);
	r = r ?: load_for_report(invocation, &fleet, &period);
	if (r != 0)
		return r;
	if (invocation->options[OPTION_VENDOR])
		return report_for_vendor(invocation, &fleet, period, format, top);

	CLEANUP(census) struct census census = {};

	census_take(&census, &fleet, period);

	CLEANUP(json_decref) json_t *report = reliability_of(&fleet, &census, period);

	/* A report on nothing would read like a clean one. */
	if (!json_get_integer(report, "links", 0))
		return error_set(&invocation->error, -ENODATA, "no link was in use in that time");
	json_put(report, "jobs", jobs_lost(&fleet, period, costs));
	json_put(report, "next_repairs", risk_next_repairs(&fleet, &census, period, top));
	returns_put(report, &fleet, period);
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
	.synopsis = "[--since TIME] [--until TIME] [--vendor NAME] [OPTION]... " SOURCE_SYNOPSIS,
	.summary = "Tell what links cost the jobs, what to repair next, and which parts are worse",
	.help = "  --format table|csv|json|html, or --csv or --json\n"
		"                          a table is the default, and HTML has plots\n"
		"  --vendor NAME           only the optics to return to that vendor, on one page\n"
		"  --checkpoint DURATION   how often jobs save their work; 30m by default\n"
		"  --restart DURATION      what a restart takes; 10m by default\n"
		"  --top N                 rows in a list; 10 by default, 20 for a vendor, and all "
		"for 0\n\n" TIME_HELP SOURCE_HELP "\nExample: zffleet report --since -30d --format "
		"html --db zeroflap > report.html\n",
	.options = TAKES(SINCE) | TAKES(UNTIL) | TAKES(FORMAT) | TAKES(CSV) | TAKES(TOP) |
		   TAKES(VENDOR) | TAKES(CHECKPOINT) | TAKES(RESTART),
	.most_operands = INT_MAX,
	.run = run,
};
