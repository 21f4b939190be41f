// SPDX-License-Identifier: GPL-2.0-or-later
/* Gathers a ticket as one JSON object, from which the other forms are printed. */
#include "base/version.h"
#include "cli/incident.h"
#include "command.h"
#include "zfctl/render/ticket_page.h"
#include "zfctl/render/verdict.h"

#define LONG_VIEW (7 * DAY)
#define PLOT_STEPS 200
#define MAX_EVENTS 60
#define MAX_INCIDENTS 20
/* Of a storm, only so many records are read from each end. */
#define READ_AT_EACH_END 1000

enum {
	AS_MARKDOWN,
	AS_JSON,
	AS_HTML
};

struct ticket {
	struct client *client;
	json_t *object, *readings;
	const json_t *incident; /* NULL for an optic that has had none */
	const char *port;
	int64_t since, until; /* of the incident, or else both when the optic was last seen */
	int64_t worst_at;     /* of its worst readings, the latest; `until` if none is later */
};

static const char *serial_of(const json_t *object)
{
	return json_get_text(json_object_get(object, "module"), "serial");
}

static void copy_key(json_t *to, const char *key, const json_t *from)
{
	json_put(to, key, json_incref(json_object_get(from, key)));
}

static void put_reading(struct ticket *ticket, const char *name, json_t *time, json_t *metrics)
{
	json_put(ticket->readings, name, json_pack("{sO* sO*}", "time", time, "metrics", metrics));
}

/* False if nothing is known of that time, or if another optic was in the port. */
static bool add_reading(struct ticket *ticket, const char *name, const json_t *port)
{
	if (!json_object_size(json_object_get(port, "metrics")) ||
	    (serial_of(port) && !text_equal(serial_of(port), serial_of(ticket->object))))
		return false;
	put_reading(ticket, name, json_object_get(port, "sampled"),
		    json_object_get(port, "metrics"));
	return true;
}

/* NULL for a time before the port's first record. */
static json_t *port_at(const struct ticket *ticket, int64_t at)
{
	json_t *parameters = parameters_with("port", ticket->port);

	json_put_time(parameters, "at", CLAMP(at, 0, wall_now()));
	return json_object_get(client_ask_if_found(ticket->client, "Show", parameters), "port");
}

static void take_far(struct ticket *ticket, const json_t *object)
{
	json_t *far = json_object_get(object, "far");

	copy_key(ticket->object, "neighbour", object);
	if (!json_object_size(json_object_get(far, "metrics")))
		return;
	json_put(ticket->readings, "far", json_incref(far));
	/* No source tells which far lane a fiber leads to, unless it says so. */
	if (!json_object_get(far, "lanes_assumed"))
		json_put(far, "lanes_assumed", json_true());
}

static void add_port(struct ticket *ticket)
{
	/* Just before the first down, since that may be the optic's removal. */
	json_t *then = port_at(ticket, ticket->since - 1), *during = port_at(ticket, ticket->until);
	const char *named = serial_of(ticket->incident);
	json_t *port = text_equal(serial_of(then), named ?: serial_of(then)) ? then : during;

	json_put(ticket->object, "port",
		 json_incref(port) ?: parameters_with("port", ticket->port));
	copy_key(ticket->object, "module",
		 json_object_size(json_object_get(port, "module")) ? port : ticket->incident);
	take_far(ticket, during);
	(void)add_reading(ticket, ticket->incident ? "during" : "latest", during);

	if (ticket->worst_at > ticket->until + WINDOW_AFTER)
		(void)add_reading(ticket, "worst", port_at(ticket, ticket->worst_at));

	/* The optic may be younger than the usual look back, but then it was read just before. */
	for (int64_t back = WINDOW_BEFORE; ticket->incident && back >= SECOND; back /= 2)
		if (add_reading(ticket, "before", port_at(ticket, ticket->since - back)) ||
		    !json_object_size(json_object_get(then, "metrics")))
			break;
}

static bool is_listed(enum record_type type)
{
	return !record_is_bookkeeping(type) && type != RECORD_INCIDENT && type != RECORD_OUTAGE;
}

