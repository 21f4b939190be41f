// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "cli/client.h"
#include "cli/table.h"
#include "command.h"
#include "zfctl/render/readings.h"

static void add_counts(struct libscols_line *row, const json_t *object)
{
	table_cell(row, COLOUR_NONE, "%.1f", json_get_number(object, "hours_up"));
	table_cell(row, COLOUR_NONE, "%" PRId64, json_get_integer(object, "flaps", 0));
	table_cell(row, COLOUR_NONE, "%" PRId64, json_get_integer(object, "incidents", 0));
}

static void print_list(const json_t *optics)
{
	struct libscols_table *table = table_new(
		(const char *const[]){ "SERIAL", "VENDOR", "PART", "LAST PORT", ">HOURS UP",
				       ">FLAPS", ">INCIDENTS", "LAST SEEN", "VERIFIED", NULL });

	for (size_t i = 0; i < json_array_size(optics); i++) {
		const json_t *optic = json_array_get(optics, i),
			     *stays = json_object_get(optic, "stays"),
			     *checks = json_object_get(optic, "verifications");
		const json_t *check = json_array_get(checks, json_array_size(checks) - 1);
		struct libscols_line *row = table_row(table);

		table_cell(row, COLOUR_NONE, "%s", text_at(optic, "serial", "-").text);
		table_cell(row, COLOUR_NONE, "%s", text_at(optic, "vendor", "-").text);
		table_cell(row, COLOUR_NONE, "%s", text_at(optic, "part", "-").text);
		table_cell(row, COLOUR_NONE, "%s",
			   text_at(json_array_get(stays, json_array_size(stays) - 1), "port", "-")
				   .text);
		add_counts(row, optic);
		table_cell(row, COLOUR_NONE, "%s", time_at(optic, "last_seen", "%F %R").text);
		table_cell(row, COLOUR_NONE, "%s %s", text_at(check, "result", "-").text,
			   check ? time_at(check, "until", "%F").text : "");
	}
	table_print(table);
	if (!json_array_size(optics))
		puts("No optic with a serial number has been seen.");
}

static void print_life(const json_t *optic)
{
	struct libscols_table *table = table_new((const char *const[]){
		"PORT", "HOST", "FROM", "UNTIL", ">HOURS UP", ">FLAPS", ">INCIDENTS", NULL });
	const json_t *stays = json_object_get(optic, "stays"),
		     *firmware = json_object_get(optic, "firmware_history"),
		     *checks = json_object_get(optic, "verifications");
	CLEANUP(json_decref)
	json_t *first = json_pack("{sO*}", "metrics", json_object_get(optic, "first_metrics"));

	report_field("Optic", "%s, %s, serial %s", text_at(optic, "vendor", "?").text,
		     text_at(optic, "part", "?").text, text_at(optic, "serial", "?").text);
	report_field("In all", "hours up %.1f, flaps %" PRId64 ", incidents %" PRId64,
		     json_get_number(optic, "hours_up"), json_get_integer(optic, "flaps", 0),
		     json_get_integer(optic, "incidents", 0));
	for (size_t i = 0; i < json_array_size(firmware); i++)
		report_field(i ? "" : "Firmware", "%s since %s",
			     text_at(json_array_get(firmware, i), "version", "?").text,
			     time_at(json_array_get(firmware, i), "since", "%F %T").text);
	for (size_t i = 0; i < json_array_size(checks); i++) {
		const json_t *check = json_array_get(checks, i);

		report_field(i ? "" : "Verified", "%s, in %s from %s to %s",
			     text_at(check, "result", "?").text, text_at(check, "port", "?").text,
			     time_at(check, "since", "%F %T").text,
			     time_at(check, "until", "%F %T").text);
		report_list("", json_object_get(check, "reasons"));
	}

	for (size_t i = 0; i < json_array_size(stays); i++) {
		const json_t *stay = json_array_get(stays, i);
		struct libscols_line *row = table_row(table);

		table_cell(row, COLOUR_NONE, "%s", text_at(stay, "port", "-").text);
		table_cell(row, COLOUR_NONE, "%s", text_at(stay, "host", "-").text);
		table_cell(row, COLOUR_NONE, "%s", time_at(stay, "since", "%F %R").text);
		table_cell(row, COLOUR_NONE, "%s", time_at(stay, "until", "%F %R").text);
		add_counts(row, stay);
	}
	putchar('\n');
	table_print(table);
	putchar('\n');
	report_field("First seen", "%s", time_at(optic, "first_seen", "%F %T").text);
	report_readings(first);
}

static int run(struct invocation *invocation)
{
	const char *serial = invocation->operands[0];
	CLEANUP(json_decref) json_t *reply = NULL;
	CLIENT(client, invocation);

	int r = client_call(&client, "Optics", parameters_with("serial", serial), &reply);
	const json_t *optics = json_object_get(reply, "optics");

	if (r < 0)
		return r;
	if (serial && !json_array_size(optics))
		return error_set(&invocation->error, -ENOENT,
				 "no optic with serial \"%s\" has been seen; \"zfctl optic\" lists "
				 "those that have",
				 serial);

	if (invocation->json)
		json_print_line(reply, stdout);
	else if (!serial)
		print_list(optics);
	for (size_t i = 0; serial && !invocation->json && i < json_array_size(optics); i++)
		print_life(json_array_get(optics, i));
	return 0;
}

const struct command optic_command = {
	.name = "optic",
	.synopsis = "[SERIAL]",
	.summary = "List the optics that this host has seen, or tell the life of one",
	.help = "An optic's life is the ports it sat in, its firmware, hours up, flaps, incidents "
		"and\n"
		"verifications, and its readings when it was first seen.\n\nExample: zfctl optic "
		"XKT231212112\n",
	.most_operands = 1,
	.run = run,
};
