// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/neighbour.h"

#include "core/log.h"
#include "model/infiniband.h"
#include "sources/far_private.h"
#include "sources/merge.h"
#include "sources/query.h"

#define TICK SECOND
/* Each time takes five datagrams, which the switch's processor answers for all of its hosts. */
#define INTERVAL (30 * SECOND)
#define SUSPECT_INTERVAL (5 * SECOND)
/* After so many failures in a row it is hardly a passing one, and each takes a second. */
#define FAILURES_TO_REST 5
#define REST (5 * MINUTE)

struct switches {
	struct far_ends *far_ends;
	struct timer timer;
	struct query query;
};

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
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		bool stuck = false;

		if (!given->length[metric] || !metric_is_of_far_port(metric))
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

static void on_answer(void *context, struct port *port, const json_t *reply)
{
	struct switches *switches = context;
	struct switch_port *far = switch_port_of(port);
	const char *error = json_get_text(reply, "error");

	/* The errors of a down must not pass for those of a link that was up. */
	if (!switches->query.link_changed) {
		far->failures = error ? far->failures + 1 : 0;
		if (far->failures == FAILURES_TO_REST)
			log_warning("%s: %s", port->origin.port, error);
		error_describe(&far->note, "%s", error ?: "");
		take_name(switches->far_ends, port, reply);
		take_counters(far, reply);
	}
	timer_set(&switches->timer, 0);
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

static void ask_next(void *context)
{
	struct switches *switches = context;
	const struct far_ends *far_ends = switches->far_ends;
	int64_t now_us = clock_boot();
	const char *path = far_ends->ports->config->neighbour_socket;
	struct port *next = NULL;

	timer_set(&switches->timer, now_us + TICK);
	if (!far_ends->loop->ready || switches->query.port || !path[0])
		return;
	PORTS_EACH(port, far_ends->ports)
		if (can_ask(port) && ib_has_wire(port->link.ib_state) &&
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
	query_start(&switches->query, path, next, "");
}

struct switches *switches_new(struct far_ends *far_ends)
{
	struct switches *switches = NEW(struct switches, .far_ends = far_ends);

	query_init(&switches->query, far_ends->loop, "neighbour", on_answer, switches);
	timer_init(&switches->timer, far_ends->loop, ask_next, switches);
	timer_set(&switches->timer, clock_boot() + TICK);
	return switches;
}

void switches_free(struct switches *switches)
{
	if (!switches)
		return;
	query_clear(&switches->query);
	timer_clear(&switches->timer);
	free(switches);
}

static const char *note_of(const struct port *port)
{
	if (!port->ports->config->neighbour_socket[0])
		return "neighbour_socket is turned off";
	if (port->present && !can_ask(port))
		return "only the first port of a PCI function can ask its neighbour";
	if (switch_port_of(port)->note.message[0] || switch_port_of(port)->asked_us)
		return switch_port_of(port)->note.message;
	return "the neighbour can be asked only while the link is up";
}

void switch_describe(const struct port *port, json_t *object)
{
	if (port->facts.layer == LAYER_INFINIBAND)
		json_put_text(object, "neighbour_note", note_of(port));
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
