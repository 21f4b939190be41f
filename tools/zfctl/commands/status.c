// SPDX-License-Identifier: GPL-2.0-or-later
#include "status.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/client.h"
#include "cli/table.h"
#include "command.h"
#include "model/summary.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

/* The worst lane speaks for the port. */
static void add_extreme(struct libscols_line *row, const json_t *port,
			const struct reading *reading, enum metric metric,
			double (*worse)(double, double))
{
	/* The child of a split has the whole optic's readings, and only some of its lanes. */
	lane_set own = json_to_lanes(json_object_get(port, "media_lanes"));
	enum scope scope = metric_table[metric].scope;
	double value = NAN;

	for (unsigned i = 0; i < reading->length[metric]; i++)
		if (!own || (scope == SCOPE_MEDIA_LANE ? own >> i & 1 : scope != SCOPE_DATA_PATH))
			value = worse(value, reading_get(reading, metric, i));

	enum colour colour = colour_of_value(
		json_object_get(json_object_get(port, "module"), "thresholds"), metric, value);

	table_cell(row, colour, "%s", metric_format(metric, value).text);
}

static void add_port(struct libscols_table *table, const json_t *port)
{
	CLEANUP(free) struct reading *reading = reading_of(port);
	const char *state = json_get_text(port, "state");
	double speed = json_get_number(port, "speed_mbps");
	bool up = text_equal(json_get_text(port, "link"), "up");
	struct libscols_line *row = table_row(table);

	table_cell(row, COLOUR_NONE, "%s%s", text_at(port, "port", "?").text,
		   json_object_get(port, "netns") ? "@ns" : "");
	table_cell(row, colour_of_state(state), "%s", light_of(state).text);
	if (text_equal(json_get_text(port, "held_as"), "degrade") && *capacity_words(port).text)
		table_cell(row, COLOUR_AMBER, "%s", capacity_words(port).text);
	else if (up && speed > 0)
		table_cell(row, COLOUR_NONE, "up %gG", speed / 1000);
	else
		table_cell(row, COLOUR_NONE, "%s",
			   text_equal(json_get_text(port, "admin"), "down")
				   ? "admin-down"
				   : text_at(port, "link", "?").text);
	table_cell(row, COLOUR_NONE, "%" PRId64, json_get_integer(port, "flaps_24h", 0));
	add_extreme(row, port, reading, METRIC_TEMPERATURE, fmax);
	add_extreme(row, port, reading, METRIC_RX_POWER, fmin);
	add_extreme(row, port, reading, METRIC_MEDIA_SNR, fmin);
	add_extreme(row, port, reading,
		    reading->length[METRIC_MEDIA_BER] ? METRIC_MEDIA_BER : METRIC_FEC_BER, fmax);
	table_cell(row, COLOUR_NONE, "%s%s",
		   json_object_get(port, "maintenance") ? "(maintenance) " : "",
		   trouble_words(port).text);
}

static void print_outages(const json_t *ports)
{
	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		if (json_object_get(port, "outage") && !json_get_flag(port, "unused"))
			printf("%s outage: %s\n", text_at(port, "port", "?").text,
			       outage_words(json_object_get(port, "outage")).text);
	}
}

void status_print(const json_t *status)
{
	const json_t *daemon = json_object_get(status, "daemon"),
		     *ports = json_object_get(status, "ports");
	struct libscols_table *table =
		table_new((const char *const[]){ "PORT", "HEALTH", "LINK", ">FLAPS", ">TEMP",
						 ">RX dBm", ">SNR", ">BER", "WHY", NULL });

	for (size_t i = 0; i < json_array_size(ports); i++)
		add_port(table, json_array_get(ports, i));
	table_print(table);
	print_outages(ports);
	if (!json_array_size(ports))
		puts("No port is watched. zeroflapd watches physical ports; its --port selects "
		     "others.");
	else
		printf("%sFlaps in 24 h, and the worst lane's readings. Mode: %s.%s\n",
		       colour_on(COLOUR_DIM), text_at(daemon, "mode", "?").text, colour_off());

	if (!json_get_flag(daemon, "kernel_module"))
		puts("zeroflap.ko is not in use, so short flaps are counted but not timed.");
	if (json_get_text(daemon, "store_error"))
		printf("%sRecording is incomplete: %s%s\n", colour_on(COLOUR_RED),
		       text_at(daemon, "store_error", "").text, colour_off());
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *status = NULL;
	CLIENT(client, invocation);
	int r = client_call(&client, "Status", NULL, &status);

	if (r == 0 && invocation->json)
		json_print_line(status, stdout);
	else if (r == 0)
		status_print(status);
	return r;
}

const struct command status_command = {
	.name = "status",
	.synopsis = "",
	.summary = "Give a line for each port: its health, its link and its worst readings",
	.help = "Health is ok (green), warning (amber), critical (red: place no work here) or "
		"unknown.\n"
		"A port in another network namespace has @ns after its name.\n\n"
		"Example: zfctl status\n",
	.run = run,
};
