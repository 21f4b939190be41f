// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/slow_report.h"
#include "command.h"
#include "zfctl/render/readings.h"
#include "zfctl/render/verdict.h"

#define INCIDENTS_SHOWN 5
#define SLOW_SHOWN 10

static struct safe_text what_happened(const json_t *port)
{
	int64_t flaps = json_get_integer(port, "flaps", 0),
		planned = json_get_integer(port, "planned_downs", 0);
	json_t *losses = json_object_get(port, "losses"), *count;
	struct safe_text words = { "" };
	const char *name;

	if (flaps)
		TEXT_APPEND(words.text, "; %" PRId64 " unplanned down%s", flaps,
			    text_plural((double)flaps));
	if (json_get_number(port, "down_s") > 0)
		TEXT_APPEND(words.text, "; down for %s of this time",
			    seconds_at(port, "down_s").text);
	if (json_get_text(port, "first_down"))
		TEXT_APPEND(words.text, "; first at %s", time_at(port, "first_down", "%F %T").text);
	if (json_get_flag(port, "overdue"))
		TEXT_APPEND(words.text, ", when it should have been back from a planned down");
	json_object_foreach(losses, name, count) {
		double counted = json_get_number(json_object_get(port, "counted_losses"), name);

		if (metric_by_name(name) < 0)
			continue;
		TEXT_APPEND(words.text, "; %s +%.0f", metric_table[metric_by_name(name)].label,
			    json_number_value(count));
		if (counted < json_number_value(count))
			TEXT_APPEND(words.text, ", of which %.0f with the link steady", counted);
		else if (isnan(counted) && json_object_get(port, "counted_losses"))
			TEXT_APPEND(words.text, ", around a down or a maintenance");
	}
	if (planned)
		TEXT_APPEND(words.text, "; %" PRId64 " planned down%s", planned,
			    text_plural((double)planned));
	if (json_get_text(port, "maintenance_reason"))
		TEXT_APPEND(words.text, " (%s)", text_at(port, "maintenance_reason", "").text);
	return words;
}

/* Returns false, with nothing printed, for a port of which there is nothing to tell. */
static bool report_reviewed_port(const json_t *port)
{
	const json_t *gaps = json_object_get(port, "gaps"),
		     *incidents = json_object_get(port, "incidents");
	size_t count = json_array_size(incidents);
	struct safe_text happened = what_happened(port);

	if (!happened.text[0] && !json_array_size(gaps) && !count &&
	    !json_get_text(port, "worst_state"))
		return false;
	putchar('\n');
	report_text(text_at(port, "port", "?").text,
		    happened.text[0] ? happened.text + 2 : "no down and no lost frame is recorded");
	for (size_t i = 0; i < json_array_size(gaps); i++)
		report_wrapped("  Not known", "%s to %s: %s",
			       time_at(json_array_get(gaps, i), "since", "%F %T").text,
			       time_at(json_array_get(gaps, i), "until", "%F %T").text,
			       text_at(json_array_get(gaps, i), "why", "a gap").text);
	if (json_get_text(port, "worst_state"))
		report_wrapped("  Worst health", "%s: %s", text_at(port, "worst_state", "").text,
			       join_texts(json_object_get(port, "reasons"), "; ").text);
	if (count > INCIDENTS_SHOWN)
		report_field("  Earlier incidents", "%zu", count - INCIDENTS_SHOWN);
	for (size_t i = count - MIN(count, INCIDENTS_SHOWN); i < count; i++) {
		const json_t *incident = json_array_get(incidents, i);
		char label[32] = "";

		TEXT_APPEND(label, "  Incident " SHORT_ID, text_at(incident, "id", "?").text);
		report_wrapped(label, "%s (%s)", verdict_words(incident).text,
			       incident_extent(incident).text);
	}
	return true;
}

static void report_earlier(const json_t *ports)
{
	if (json_array_size(ports))
		puts("\nBut there was a fault in the hour before. A job can hang for 10 min or "
		     "more "
		     "until its watchdog fires.");
	JSON_EACH(port, ports) {
		struct safe_text happened = what_happened(port);

		if (json_get_integer(port, "flaps", 0) > 1)
			TEXT_APPEND(happened.text, "; the last down at %s",
				    time_at(port, "last_down", "%T").text);
		report_text(safe_format("  %s", text_at(port, "port", "?").text).text,
			    happened.text + (happened.text[0] ? 2 : 0));
	}
}

