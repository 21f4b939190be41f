// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "cli/table.h"
#include "command.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

/* The worst lane speaks for the port. */
static void add_extreme(struct libscols_line *row, const json_t *port,
			const struct reading *reading, enum metric metric,
			double (*worse)(double, double))
{
	/* The child of a split has the whole optic's readings, and only some of its lanes. */
	lane_set own = lanes_at(port, "media_lanes");
	enum scope scope = metric_table[metric].scope;
	double value = NAN;

	for (unsigned i = 0; i < reading->length[metric]; i++)
		if (!own ||
		    (scope == SCOPE_MEDIA_LANE ? lanes_have(own, i) : scope != SCOPE_DATA_PATH))
			value = worse(value, reading_get(reading, metric, i));
	table_cell(row, colour_of_value(thresholds_of(port), metric, value), "%s",
		   metric_format(metric, value).text);
}

static void add_port(struct libscols_table *table, const json_t *port)
{
	CLEANUP(free) struct reading *reading = reading_of(port);
	enum health state = code_at(port, "state", health);
	double speed = json_get_number(port, "speed_mbps");
	struct libscols_line *row = table_row(table);

	table_cell(row, COLOUR_NONE, "%s%s", text_at(port, "port", "?").text,
		   json_object_get(port, "netns") ? "@ns" : "");
	table_cell(row, colour_of_health(state), "%s", health_light(state).text);
	if (code_at(port, "held_as", action) == ACTION_DEGRADE && *capacity_words(port).text)
		table_cell(row, COLOUR_AMBER, "%s", capacity_words(port).text);
	else if (code_at(port, "link", link) == LINK_UP && *capacity_words(port).text)
		table_cell(row, colour_of_health(state), "%s", capacity_words(port).text);
	else if (code_at(port, "link", link) == LINK_UP && speed > 0)
		table_cell(row, COLOUR_NONE, "up %gG", speed / 1000);
	else if (code_at(port, "admin", admin) == ADMIN_DOWN)
		table_text(row, "admin-down");
	else
		table_text(row, text_at(port, "link", "?").text);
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

void status_print(const json_t *status)
{
	const json_t *daemon = json_object_get(status, "daemon"),
		     *ports = json_object_get(status, "ports");
	struct libscols_table *table = TABLE_NEW("PORT", "HEALTH", "LINK", ">FLAPS", ">TEMP",
						 ">RX dBm", ">SNR", ">BER", "WHY");

	JSON_EACH(port, ports)
		add_port(table, port);
	table_print(table);
	print_shortfalls(json_object_get(status, "expectations"));
	JSON_EACH(port, ports)
		if (json_object_get(port, "outage") && !json_get_flag(port, "unused"))
			printf("%s outage: %s\n", text_at(port, "port", "?").text,
			       outage_words(json_object_get(port, "outage")).text);
	if (!json_array_size(ports))
		puts("No port is watched. zeroflapd watches physical ports; its --port selects "
		     "others.");
	else
		print_coloured(COLOUR_DIM,
			       "Flaps in 24 h, and the worst lane's readings. Mode: %s.",
			       text_at(daemon, "mode", "?").text);

	bool has_netdev = !json_array_size(json_object_get(status, "ports"));

	JSON_EACH(port, json_object_get(status, "ports"))
		has_netdev |= code_at(port, "layer", layer) != LAYER_INFINIBAND;
	if (has_netdev && !json_get_flag(daemon, "kernel_module") &&
	    !json_get_flag(daemon, "ethtool_series"))
		puts("zeroflap.ko is not in use, so short flaps are counted but not timed.");
	if (json_get_text(daemon, "store_error"))
		print_coloured(COLOUR_RED, "Recording is incomplete: %s",
			       text_at(daemon, "store_error", "").text);
}

static int run(struct invocation *invocation)
{
	CLIENT(client, invocation);

	return client_print(&client, client_ask(&client, "Status", NULL), status_print);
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
