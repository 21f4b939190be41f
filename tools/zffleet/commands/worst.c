// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "cli/table.h"
#include "zffleet/analysis/risk.h"
#include "zffleet/commands/load.h"

static void print_list(const json_t *list, bool of_optics)
{
	struct libscols_table *table = table_new(
		of_optics ? (const char *const[]){ "SERIAL", "HOST", "PORT", ">RISK",
						   ">OPTIC'S SHARE", "REASONS", NULL }
			  : (const char *const[]){ "HOST", "PORT", ">RISK", "REASONS", NULL });

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *link = json_array_get(list, i);
		struct libscols_line *row = table_row(table);
		double risk = json_get_number(link, "risk");
		enum colour colour = risk >= 0.5   ? COLOUR_RED
				     : risk >= 0.1 ? COLOUR_AMBER
						   : COLOUR_NONE;

		if (of_optics)
			table_cell(row, COLOUR_NONE, "%s",
				   json_get_text(json_object_get(link, "module"), "serial") ?: "?");
		table_cell(row, COLOUR_NONE, "%s", json_get_text(link, "host") ?: "?");
		table_cell(row, COLOUR_NONE, "%s", json_get_text(link, "port") ?: "?");
		if (json_get_flag(link, "still_down"))
			table_cell(row, colour, "down");
		else
			table_cell(row, colour, "%.0f%%", MIN(100 * risk, 99));
		if (of_optics)
			table_cell(row, COLOUR_NONE, "%.0f%%",
				   100 * json_get_number(link, "optic_share"));
		table_cell(row, COLOUR_NONE, "%s",
			   join_texts(json_object_get(link, "reasons"), "; ").text);
	}
	table_print(table);
}

static void print_spares(const json_t *spares, int64_t offered)
{
	int64_t used = (int64_t)json_array_size(spares);
	double avoided = 0;

	for (int64_t i = 0; i < used; i++)
		avoided += json_get_number(json_array_get(spares, i), "episodes_per_week") *
			   json_get_number(json_array_get(spares, i), "optic_share");
	if (used) {
		printf("Replace these, to save about %.2g episodes a week:\n", avoided);
		print_list(spares, true);
	}
	if (used < offered)
		printf("%sKeep %" PRId64 " spare%s: no %soptic is under suspicion.\n",
		       used ? "\n" : "", offered - used, text_plural((double)(offered - used)),
		       used ? "other " : "");
}

static void print_ranking(const json_t *answer)
{
	const json_t *links = json_object_get(answer, "links"),
		     *optics = json_object_get(answer, "optics");

	printf("Links, by the chance of a flap in the week after %s (%zu of %" PRId64 "):\n",
	       time_at(answer, "at", "%F %R").text, json_array_size(links),
	       json_get_integer(answer, "at_risk", 0));
	print_list(links, false);
	puts(json_array_size(optics) ? "\nOptics, by their share of that:"
				     : "\nNo optic is under suspicion.");
	if (json_array_size(optics))
		print_list(optics, true);
}

static int run(struct invocation *invocation)
{
	int64_t top = USUAL_TOP, spares = 0;
	FLEET(fleet);
	int r = option_limit(invocation, OPTION_TOP, &top)
			?: option_number(invocation, OPTION_SPARES, &spares);

	r = r
		    ?: load_scope(invocation, invocation->operands,
				  &(struct fleet_scope){ NEED_RISKS, .period = ALWAYS }, &fleet);
	if (r < 0)
		return r;

	CLEANUP(json_decref) json_t *answer = risk_rank(&fleet, top, spares);

	if (invocation->json)
		json_print_line(answer, stdout);
	else if (spares)
		print_spares(json_object_get(answer, "spares"), spares);
	else if (json_get_integer(answer, "at_risk", 0))
		print_ranking(answer);
	else
		puts("No link has a fault of its own, a warning or a weak optic.");
	return 0;
}

const struct command worst_command = {
	.name = "worst",
	.synopsis = "[--top N] [--spares N] " SOURCE_SYNOPSIS,
	.summary = "Rank links and optics by risk, and tell where spares do most good",
	.help = "  --top N      list so many; 10 by default, and all for 0\n"
		"  --spares N   tell which optics to replace with N spares\n\n" SOURCE_HELP
		"\nExample: zffleet worst --spares 8 --db zeroflap\n",
	.options = TAKES(TOP) | TAKES(SPARES),
	.most_operands = INT_MAX,
	.run = run,
};