static void report_review(const json_t *review)
{
	const json_t *ports = json_object_get(review, "ports");
	const char *answer = json_get_text(review, "answer");
	size_t quiet = 0, unread = 0, count = json_array_size(ports);
	bool planned = false;

	for (size_t i = 0; i < count; i++) {
		planned |= json_get_integer(json_array_get(ports, i), "planned_downs", 0) > 0;
		unread += json_get_flag(json_array_get(ports, i), "losses_unknown");
	}
	printf("Was it the network, from %s to %s?\n", time_at(review, "since", "%F %T").text,
	       time_at(review, "until", "%F %T %Z").text);
	if (text_equal(answer, "yes")) {
		if (!report_lesser_trouble(review))
			printf("%sYes%s: a link of this host failed or lost frames.\n",
			       colour_on(COLOUR_RED), colour_off());
	} else if (text_equal(answer, "no")) {
		printf("%sNo%s: %s\n", colour_on(COLOUR_GREEN), colour_off(),
		       planned ? "there was no fault, but a link was taken down on purpose."
			       : "no link failed here. Links further away are not seen from this "
				 "host.");
	} else {
		printf("%sCan't tell%s: %s\n", colour_on(COLOUR_AMBER), colour_off(),
		       count ? "no fault is recorded, but there is a gap in the records."
			     : "nothing was recorded then.");
	}
	if (unread && text_equal(answer, "no"))
		printf("Lost frames would not show on %zu port%s without readings from then.\n",
		       unread, text_plural((double)unread));

	report_earlier(json_object_get(review, "earlier"));
	report_slow(review, SLOW_SHOWN);

	JSON_EACH(port, ports)
		quiet += !report_reviewed_port(port) &&
			 !text_equal(json_get_text(port, "answer"), "yes");
	if (quiet)
		printf("\n%zu %sport%s had no fault, and no gap in the records.\n", quiet,
		       quiet < count ? "other " : "", text_plural((double)quiet));
}

static int review(struct client *client, struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", invocation->operands[0]);
	CLEANUP(json_decref) json_t *reply = NULL;
	int r = option_span(invocation, parameters);

	if (r < 0)
		return r;
	if (!invocation->options[OPTION_SINCE])
		return error_set(&invocation->error, -EUSAGE, "--until needs --since");
	r = client_call(client, "Review", TAKE(parameters), &reply);
	if (r == 0 && invocation->json)
		json_print_line(reply, stdout);
	else if (r == 0)
		report_review(reply);
	return r;
}

/* Either may be NULL. */
static void explain(const json_t *port, const json_t *incident)
{
	if (port) {
		report_field("Port", "%s", text_at(port, "port", "?").text);
		report_health(port);
		putchar('\n');
	}
	if (incident)
		report_incident(incident);
	else
		puts("It has had no incident.");
}

static int explain_named(struct client *client, const char *name)
{
	bool is_port;
	json_t *incident = incident_find(client, name, &is_port);
	/* A port that came with an import has no present. */
	json_t *shown =
		is_port ? client_ask_if_found(client, "Show", parameters_with("port", name)) : NULL;
	CLEANUP(json_decref) json_t *answer = json_incref(shown) ?: must(json_object());

	if (client->result < 0)
		return client->result;
	json_put(answer, "incident", json_incref(incident));
	if (client->invocation->json)
		json_print_line(answer, stdout);
	else
		explain(json_object_get(answer, "port"), incident);
	return 0;
}

static int explain_host(struct client *client)
{
	CLEANUP(json_decref) json_t *status = NULL;
	CLEANUP(json_decref) json_t *reply = NULL;
	bool json = client->invocation->json, any = false;
	int r = client_call(client, "Status", NULL, &status);
	const json_t *ports = json_object_get(status, "ports");

	for (size_t i = 0; r == 0 && i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		if (json_get_flag(port, "unused") || text_equal(json_get_text(port, "state"), "ok"))
			continue;
		if (any && !json)
			putchar('\n');
		any = true;
		r = explain_named(client, json_get_text(port, "port_id") ?: "");
	}
	if (r < 0 || any || json)
		return r;

	r = client_call(client, "Incidents", json_pack("{si}", "last", 1), &reply);
	if (r < 0)
		return r;

	const json_t *latest = json_array_get(json_object_get(reply, "incidents"), 0);

	puts(latest ? "No port is in trouble now. The latest incident was:\n"
		    : "No port is in trouble, and no incident is recorded.");
	if (latest)
		report_incident(latest);
	return 0;
}

static int run(struct invocation *invocation)
{
	CLIENT(client, invocation);

	if (invocation->options[OPTION_SINCE] || invocation->options[OPTION_UNTIL])
		return review(&client, invocation);
	return invocation->operands[0] ? explain_named(&client, invocation->operands[0])
				       : explain_host(&client);
}

const struct command why_command = {
	.name = "why",
	.synopsis = "[PORT|INCIDENT] | [PORT] --since TIME [--until TIME]",
	.summary = "Tell whose fault it was and what to do, or whether it was the network",
	.help = "It gives the verdict, its evidence and the next step: for an incident (the start "
		"of\n"
		"its id will do), for a port's latest one, or for every port that is in trouble "
		"now.\n\n"
		"With --since it answers \"was it the network?\": yes if a link of this host "
		"failed,\n"
		"lost frames or was slow, can't tell if there is a gap in the records, and "
		"otherwise\n"
		"no. A no mentions any fault in the hour before.\n\n" TIME_HELP
		"\nExample: zfctl why --since 02:05 --until 02:15\n",
	.options = TAKES(SINCE) | TAKES(UNTIL),
	.most_operands = 1,
	.run = run,
};
