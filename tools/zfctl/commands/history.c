// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "base/timestamp.h"
#include "cli/csv.h"
#include "cli/incident.h"
#include "command.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/terminal_plot.h"

enum {
	AS_PLOT,
	AS_CSV,
	AS_JSON
};

struct history {
	int format;
	struct client *client;
	char port[PORT_ID_SIZE], title[PORT_ID_SIZE];
	bool metrics[METRIC_COUNT], any_metric;
	int64_t since, until;
};

/* By its name, or by that less the unit: "rx_power", and "rx_power_dbm" too. */
static int find_metric(const char *name, struct error *error)
{
	size_t length = strlen(name);
	char similar[300] = "";

	if (metric_by_name(name) >= 0)
		return metric_by_name(name);
	if (length > 4 && text_equal(name + length - 4, "_dbm"))
		length -= 4;
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const char *known = metric_table[metric].name;

		if (*metric_table[metric].unit && !strncmp(known, name, length) &&
		    known + length == strrchr(known, '_'))
			return metric;
		if (strcasestr(known, name))
			TEXT_APPEND(similar, "%s%s", similar[0] ? ", " : "; there are ", known);
	}
	return error_set(
		error, -EUSAGE, "unknown metric \"%s\"%s", name,
		similar[0] ? similar
			   : "; \"zfctl show PORT --json\" has the names of a port's metrics");
}

static int span_of_incident(struct history *history, const char *id)
{
	const json_t *reply = client_ask(history->client, "Incident", parameters_with("id", id));
	const json_t *incident = json_object_get(reply, "incident");

	history->since = MAX(incident_since(incident) - WINDOW_BEFORE, 0);
	history->until = MIN(incident_until(incident) + WINDOW_AFTER, wall_now());
	if (!history->port[0]) {
		TEXT_COPY(history->port, incident_port(incident));
		TEXT_COPY(history->title, json_get_text(incident, "port"));
	}
	return history->client->result;
}

static int choose_span(struct history *history, struct invocation *invocation)
{
	const char *const *options = invocation->options;

	if (options[OPTION_AROUND] && (options[OPTION_SINCE] || options[OPTION_UNTIL]))
		return error_set(&invocation->error, -EUSAGE,
				 "--around takes the place of --since and --until");
	if (options[OPTION_AROUND])
		return span_of_incident(history, options[OPTION_AROUND]);

	history->until = wall_now();

	int r = option_time(invocation, OPTION_UNTIL, &history->until);

	history->since = MAX(history->until - HOUR, 0);
	return r ?: option_times(invocation, &history->since, &history->until);
}

static void print_csv(const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	struct short_text time = timestamp_format(record->at.wall);

	for (int metric = 0; record_is_telemetry(record) && metric < METRIC_COUNT; metric++)
		for (unsigned i = 0; i < reading->length[metric]; i++) {
			printf("%s,", time.text);
			print_csv_text(record->origin.port);
			printf(",%s", metric_table[metric].name);
			print_csv_number(metric_is_array(metric)
						 ? (double)metric_element_number(metric, i)
						 : NAN);
			print_csv_number(reading_get(reading, metric, i));
			print_csv_number(reading_get(record->parts[PART_MIN], metric, i));
			print_csv_number(reading_get(record->parts[PART_MAX], metric, i));
			putchar('\n');
		}
}

static int print_telemetry(json_t *object, void *context)
{
	const struct history *history = context;
	struct invocation *invocation = history->client->invocation;
	CLEANUP(record_free) struct record *record = NULL;
	int r = record_from_json(object, &record, &invocation->error);

	if (r < 0)
		return r;
	for (int part = 0; history->any_metric && part < PART_COUNT; part++)
		for (int metric = 0; record->parts[part] && metric < METRIC_COUNT; metric++)
			if (!history->metrics[metric])
				record->parts[part]->length[metric] = 0;

	if (history->format == AS_JSON)
		write_record(record, stdout);
	else
		print_csv(record);
	return 0;
}

static int print_data(struct history *history, struct invocation *invocation)
{
	CLEANUP(json_decref)
	json_t *parameters = parameters_of_span(history->port, history->since, history->until);

	json_put(parameters, "kinds",
		 invocation->options[OPTION_MINUTES] ? json_pack("[s]", "minutes")
						     : json_pack("[ss]", "samples", "minutes"));
	if (history->format == AS_CSV)
		puts("time,port,metric,lane,value,min,max");
	return client_records(history->client, parameters, print_telemetry, history);
}

