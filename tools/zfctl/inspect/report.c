// SPDX-License-Identifier: GPL-2.0-or-later
/* An inspection for people, and as JSON. */
#include "cli/table.h"
#include "cli/words.h"
#include "inspection.h"
#include "zfctl/render/link_ends.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

/* Past these, a table leaves out the ports that are well, and details are left to --port. */
#define MOST_ROWS 200
#define MOST_DETAILS 20

static void print_table(const struct inspection *inspection)
{
	static const char *const headings[] = { "HOST",	   "PORT", "HEALTH", "LINK", ">DOWNS",
						">RX dBm", ">BER", "WHY",    NULL };
	struct libscols_table *table = table_new(headings + !inspection->host_count);
	size_t left_out = 0;

	ARRAY_EACH(port, inspection->ports) {
		if (port->state == HEALTH_OK && inspection->ports.count > MOST_ROWS) {
			left_out++;
			continue;
		}

		struct libscols_line *row = table_row(table);

		if (inspection->host_count)
			table_text(row, port->host[0] ? port->host : "-");
		table_text(row, port->port);
		table_cell(row, colour_of_health(port->state), "%s",
			   health_light(port->state).text);
		table_text(row, port->link.text);
		table_text(row, metric_format(METRIC_DOWN_EVENTS, port->downs).text);
		table_text(row, metric_format(METRIC_RX_POWER, port->rx_mw).text);
		table_text(row, metric_format(METRIC_FEC_BER, port->ber).text);
		table_text(row, port->why);
	}
	table_print(table);
	if (left_out)
		print_coloured(COLOUR_DIM,
			       "The %zu ports that are ok are left out; --json has them.",
			       left_out);
}

static void report_link(const json_t *port)
{
	struct safe_text line = text_at(port, "link", "");
	double speed = json_get_number(port, "speed_mbps"),
	       lanes = json_get_number(port, "lane_count");

	if (speed > 0)
		TEXT_APPEND(line.text, "%s%gG", line.text[0] ? ", " : "", speed / 1000);
	if (speed > 0 && lanes > 0)
		TEXT_APPEND(line.text, " on %g lane%s", lanes, text_plural(lanes));
	add_part(&line, "", port, "layer");
	add_part(&line, "FEC ", port, "fec");
	report_text("Link", line.text);
}

/* The verdict's evidence follows the reasons, and need not repeat them. */
static void drop_reasons(json_t *evidence, const json_t *reasons)
{
	JSON_EACH(reason, reasons)
		for (size_t i = json_array_size(evidence); i--;)
			if (json_equal(reason, json_array_get(evidence, i)))
				json_array_remove(evidence, i);
}

static void report_port(const json_t *port)
{
	const json_t *verdict = json_object_get(port, "verdict");
	int64_t captures = json_get_integer(port, "captures", 0);

	report_wrapped("Port", "%s%s%s, from %s%s", json_get_text(port, "host") ?: "",
		       json_get_text(port, "host") ? " " : "", json_get_text(port, "port"),
		       captures > 1 ? safe_format("%d captures of ", (int)captures).text : "",
		       join_texts(json_object_get(port, "sources"), " and ").text);
	report_health(port);
	if (verdict) {
		drop_reasons(json_object_get(verdict, "evidence"),
			     json_object_get(port, "reasons"));
		report_verdict(verdict);
		report_text("Chance of a cure", steps_words(verdict).text);
		report_text("Next step", json_get_text(verdict, "advice"));
	}
	report_list("Notes", json_object_get(port, "notes"));
	report_list("Warnings", json_object_get(port, "warnings"));
	report_link(port);
	report_module(json_object_get(port, "module"));
	report_readings(port);
	if (json_object_get(port, "counted_s"))
		report_text("Counted for", seconds_at(port, "counted_s").text);
	report_ends(port);
}

static void print_summary(const struct inspection *inspection)
{
	static const enum health order[] = { HEALTH_CRITICAL, HEALTH_WARNING, HEALTH_UNKNOWN,
					     HEALTH_OK };
	size_t counts[ARRAY_SIZE(order)] = {};
	const char *joint = ": ";

	ARRAY_EACH(port, inspection->ports)
		counts[port->state]++;
	printf("\n%zu ports", inspection->ports.count);
	if (inspection->host_count > 1)
		printf(" on %zu hosts", inspection->host_count);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (counts[order[i]]) {
			printf("%s%zu %s", joint, counts[order[i]],
			       code_name(&health_codes, order[i]));
			joint = ", ";
		}
	puts(".");
}

void inspection_print(const struct inspection *inspection)
{
	bool is_many = inspection->ports.count > FEW_PORTS;
	size_t shown = 0;

	if (is_many)
		print_table(inspection);
	ARRAY_EACH(port, inspection->ports) {
		if (is_many && port->state <= HEALTH_OK)
			break;
		if (shown++ == MOST_DETAILS) {
			printf("\nThe details of further ports are left out; \"--port HOST:PORT\" "
			       "shows one.\n");
			break;
		}

		CLEANUP(json_decref) json_t *object = json_loads(port->json, 0, NULL);

		if (is_many)
			puts("\n-------------------------------------------------------------------"
			     "-----");
		report_port(object);
	}
	if (is_many)
		print_summary(inspection);
	if (json_array_size(inspection->warnings)) {
		putchar('\n');
		report_list("Warnings", inspection->warnings);
	}
}

void inspection_print_json(const struct inspection *inspection)
{
	CLEANUP(free) char *warnings = must(json_dumps(inspection->warnings, JSON_LINE));

	fputs("{\"ports\":[", stdout);
	ARRAY_EACH(port, inspection->ports)
		printf("%s%s", port > inspection->ports.items ? "," : "", port->json);
	printf("],\"warnings\":%s}\n", warnings);
}