static void leave_out(struct ticket *ticket, int64_t count)
{
	json_put_integer(ticket->object, "events_left_out",
			 json_get_integer(ticket->object, "events_left_out", 0) + count);
}

static int take_far_end(json_t *record, void *context)
{
	struct ticket *ticket = context;

	take_far(ticket, record);
	if (record_type_of(record) == RECORD_FAR_END && serial_of(record))
		json_put(ticket->object, "far_module",
			 json_incref(json_object_get(record, "module")));
	return 0;
}

static int add_event(json_t *record, void *context)
{
	struct ticket *ticket = context;
	json_t *timeline = json_object_get(ticket->object, "timeline");
	enum record_type type = record_type_of(record);

	if (json_object_get(record, "pages") && !json_object_get(ticket->object, "raw") &&
	    json_get_time(record, "time", 0) >= ticket->since)
		json_put(ticket->object, "raw",
			 json_pack("{sO* sO}", "time", json_object_get(record, "time"), "pages",
				   json_object_get(record, "pages")));
	json_object_del(record, "pages");
	(void)take_far_end(record, ticket);
	if (!is_listed(type))
		return 0;

	/* Earlier downs are those of other incidents. */
	if (json_get_time(record, "time", 0) < ticket->since &&
	    (type == RECORD_LINK_DOWN || type == RECORD_LINK_UP || type == RECORD_SNAPSHOT))
		return 0;

	if (json_array_size(timeline) == MAX_EVENTS) {
		json_array_remove(timeline, MAX_EVENTS / 2);
		leave_out(ticket, 1);
	}
	json_array_append(timeline, record);
	return 0;
}

/* Moves `parameters` on past the page. Returns whether there are more. */
static bool add_page(struct ticket *ticket, json_t *parameters, int64_t *read)
{
	const json_t *page = client_ask(ticket->client, "Records", json_incref(parameters));
	const char *type;
	json_t *count;

	json_object_foreach(json_object_get(page, "earlier"), type, count)
		if (is_listed(record_type_by_name(type)))
			leave_out(ticket, json_integer_value(count));
	JSON_EACH(record, json_object_get(page, "records")) {
		*read += json_get_time(record, "time", 0) >= ticket->since;
		(void)add_event(record, ticket);
	}
	json_put_integer(parameters, "after", json_get_integer(page, "cursor", 0));
	json_object_del(parameters, "last");
	return json_get_flag(page, "more");
}

static void add_timeline(struct ticket *ticket)
{
	/* A pasted far end revises the incident, perhaps long after its last down. */
	CLEANUP(json_decref)
	json_t *parameters = parameters_of_span(
		ticket->port, ticket->since - WINDOW_BEFORE,
		MAX(ticket->until + WINDOW_AFTER, json_get_time(ticket->incident, "time", 0)));
	int64_t read = 0;

	json_put(parameters, "kinds", json_pack("[s]", "events"));
	json_put(ticket->object, "timeline", json_array());
	while (read < READ_AT_EACH_END)
		if (!add_page(ticket, parameters, &read))
			return;

	CLEANUP(json_decref) json_t *far_ends = must(json_copy(parameters));

	json_put_text(far_ends, "type", "far-end");
	json_put_integer(far_ends, "last", READ_AT_EACH_END);
	(void)client_records(ticket->client, far_ends, take_far_end, ticket);
	json_put_integer(parameters, "last", READ_AT_EACH_END);
	json_put_flag(parameters, "count", true);
	while (add_page(ticket, parameters, &read))
		continue;
}

static int take_baseline(json_t *record, void *context)
{
	struct ticket *ticket = context;

	if (text_equal(serial_of(record), serial_of(ticket->object)))
		put_reading(ticket, "baseline", json_object_get(record, "time"),
			    json_object_get(record, "metrics"));
	return 0;
}

/* A slow fault is already there ten minutes before. */
static void add_baseline(struct ticket *ticket)
{
	CLEANUP(json_decref)
	json_t *parameters = parameters_of_span(ticket->port, 0, ticket->since);

	json_put_text(parameters, "type", "baseline");
	json_put_integer(parameters, "last", 1);
	(void)client_records(ticket->client, parameters, take_baseline, ticket);
}