static json_t *ask_series(const struct history *history)
{
	json_t *parameters = parameters_of_span(history->port, history->since, history->until),
	       *names = must(json_array());

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (history->metrics[metric])
			json_add_text(names, "%s", metric_table[metric].name);
	json_put(parameters, "metrics", names);
	json_put_integer(parameters, "steps",
			 CLAMP((history->until - history->since) / SECOND, 1, plot_width()));
	return client_ask(history->client, "Series", parameters);
}

/* The share of the plot that comes before anything that it could show. */
static double empty_share(const json_t *reply)
{
	json_t *downs = json_object_get(reply, "downs"), *elements;
	const char *name;

	JSON_EACH(step, downs) {
		bool any = json_integer_value(step);

		json_object_foreach(json_object_get(reply, "series"), name, elements)
			any |= !isnan(
				series_value(json_array_get(elements, 0), "mean", step_index));
		if (any)
			return (double)step_index / (double)json_array_size(downs);
	}
	return 0;
}

static int print_plots(struct history *history, struct invocation *invocation)
{
	static const enum metric usual[] = { METRIC_TEMPERATURE, METRIC_RX_POWER, METRIC_MEDIA_SNR,
					     METRIC_MEDIA_BER, METRIC_FEC_BER };

	for (size_t i = 0; !history->any_metric && i < ARRAY_SIZE(usual); i++)
		history->metrics[usual[i]] = true;

	const json_t *reply = ask_series(history);

	/* Unless a start was asked for, a young history gets the whole width. */
	for (int zoom = 0;
	     zoom < 2 && !invocation->options[OPTION_SINCE] && empty_share(reply) > 0.1; zoom++) {
		history->since +=
			(int64_t)(empty_share(reply) * (double)(history->until - history->since));
		reply = ask_series(history);
	}
	if (history->client->result < 0)
		return history->client->result;

	printf("%s, %s to %s\n\n", history->title, timestamp_local(history->since, "%F %T").text,
	       timestamp_local(history->until, "%F %T %Z").text);
	if (!json_object_size(json_object_get(reply, "series")))
		puts("No such readings were recorded in this time.\n");
	plot_print(reply, history->since, history->until);
	return 0;
}

static int run(struct invocation *invocation)
{
	CLIENT(client, invocation);
	int format =
		option_format(invocation, (const char *const[]){ "plot", "csv", "json", NULL });
	struct history history = { .format = format, .client = &client };
	bool as_data = format != AS_PLOT;

	if (format < 0)
		return format;
	if (!invocation->operands[0] && !invocation->options[OPTION_AROUND])
		return usage_error(invocation);
	if (invocation->options[OPTION_MINUTES] && !as_data)
		return error_set(&invocation->error, -EUSAGE,
				 "--minutes goes with --csv or --json");

	TEXT_COPY(history.port, invocation->operands[0]);
	TEXT_COPY(history.title, history.port);
	for (size_t i = 1; invocation->operands[0] && invocation->operands[i]; i++) {
		int metric = find_metric(invocation->operands[i], &invocation->error);

		if (metric < 0)
			return metric;
		history.metrics[metric] = history.any_metric = true;
	}
	return choose_span(&history, invocation)
		       ?: as_data ? print_data(&history, invocation)
				  : print_plots(&history, invocation);
}

const struct command history_command = {
	.name = "history",
	.synopsis = "PORT [METRIC]... [--since TIME] [--until TIME] [--around INCIDENT]",
	.summary = "Plot a port's readings lane by lane, or give them as CSV or JSON",
	.help = "The default is the last hour of temperature, Rx power, SNR and BER. A METRIC is "
		"like\n"
		"rx_power, tx_bias, media_snr or fec_uncorrectable_blocks.\n\n"
		"  --around INCIDENT   the 10 minutes before it and the 2 after; the id's start "
		"will do\n"
		"  --format plot|csv|json, or --csv or --json\n"
		"                      CSV and JSON have every sample, and minutes for the time "
		"before\n"
		"  --minutes           with those: each minute's mean, minimum and maximum "
		"only\n\n" TIME_HELP "\nExample: zfctl history eth0 rx_power --since -7d\n",
	.options = TAKES(SINCE) | TAKES(UNTIL) | TAKES(AROUND) | TAKES(FORMAT) | TAKES(CSV) |
		   TAKES(MINUTES),
	.most_operands = INT_MAX,
	.run = run,
};
