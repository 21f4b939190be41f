// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/coverage.h"

#include "base/text.h"

struct port_coverage *coverage_port(struct coverage *coverage, const struct origin *origin)
{
	char key[sizeof(*origin)];

	(void)stpcpy(stpcpy(stpcpy(key, origin->host), "\n"), origin_key(origin));

	struct map_entry *entry = map_obtain(&coverage->ports, key);
	struct port_coverage *port = entry->value;

	if (!port) {
		port = entry->value = must_calloc(1, sizeof(*port));
		port->origin = *origin;
	}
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
	if (port->run.count)
		coverage->on_loss(coverage->context, &port->origin, port->run);
	port->run.count = 0;
}

/* A link that loses frames all the time then costs a fact a minute, and not one a sample. */
static bool continues(const struct fact *run, const struct fact *next)
{
	int64_t step = next->time - next->other_time;

	return run->count && !run->flags && !next->flags &&
	       run->time / MINUTE == next->time / MINUTE &&
	       llabs(next->other_time - run->time) < MILLISECOND &&
	       llabs((run->time - run->other_time) / run->count - step) < step / 8;
}

struct loss loss_of_fact(const struct fact *fact, int64_t step)
{
	int64_t length = (fact->time - fact->other_time) / MAX(fact->count, 1);
	int64_t until = fact->time - (fact->count - 1 - step) * length;

	if (fact->kind == FACT_LOSSY_MINUTE)
		return loss_in_minute(fact->member, fact->time);
	return (struct loss){ { until - length, until },
			      fact->member,
			      .by_minute = fact->flags & IS_BY_MINUTE,
			      .after_reset = fact->flags & IS_AFTER_RESET };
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
	if (!record_is_telemetry(record) || !loss_meter_read(&port->meter, record, &loss))
		return;

	struct fact next = { .seq = loss.period.until - (loss.by_minute ? MINUTE : 0),
			     .time = loss.period.until,
			     .other_time = loss.period.since,
			     .count = 1,
			     .kind = FACT_LOSS,
			     .flags = (loss.by_minute ? IS_BY_MINUTE : 0) |
				      (loss.after_reset ? IS_AFTER_RESET : 0),
			     .member = loss.member };

	if (continues(&port->run, &next)) {
		port->run.time = next.time;
		port->run.count++;
		return;
	}
	end_run(coverage, port);
	port->origin = *origin;
	port->run = next;
}

void coverage_flush(struct coverage *coverage)
{
	MAP_EACH(port, coverage->ports)
		end_run(coverage, port->value);
}

void coverage_clear(struct coverage *coverage)
{
	MAP_EACH(port, coverage->ports)
		free(((struct port_coverage *)port->value)->boots.items);
	map_clear(&coverage->ports, free);
}
