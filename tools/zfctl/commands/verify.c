// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <poll.h>

#include "base/map.h"
#include "base/timestamp.h"
#include "cli/table.h"
#include "command.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

#define MAX_PORTS 256
#define USUAL_LENGTH (15 * MINUTE)

static const enum metric compared[] = { METRIC_RX_POWER, METRIC_TX_POWER, METRIC_TX_BIAS,
					METRIC_MEDIA_SNR, METRIC_HOST_SNR };

static enum colour colour_of_result(const json_t *object)
{
	enum verify_result result = code_at(object, "result", verify_result);

	return result == VERIFY_PASS   ? COLOUR_GREEN
	       : result == VERIFY_FAIL ? COLOUR_RED
				       : COLOUR_AMBER;
}

static double value_of(const json_t *lane, const char *when, enum metric metric)
{
	return json_get_number(json_object_get(lane, when), metric_table[metric].name);
}

static struct short_text shown(const json_t *lane, const char *when, enum metric metric)
{
	return metric_format(metric, value_of(lane, when, metric));
}

static bool is_measured(const json_t *lanes, enum metric metric)
{
	JSON_EACH(lane, lanes)
		if (!isnan(value_of(lane, "after", metric)))
			return true;
	return false;
}

static void print_lanes(const json_t *lanes)
{
	static const char *const titles[] = { ">RX dBm", ">TX dBm", ">BIAS mA", ">SNR dB",
					      ">HOST SNR dB" };
	const char *headings[ARRAY_SIZE(compared) + 3] = { ">LANE", "RESULT" };
	size_t columns = 2;

	for (size_t i = 0; i < ARRAY_SIZE(compared); i++)
		if (is_measured(lanes, compared[i]))
			headings[columns++] = titles[i];

	struct libscols_table *table = table_new(headings);

	JSON_EACH(lane, lanes) {
		struct libscols_line *row = table_row(table);

		table_cell(row, COLOUR_NONE, "%" PRId64, json_get_integer(lane, "lane", 0));
		table_cell(row, colour_of_result(lane), "%s", text_at(lane, "result", "?").text);
		for (size_t i = 0; i < ARRAY_SIZE(compared); i++)
			if (is_measured(lanes, compared[i]))
				table_cell(row, COLOUR_NONE, "%s>%s",
					   shown(lane, "before", compared[i]).text,
					   shown(lane, "after", compared[i]).text);
	}
	table_print(table);
	print_coloured(COLOUR_DIM,
		       "Before>after. Before is the latest incident, or else the baseline.");
}

static void report_verification(const json_t *verification)
{
	const json_t *lanes = json_object_get(verification, "lane_results");

	report_field(text_at(verification, "port", "?").text, "%s%s%s",
		     colour_on(colour_of_result(verification)),
		     text_at(verification, "result", "?").text, colour_off());
	report_list("", json_object_get(verification, "reasons"));
	report_text("Optic", identity_words(json_object_get(verification, "module")).text);
	JSON_EACH(lane, lanes)
		report_list(safe_format("Lane %" PRId64, json_get_integer(lane, "lane", 0)).text,
			    json_object_get(lane, "reasons"));
	if (json_array_size(lanes))
		print_lanes(lanes);
}

/* A mistyped name is found now, and not after the other ports have had their time. */
static int check_ports(struct invocation *invocation)
{
	struct map seen = {};
	CLIENT(client, invocation);

	for (char **name = invocation->operands; *name && client.result == 0; name++) {
		const char *id = json_get_text(client_ask_port(&client, *name), "port_id");

		if (map_get(&seen, id))
			client.result =
				error_set(&invocation->error, -EUSAGE, "%s is given twice", *name);
		map_obtain(&seen, id ?: "")->value = *name;
	}
	map_clear(&seen, NULL);
	return client.result;
}

static int await(struct client *client, const char *name, bool first)
{
	struct invocation *invocation = client->invocation;
	CLEANUP(json_decref) json_t *reply = NULL;
	int r = client_next(client, &reply);
	const json_t *verification = json_object_get(reply, "verification");
	enum verify_result result = code_at(verification, "result", verify_result);

	if (r < 0)
		return r;
	if (!verification)
		return error_set(&invocation->error, -ECANCELED, "%s was not verified: %s", name,
				 json_get_text(json_object_get(reply, "action"), "why")
					 ?: "no reason given");
	if (!first && !invocation->json)
		putchar('\n');
	if (result == VERIFY_FAIL)
		invocation->status = EXIT_FAILURE;
	else if (result != VERIFY_PASS && !invocation->status)
		invocation->status = EXIT_CANNOT_TELL;
	return client_print(client, verification, report_verification);
}

static int run(struct invocation *invocation)
{
	CLEANUP(free) struct client *clients = must_calloc(MAX_PORTS, sizeof(*clients));
	int64_t length = USUAL_LENGTH;
	int r = option_duration(invocation, OPTION_FOR, VERIFY_LONGEST, &length)
			?: check_ports(invocation);
	size_t count = 0;

	/* A connection takes one call at a time, so each port has its own. */
	for (; r == 0 && invocation->operands[count]; count++) {
		json_t *parameters = parameters_with("port", invocation->operands[count]);

		json_put_integer(parameters, "for_s", length / SECOND);
		json_put_flag(parameters, "new_baseline", invocation->options[OPTION_NEW_BASELINE]);
		clients[count] = (struct client){ .invocation = invocation,
						  .timeout_ms = CLIENT_NO_TIMEOUT };
		r = client_send(&clients[count], "Verify", parameters);
	}
	if (r == 0 && isatty(STDERR_FILENO) &&
	    !poll(&(struct pollfd){ .fd = clients[0].fd, .events = POLLIN }, 1, 300))
		fprintf(stderr,
			"Watching until %s. After Ctrl-C it goes on, and \"zfctl events\" gets the "
			"result.\n",
			timestamp_local(wall_now() + length, length < 12 * HOUR ? "%T" : "%F %T")
				.text);
	for (size_t i = 0; i < count; i++) {
		r = r ?: await(&clients[i], invocation->operands[i], !i);
		client_cleanup(&clients[i]);
	}
	return r;
}

const struct command verify_command = {
	.name = "verify",
	.synopsis = "PORT... [--for DURATION] [--new-baseline]",
	.summary = "Watch ports after a repair or for a burn-in, and pass or fail each lane",
	.help = "A pass pins the baseline and clears a drain. Every result is recorded for the "
		"optic.\n"
		"It needs root. The exit status is 0 if all ports pass, 1 if any fails, and "
		"otherwise 2:\n"
		"there was not enough data, or it cannot tell.\n\n"
		"  --for DURATION   from 1s to 7d; the default is 15m\n"
		"  --new-baseline   do not hold the lanes to their old baseline, as after "
		"re-routing a fiber\n\n"
		"Example: sudo zfctl verify eth0 eth1 --for 15m\n",
	.options = TAKES(FOR) | TAKES(NEW_BASELINE),
	.fewest_operands = 1,
	.most_operands = MAX_PORTS,
	.failure_status = EXIT_CANNOT_TELL,
	.run = run,
};
