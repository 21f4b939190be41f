// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/coverage.h"

#include "base/text.h"

/* The readings of a run are taken to be evenly spaced, so their steps may differ only by this. */
#define JITTER (20 * MILLISECOND)

struct port_coverage *coverage_port(struct coverage *coverage, const struct origin *origin)
{
	char key[sizeof(*origin)];

	(void)stpcpy(stpcpy(stpcpy(key, origin->host), "\n"), origin_key(origin));

	struct port_coverage *port = map_obtain_zeroed(&coverage->ports, key, sizeof(*port));

	if (!port->origin.port[0])
		port->origin = *origin;
	return port;
}

static struct period *heard_in_boot(struct port_coverage *port, const char *boot_id)
{
	for (size_t i = port->boots.count; i--;)
		if (text_equal(port->boots.items[i].boot_id, boot_id))
			return &port->boots.items[i].heard;

	struct boot_coverage *boot = ARRAY_ADD(port->boots, { .heard.since = NEVER });

	TEXT_COPY(boot->boot_id, boot_id);
	return &boot->heard;
}

static void end_run(const struct coverage *coverage, struct port_coverage *port)
{
	if (port->run.step)
		coverage->on_loss(coverage->context, &port->origin, port->run);
	port->run.step = 0;
}

static bool continues(const struct loss_run *run, const struct loss *next)
{
	const struct loss *last = &run->loss;

	return !last->by_minute && !last->after_reset && !next->by_minute && !next->after_reset &&
	       last->period.until / MINUTE == next->period.until / MINUTE &&
	       llabs(next->period.since - last->period.until) < MILLISECOND &&
	       llabs(next->period.until - next->period.since - run->step) < JITTER;
}

void coverage_add(struct coverage *coverage, const struct record *record)
{
	const struct origin *origin = &record->origin;

	if (!origin->port[0])
		return;

	struct port_coverage *port = coverage_port(coverage, origin);
	struct period *heard = heard_in_boot(port, origin->boot_id);
	int64_t time = record->at.wall;
	struct loss loss;

	/* A minute's samples may have begun anywhere in it. */
	heard->since = MIN(heard->since, record->type == RECORD_MINUTE ? time + MINUTE : time);
	heard->until = MAX(heard->until, time);
	port->has_readings |= record_is_telemetry(record);
	if (record->type == RECORD_PORT && record->port.speed_mbps)
		port->strain_meter.speed_mbps = record->port.speed_mbps;
	if (record_is_telemetry(record))
		strain_meter_read(&port->strain_meter, record, &port->strain);
	if (!record_is_telemetry(record) || !loss_meter_read(&port->meter, record, &loss))
		return;
	if (continues(&port->run, &loss)) {
		port->run.loss.period.until = loss.period.until;
		return;
	}
	end_run(coverage, port);
	port->origin = *origin;
	port->run = (struct loss_run){ loss, MAX(loss.period.until - loss.period.since, 1) };
}

void coverage_flush(struct coverage *coverage)
{
	MAP_EACH(entry, coverage->ports) {
		struct port_coverage *port = entry->value;

		end_run(coverage, port);
		strain_meter_flush(&port->strain_meter, &port->strain);
	}
}

void coverage_clear(struct coverage *coverage)
{
	MAP_EACH(entry, coverage->ports) {
		struct port_coverage *port = entry->value;

		free(port->boots.items);
		free(port->strain.items);
	}
	map_clear(&coverage->ports, free);
}
