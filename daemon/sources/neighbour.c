// SPDX-License-Identifier: GPL-2.0-or-later
/* The other end of an InfiniBand cable: its name, and the errors that its port has received. */
#include "core/log.h"
#include "sources/far_private.h"
#include "sources/merge.h"

/* Each time takes five datagrams, which the switch's processor answers for all of its hosts. */
#define INTERVAL (30 * SECOND)
#define SUSPECT_INTERVAL (5 * SECOND)
/* After so many failures in a row it is hardly a passing one, and each takes a second. */
#define FAILURES_TO_REST 5
#define REST (5 * MINUTE)

struct switch_port {
	int64_t asked_us;      /* 0 if it is due at once */
	unsigned link_changes; /* as they were then */
	unsigned failures;
	struct error note;
	struct reading *counters; /* for the next sample */
	bool stuck[METRIC_COUNT];
};

static void switch_port_clear(void *state)
{
	free(((struct switch_port *)state)->counters);
}

static struct switch_port *switch_port_of(const struct port *port)
{
	return port_state(port, &neighbour_source.state);
}

static bool can_ask(const struct port *port)
{
	return port->present && port->has_facts && port->facts.layer == LAYER_INFINIBAND &&
	       text_equal(port->link.bus, "pci") && !port->link.number;
}

static void take_name(struct far_ends *far_ends, const struct port *port, const json_t *reply)
{
	const char *guid = json_get_text(reply, "guid"), *number = json_get_text(reply, "port");
	CLEANUP(json_decref) json_t *neighbour = must(json_object());

	if (!guid || !number)
		return;
	far_put_name(neighbour, "system", json_get_text(reply, "system") ?: guid);
	far_put_name(neighbour, "port", number);
	far_put_name(neighbour, "chassis", guid);
	far_follow_neighbour(far_ends, port, neighbour);
}

/* A counter that sticks has grown once more, and from then on says nothing. */
static void take_counters(struct switch_port *far, const json_t *reply)
{
	CLEANUP(free) struct reading *given = must_calloc(1, sizeof(*given));
	struct error ignored;

	if (reading_from_json(given, reply, &ignored) < 0)
		return;
	free(far->counters);
	far->counters = must_calloc(1, sizeof(*given));
	for (int metric = METRIC_FAR_SYMBOL_ERRORS; metric <= METRIC_FAR_RX_ERRORS; metric++) {
		bool stuck = false;

		if (!given->length[metric])
			continue;
		JSON_EACH(name, json_object_get(reply, "stuck"))
			stuck |= text_equal(json_string_value(name), metric_table[metric].name);
		if (!stuck || !far->stuck[metric])
			reading_set(far->counters, metric, 0, reading_get(given, metric, 0));
		if (stuck)
			error_describe(&far->note,
				       "%s is stuck at %.0f, and shows no more errors until the "
				       "fabric's manager clears it",
				       metric_table[metric].name, reading_get(given, metric, 0));
		far->stuck[metric] = stuck;
	}
}

void far_on_switch_answer(void *context, struct port *port, const json_t *reply)
{
	struct far_ends *far_ends = context;
	struct switch_port *far = switch_port_of(port);
	const char *error = json_get_text(reply, "error");

	/* The errors of a down must not pass for those of a link that was up. */
	if (!far_ends->switch_query.link_changed) {
		far->failures = error ? far->failures + 1 : 0;
		if (far->failures == FAILURES_TO_REST)
			log_warning("%s: %s", port->origin.port, error);
		error_describe(&far->note, "%s", error ?: "");
		take_name(far_ends, port, reply);
		take_counters(far, reply);
	}
	far_poll_switches(far_ends, clock_boot());
}

static int64_t due_at(const struct port *port)
{
	const struct switch_port *far = switch_port_of(port);
	bool suspect = engine_suspects(port->ports->recorder->engine, &port->origin);
	int64_t interval_us = far->failures >= FAILURES_TO_REST ? REST
			      : suspect || far->failures	? SUSPECT_INTERVAL
								: INTERVAL;

	if (!far->asked_us)
		return 0;
	if (far->link_changes != port->link_changes)
		return far->asked_us + SECOND;
	return far->asked_us + MIN(interval_us, port_settings(port).far_end_interval_us);
}

void far_poll_switches(struct far_ends *far_ends, int64_t now_us)
{
	const char *path = far_ends->ports->config->neighbour_socket;
	struct port *next = NULL;

	if (far_ends->switch_query.port || !path[0])
		return;
	PORTS_EACH(port, far_ends->ports)
		if (can_ask(port) && port->link.up &&
		    due_at(port) <= (next ? due_at(next) : now_us))
			next = port;
	if (!next)
		return;

	struct switch_port *far = switch_port_of(next);

	/* The subnet manager needs a moment with a link that has just come up. */
	if (far->link_changes != next->link_changes && far->failures >= FAILURES_TO_REST)
		far->failures = 1;
	far->asked_us = now_us;
	far->link_changes = next->link_changes;
	query_start(&far_ends->switch_query, path, next, "");
}

const char *far_switch_note(const struct port *port)
{
	if (!port->ports->config->neighbour_socket[0])
		return "neighbour_socket is turned off";
	if (port->present && !can_ask(port))
		return "only the first port of a PCI function can ask its neighbour";
	if (switch_port_of(port)->note.message[0] || switch_port_of(port)->asked_us)
		return switch_port_of(port)->note.message;
	return "the neighbour can be asked only while the link is up";
}

static void finish(struct visit *visit, void *state, struct partial *partial)
{
	struct switch_port *far = state;
	CLEANUP(free) struct reading *counters = TAKE(far->counters);

	if (!counters || !visit->turn.port->link.up ||
	    far->link_changes != visit->turn.port->link_changes)
		return;
	partial->reading = *counters;
	partial->outdates = every_metric;
}

const struct sample_source neighbour_source = {
	.name = "neighbour",
	.needs = PORT_HAS_IB_COUNTERS,
	.state = { sizeof(struct switch_port), switch_port_clear },
	/* They never wrap, but fabric managers clear them. */
	.counter_bits = 64,
	.finish = finish,
};
