// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "cli/table.h"
#include "command.h"
#include "zfctl/render/verdict.h"

static void add_incident(struct libscols_table *table, const json_t *incident)
{
	bool planned = json_get_flag(incident, "planned"),
	     open = !json_get_flag(incident, "closed");
	struct libscols_line *row = table_row(table);

	table_cell(row, COLOUR_NONE, SHORT_ID, text_at(incident, "id", "?").text);
	table_cell(row, COLOUR_NONE, "%s", time_at(incident, "since", "%F %T").text);
	table_cell(row, COLOUR_NONE, "%s", text_at(incident, "port", "?").text);
	table_cell(row, COLOUR_NONE, "%" PRId64, json_get_integer(incident, "flaps", 0));
	table_cell(row,
		   planned ? COLOUR_DIM
		   : open  ? COLOUR_AMBER
			   : COLOUR_NONE,
		   "%s",
		   planned ? "planned"
		   : open  ? "open"
			   : "closed");
	table_cell(row, COLOUR_NONE, "%s", verdict_words(incident).text);
}

static void print_table(const json_t *incidents, bool more)
{
	struct libscols_table *table = table_new(
		(const char *const[]){ "ID", "BEGAN", "PORT", ">FLAPS", "STATE", "VERDICT", NULL });

	for (size_t i = 0; i < json_array_size(incidents); i++)
		add_incident(table, json_array_get(incidents, i));
	table_print(table);
	if (json_array_size(incidents))
		printf("%s%s\"zfctl why ID\" gives the evidence and the next step.%s\n",
		       colour_on(COLOUR_DIM), more ? "There are earlier ones. " : "", colour_off());
	else
		puts("No incidents.");
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", invocation->operands[0]);
	CLEANUP(json_decref) json_t *reply = NULL;
	CLIENT(client, invocation);
	int64_t last = 0;
	int r = option_span(invocation, parameters)
			?: option_number(invocation, OPTION_LAST, &last);

	json_put_text(parameters, "serial", invocation->options[OPTION_SERIAL]);
	json_put_integer(parameters, "last", last);
	r = r ?: client_call(&client, "Incidents", TAKE(parameters), &reply);
	if (r < 0)
		return r;

	const json_t *incidents = json_object_get(reply, "incidents");
	bool more = json_get_flag(reply, "more");

	for (size_t i = 0; invocation->json && i < json_array_size(incidents); i++)
		json_print_line(json_array_get(incidents, i), stdout);
	if (!invocation->json)
		print_table(incidents, more);
	else if (more && (int64_t)json_array_size(incidents) != last)
		fputs("zfctl: there are earlier incidents; --until reaches them\n", stderr);
	return 0;
}

const struct command incidents_command = {
	.name = "incidents",
	.synopsis = "[PORT] [--since TIME] [--until TIME] [--serial SERIAL] [--last N]",
	.summary = "List incidents with their verdicts",
	.help = "An incident is a run of downs, or a warning. At most the latest 500 are "
		"listed.\n\n"
		"  --serial SERIAL   only those of this optic\n"
		"  --last N          only the latest N\n\n" TIME_HELP
		"\nExample: zfctl incidents --since -7d\n",
	.options = TAKES(SINCE) | TAKES(UNTIL) | TAKES(SERIAL) | TAKES(LAST),
	.most_operands = 1,
	.run = run,
};
