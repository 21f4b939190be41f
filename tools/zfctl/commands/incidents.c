// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "cli/incident.h"
#include "cli/table.h"
#include "command.h"
#include "zfctl/render/verdict.h"

static void add_incident(struct libscols_table *table, const json_t *incident)
{
	bool planned = json_get_flag(incident, "planned"),
	     closed = json_get_flag(incident, "closed");
	struct libscols_line *row = table_row(table);

	table_cell(row, COLOUR_NONE, SHORT_ID, text_at(incident, "id", "?").text);
	table_text(row, time_at(incident, "since", "%F %T").text);
	table_text(row, text_at(incident, "port", "?").text);
	table_cell(row, COLOUR_NONE, "%" PRId64, json_get_integer(incident, "flaps", 0));
	if (planned)
		table_cell(row, COLOUR_DIM, "planned");
	else
		table_cell(row, closed ? COLOUR_NONE : COLOUR_AMBER, "%s",
			   closed ? incident_ending(incident) : "open");
	table_text(row, verdict_words(incident).text);
}

static void print_table(const json_t *incidents, bool more)
{
	struct libscols_table *table =
		TABLE_NEW("ID", "BEGAN", "PORT", ">FLAPS", "STATE", "VERDICT");

	JSON_EACH(incident, incidents)
		add_incident(table, incident);
	table_print(table);
	if (json_array_size(incidents))
		print_coloured(COLOUR_DIM,
			       "%s\"zfctl why ID\" gives the evidence and the next step.",
			       more ? "There are earlier ones. " : "");
	else
		puts("No incidents.");
}

/* A storm is stored only once a minute, so its count would lag behind the port's. */
static json_t *with_present_flaps(struct client *client, json_t *incident)
{
	if (json_get_flag(incident, "closed") || !json_get_integer(incident, "flaps", 0))
		return incident;

	const json_t *shown = client_ask_if_found(client, "Show",
						  parameters_with("port", incident_port(incident)));
	const json_t *verdict = json_object_get(json_object_get(shown, "port"), "verdict");
	int64_t flaps = json_get_integer(verdict, "flaps", 0);

	if (!text_equal(json_get_text(verdict, "id"), json_get_text(incident, "id")) ||
	    flaps <= json_get_integer(incident, "flaps", 0))
		return incident;
	json_put_integer(incident, "flaps", flaps);
	json_put_text(incident, "until", json_get_text(verdict, "until"));
	(void)json_array_set_new(json_object_get(incident, "evidence"), 0,
				 json_from_format("%" PRId64 " unplanned downs", flaps));
	return incident;
}

json_t *incident_find(struct client *client, const char *name, bool *ret_is_port)
{
	json_t *parameters = parameters_with("port", name);

	json_put_integer(parameters, "last", 1);

	json_t *reply = client_ask_if_found(client, "Incidents", parameters);

	if (ret_is_port)
		*ret_is_port = reply;
	if (reply || client->result < 0)
		return with_present_flaps(client,
					  json_array_get(json_object_get(reply, "incidents"), 0));
	reply = client_ask(client, "Incident", parameters_with("id", name));
	if (client->result == -ENOENT)
		error_describe(&client->invocation->error,
			       "\"%s\" is neither a port nor an incident; see \"zfctl status\" and "
			       "\"zfctl incidents\"",
			       name);
	return with_present_flaps(client, json_object_get(reply, "incident"));
}

static int run(struct invocation *invocation)
{
	json_t *parameters = parameters_with("port", invocation->operands[0]);
	CLIENT(client, invocation);
	int64_t last = 0;

	client.result = option_span(invocation, parameters)
				?: option_number(invocation, OPTION_LAST, &last);
	json_put_text(parameters, "serial", invocation->options[OPTION_SERIAL]);
	json_put_integer(parameters, "last", last);

	const json_t *reply = client_ask(&client, "Incidents", parameters),
		     *incidents = json_object_get(reply, "incidents");
	bool more = json_get_flag(reply, "more");

	JSON_EACH(incident, invocation->json ? incidents : NULL)
		json_print_line(incident, stdout);
	if (reply && !invocation->json)
		print_table(incidents, more);
	else if (more && (int64_t)json_array_size(incidents) != last)
		fputs("zfctl: there are earlier incidents; --until reaches them\n", stderr);
	return client.result;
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
