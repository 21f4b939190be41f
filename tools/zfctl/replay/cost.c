// SPDX-License-Identifier: GPL-2.0-or-later
#include "cost.h"

#include "base/text.h"

static void meter_change(struct cost_meter *meter, int64_t now, int change)
{
	meter->hours += (double)meter->critical * (double)(now - meter->since) / HOUR;
	meter->since = now;
	meter->critical += change;
	meter->drains += change > 0;
}

static void on_health(struct cost *cost, const struct record *record)
{
	CLEANUP(free)
	char *key = must_format("%s\n%s", record->origin.host, origin_key(&record->origin));
	int *port = map_obtain_zeroed(&cost->ports, key, sizeof(*port));
	int *host = map_obtain_zeroed(&cost->hosts, record->origin.host, sizeof(*host));
	int change = (record->health.state == HEALTH_CRITICAL) - *port;

	meter_change(&cost->of_ports, cost->last, change);
	meter_change(&cost->of_hosts, cost->last, (*host + change > 0) - (*host > 0));
	*port += change;
	*host += change;
}

void cost_add(struct cost *cost, const struct record *record)
{
	const struct action_record *action = &record->action;

	/* As in the engine, time stands still while a clock goes back. */
	cost->first = cost->first ?: record->at.wall;
	cost->last = MAX(cost->last, record->at.wall);
	if (record->type == RECORD_HEALTH) {
		on_health(cost, record);
	} else if (record->type == RECORD_ACTION && action->rule && !action->note &&
		   (action->result == RESULT_DONE || action->result == RESULT_DRY_RUN)) {
		cost->degrades += action->action == ACTION_DEGRADE;
		cost->closings += action->action == ACTION_ADMIN_DOWN;
	}
}

json_t *cost_to_json(struct cost *cost)
{
	json_t *object = must(json_object());

	meter_change(&cost->of_ports, cost->last, 0);
	meter_change(&cost->of_hosts, cost->last, 0);
	json_put_integer(object, "ports", (int64_t)cost->ports.count);
	json_put_number(object, "hours",
			round((double)(cost->last - cost->first) / HOUR * 100) / 100);
	json_put_integer(object, "drains", cost->of_ports.drains);
	json_put_number(object, "port_hours", round(cost->of_ports.hours * 100) / 100);
	json_put_number(object, "host_hours", round(cost->of_hosts.hours * 100) / 100);
	json_put_integer(object, "still_drained", cost->of_ports.critical);
	json_put_integer(object, "degrades", cost->degrades);
	json_put_integer(object, "admin_downs", cost->closings);
	return object;
}

static struct short_text counted(const json_t *cost, const char *key, const char *noun)
{
	double count = json_get_number(cost, key);
	struct short_text out = { "" };

	TEXT_APPEND(out.text, "%.10g %s%s", count, noun, text_plural(count));
	return out;
}

void cost_print(const json_t *cost, FILE *out)
{
	fprintf(out, "On %s over %s: %s, %s, and %s still drained at the end.\n",
		counted(cost, "ports", "port").text, counted(cost, "hours", "hour").text,
		counted(cost, "degrades", "degrade").text,
		counted(cost, "admin_downs", "admin-down").text,
		counted(cost, "still_drained", "port").text);
	fprintf(out, "This policy would have cost %s and %.2f port-hours (%.2f host-hours).\n",
		counted(cost, "drains", "drain").text, json_get_number(cost, "port_hours"),
		json_get_number(cost, "host_hours"));
}

void cost_cleanup(struct cost *cost)
{
	map_clear(&cost->ports, free);
	map_clear(&cost->hosts, free);
}