static void add_plot(struct ticket *ticket, const char *name, int64_t since, int64_t until,
		     json_t *stolen_metrics)
{
	CLEANUP(json_decref) json_t *parameters = parameters_of_span(ticket->port, since, until);

	json_put(parameters, "metrics", stolen_metrics);
	json_put_integer(parameters, "steps", CLAMP((until - since) / SECOND, 1, PLOT_STEPS));

	json_t *plot = since < until ? client_ask(ticket->client, "Series", json_incref(parameters))
				     : NULL;

	if (!plot)
		return;
	json_put_text(plot, "name", name);
	copy_key(plot, "since", parameters);
	copy_key(plot, "until", parameters);
	copy_key(plot, "metrics", parameters);
	json_array_append(json_object_get(ticket->object, "plots"), plot);
}

static void add_plots(struct ticket *ticket)
{
	int64_t first = json_get_time(json_object_get(ticket->object, "optic"), "first_seen", 0);
	int64_t until = MIN(ticket->until + WINDOW_AFTER, wall_now());

	json_put(ticket->object, "plots", json_array());
	if (ticket->incident)
		add_plot(
			ticket, "incident",
			MAX(ticket->since - WINDOW_BEFORE, MIN(first, ticket->since - 10 * SECOND)),
			until,
			json_pack("[sssssssss]", "rx_power_mw", "media_snr_db", "media_ber",
				  "fec_ber", "tx_power_mw", "tx_bias_ma", "host_snr_db",
				  "temperature_c", "voltage_v"));
	/* The rest of a long incident is in the other plot. */
	if (first && (!ticket->incident || first < ticket->since - 3 * WINDOW_BEFORE ||
		      ticket->worst_at > until))
		add_plot(ticket, "trend", MAX(first, ticket->since - LONG_VIEW),
			 MAX(MIN(until, ticket->since + HOUR),
			     MIN(ticket->worst_at + MINUTE, wall_now())),
			 json_pack("[ssss]", "rx_power_mw", "tx_power_mw", "tx_bias_ma",
				   "temperature_c"));
}

/* Of those with this serial number, the one of the module's vendor, or else the last. */
static void add_optic(struct ticket *ticket, const char *serial)
{
	const char *vendor = json_get_text(json_object_get(ticket->object, "module"), "vendor");
	json_t *parameters = parameters_with("serial", serial), *optic = NULL;

	json_put_integer(parameters, "last", MAX_INCIDENTS);

	const json_t *past = client_ask(ticket->client, "Incidents", parameters);
	const json_t *reply =
		client_ask(ticket->client, "Optics", parameters_with("serial", serial));

	JSON_EACH(candidate, json_object_get(reply, "optics"))
		if (!text_equal(json_get_text(optic, "vendor"), vendor))
			optic = candidate;
	json_put(ticket->object, "optic", json_incref(optic));
	copy_key(ticket->object, "incidents", past);
	if (json_object_get(optic, "first_metrics"))
		put_reading(ticket, "first_seen", json_object_get(optic, "first_seen"),
			    json_object_get(optic, "first_metrics"));
}

/* What only the present can tell, if the same optic is still there. */
static void add_present(struct ticket *ticket)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", ticket->port);
	const json_t *reply = client_ask_if_found(ticket->client, "Show", json_incref(parameters));
	const json_t *port = json_object_get(reply, "port");

	if (!json_object_get(ticket->object, "neighbour"))
		copy_key(ticket->object, "neighbour", port);
	if (!text_equal(serial_of(port), serial_of(ticket->object)))
		return;
	(void)add_reading(ticket, "latest", port);
	if (!json_object_get(ticket->object, "far_module"))
		json_put(ticket->object, "far_module",
			 json_incref(json_object_get(json_object_get(port, "far"), "module")));
	reply = client_ask_if_found(ticket->client, "Dump", json_incref(parameters));
	json_put(ticket->object, "pages_now", json_incref(json_object_get(reply, "pages")));
}

