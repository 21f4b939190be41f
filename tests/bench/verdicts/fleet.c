// SPDX-License-Identifier: GPL-2.0-or-later
#include "fleet.h"

#include "base/text.h"
#include "engine/engine.h"
#include "healthy_host.h"
#include "zfsim/observer.h"

/* A port whose switch is away carries nothing, and the rule "down" rightly says so until the link
 * has been back for ten minutes. */
#define AFTERMATH (10 * MINUTE + SECOND)

struct watched_port {
	int64_t up_at; /* NEVER while it is down */
	enum health health;
	char reason[256];
	bool drained, accused;
};

struct watched_host {
	unsigned number;
	struct engine *engine;
	struct script script;
	struct fleet_score *score;
	struct watched_port ports[HOST_PORTS];
};

static struct watched_port *port_of(struct watched_host *host, const struct record *record)
{
	return &host->ports[record->origin.port[strlen("eth")] - '0'];
}

static void complain(const struct watched_host *host, struct watched_port *port, bool is_drain,
		     const char *words)
{
	bool *known = is_drain ? &port->drained : &port->accused;

	if (!*known)
		printf("%s: \"--host %u %s\", eth%td at %s: %s\n",
		       is_drain ? "Needless drain" : "False finding", host->number,
		       duration_format(host->script.duration).text, port - host->ports,
		       duration_format(host->script.world->now).text, words);
	*known = true;
}

static void on_health(struct watched_host *host, struct watched_port *port,
		      const struct health_record *health)
{
	port->health = health->state;
	TEXT_COPY(port->reason, json_string_value(json_array_get(health->reasons, 0)));
	for (size_t i = 0; port->health >= HEALTH_WARNING && i < json_array_size(health->reasons);
	     i++) {
		const char *reason = json_string_value(json_array_get(health->reasons, i));

		/* What the rules say of an outage is judged by how long they go on saying it. */
		if (!strstr(reason, "(rule ") && !text_equal(reason, "the link is down"))
			complain(host, port, false, reason);
	}
}

static void on_derived(void *context, struct record *stolen)
{
	CLEANUP(record_free) struct record *record = stolen;
	struct watched_host *host = context;

	if (record->type == RECORD_HEALTH)
		on_health(host, port_of(host, record), &record->health);
	if (record->type == RECORD_ACTION && record->action.action != ACTION_WARN &&
	    !text_equal(record->action.rule, "down"))
		complain(host, port_of(host, record), true, record->action.why);
}

static void on_observed(void *context, const struct record *record)
{
	struct watched_host *host = context;
	struct watched_port *port = port_of(host, record);
	int64_t now = host->script.world->now;

	(void)engine_feed(host->engine, record);
	if (record->type == RECORD_LINK_DOWN) {
		host->score->outages += port->up_at < now - AFTERMATH;
		port->up_at = NEVER;
	} else if (record->type == RECORD_LINK_UP ||
		   (record->type == RECORD_PORT && record->port.link == LINK_UP &&
		    port->up_at == NEVER)) {
		port->up_at = now;
	}
	if (record->type != RECORD_SAMPLE || port->health < HEALTH_WARNING)
		return;
	if (port->up_at < now - AFTERMATH)
		complain(host, port, port->health == HEALTH_CRITICAL, port->reason);
	else if (port->health == HEALTH_CRITICAL)
		host->score->critical_minutes += (double)host->script.interval / MINUTE;
}

static void load(struct script *script, unsigned number, int64_t duration)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));
	struct error error;

	healthy_host_write(out, number, duration);
	(void)fclose(out);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (script_add_line(script, line, &error) < 0) {
			fprintf(stderr, "%s: %s\n", line, error.message);
			exit(EXIT_FAILURE);
		}
}

void fleet_run_host(unsigned number, int64_t duration, struct fleet_score *score)
{
	struct policy policy = policy_default();
	struct world world = {};
	struct watched_host host = { number, .script = { &world, .interval = SECOND }, score };
	struct observer observer = { &host.script, on_observed, .context = &host };

	for (size_t i = 0; i < HOST_PORTS; i++)
		host.ports[i].up_at = -DAY;
	host.engine = engine_new(&policy, on_derived, &host);
	load(&host.script, number, duration);
	observer_start(&observer);
	while (observer.sample_at < duration)
		observer_sample(&observer);

	for (size_t i = 0; i < HOST_PORTS; i++) {
		score->drained += host.ports[i].drained;
		score->accused += host.ports[i].accused;
	}
	score->ports += HOST_PORTS;
	score->port_days += HOST_PORTS * (double)duration / DAY;
	engine_free(host.engine);
	script_clear(&host.script);
	world_clear(&world);
}