static int begin_with_serial(struct ticket *ticket, const char *serial)
{
	add_optic(ticket, serial);

	const json_t *optic = json_object_get(ticket->object, "optic"),
		     *stays = json_object_get(optic, "stays");
	const json_t *stay = json_array_get(stays, json_array_size(stays) - 1);
	const json_t *incidents = json_object_get(ticket->object, "incidents");

	if (ticket->client->result == 0 && !stay)
		return error_set(&ticket->client->invocation->error, -ENOENT,
				 "no optic with serial \"%s\" has been seen; \"zfctl optic\" lists "
				 "those that have",
				 serial);
	copy_key(ticket->object, "serial", optic);
	copy_key(ticket->object, "host", stay);
	json_put(ticket->object, "incident",
		 json_incref(json_array_get(incidents, json_array_size(incidents) - 1)));
	ticket->port = json_get_text(stay, "port_id");
	ticket->since = ticket->until = json_get_time(stay, "until", 1) - 1;
	return ticket->client->result;
}

static int begin_with_name(struct ticket *ticket, const char *name)
{
	json_t *incident = incident_find(ticket->client, name, NULL);

	if (ticket->client->result == 0 && !incident)
		return error_set(&ticket->client->invocation->error, -ENOENT,
				 "%s has had no incident; --serial gives a ticket for its optic",
				 name);
	json_put(ticket->object, "incident", json_incref(incident));
	return ticket->client->result;
}

static int gather(struct ticket *ticket, const char *name, const char *serial)
{
	int r = serial ? begin_with_serial(ticket, serial) : begin_with_name(ticket, name);
	const json_t *incident = ticket->incident = json_object_get(ticket->object, "incident");

	if (r < 0)
		return r;
	if (incident) {
		ticket->port = incident_port(incident);
		ticket->since = incident_since(incident);
		ticket->until = incident_until(incident);
	}
	ticket->worst_at = ticket->until;
	JSON_EACH(worst, json_object_get(incident, "worst"))
		ticket->worst_at = MAX(ticket->worst_at, json_get_time(worst, "time", 0));
	add_port(ticket);
	add_timeline(ticket);
	add_baseline(ticket);
	copy_key(ticket->object, "host", incident);
	copy_key(ticket->object, "neighbour", incident);
	copy_key(ticket->object, "far_module", incident);
	if (!serial && serial_of(ticket->object))
		add_optic(ticket, serial_of(ticket->object));
	add_present(ticket);
	add_plots(ticket);
	return ticket->client->result;
}

static int run(struct invocation *invocation)
{
	int format = option_format(invocation,
				   (const char *const[]){ "markdown", "json", "html", NULL });
	const char *serial = invocation->options[OPTION_SERIAL];
	CLEANUP(json_decref)
	json_t *object = json_pack("{ss s{}}", "version", ZEROFLAP_VERSION, "readings");
	CLIENT(client, invocation);
	struct ticket ticket = { .client = &client,
				 .object = object,
				 .readings = json_object_get(object, "readings") };

	if (format < 0)
		return format;
	if (!serial == !invocation->operands[0])
		return usage_error(invocation);
	json_put_time(object, "time", wall_now());

	int r = gather(&ticket, invocation->operands[0], serial);

	if (r == 0 && format == AS_JSON)
		json_print_line(object, stdout);
	else if (r == 0)
		ticket_print(&(struct document){ .html = format == AS_HTML }, object);
	return r;
}

const struct command ticket_command = {
	.name = "ticket",
	.synopsis = "INCIDENT|PORT|--serial SERIAL [--format markdown|json|html]",
	.summary = "Write a service ticket for an incident or an optic, fit for an RMA",
	.help = "It has the verdict, both ends' identities, readings, timeline and raw pages. A "
		"port\n"
		"or an optic stands for its latest incident. The HTML form is one page with "
		"plots,\n"
		"which needs no other file.\n\n"
		"Example: zfctl ticket eth0 --format html > ticket.html\n",
	.options = TAKES(SERIAL) | TAKES(FORMAT),
	.most_operands = 1,
	.run = run,
};
