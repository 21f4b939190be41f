// SPDX-License-Identifier: GPL-2.0-or-later
/* The log lines of all hosts, put in order and held against each other. */
#include "capture/paste.h"

/* Logs are stamped to the second, by clocks that differ a little. */
#define SAME_MOMENT (2 * SECOND)
#define NEIGHBOURS 256
/* Lines of one boot can be so far out of order. */
#define DISORDER MINUTE

struct logged_down {
	struct log_event *event;
	const struct paste_host *host;
};

/* Such a log does not say how long the host was off between two boots. */
static void follow_uptime(struct paste_host *host, struct log_event *event)
{
	if (event->time < host->uptime - DISORDER)
		host->earlier_boots = MIN(host->earlier_boots + host->uptime + HOUR, UNDATED_UNTIL);
	host->uptime = event->time;
	event->time = MIN(event->time + UNDATED_FROM + host->earlier_boots, UNDATED_UNTIL - 1);
}

int paste_add_event(struct pastes *pastes, struct paste_host *host, struct log_event *event,
		    struct error *error)
{
	if (event->clock == CLOCK_UPTIME)
		follow_uptime(host, event);
	if (event->clock != CLOCK_NONE)
		host->log_until = (maybe_time)KNOWN(MAX(host->log_until.value, event->time));
	if (event->kind == LOG_OTHER)
		return 0;
	if (++pastes->event_count > PASTE_MAX_EVENTS)
		return error_set(error, -E2BIG, "the logs have more than %d lines about links",
				 PASTE_MAX_EVENTS);
	host->worst_clock = MAX(host->worst_clock, event->clock);
	event->order = host->events.count;
	ARRAY_ADD(host->events, *event);
	return 0;
}

static int compare_events(const void *a, const void *b)
{
	const struct log_event *left = a, *right = b;

	return COMPARE(left->time, right->time) ?: COMPARE(left->order, right->order);
}

static int compare_downs(const void *a, const void *b)
{
	return compare_events(((const struct logged_down *)a)->event,
			      ((const struct logged_down *)b)->event);
}

static void count_others(struct logged_down *downs, size_t count, size_t index)
{
	const struct paste_host *hosts[2 * NEIGHBOURS + 1] = { downs[index].host };
	size_t first = index, found = 1;

	while (first && index - first < NEIGHBOURS &&
	       downs[index].event->time - downs[first - 1].event->time <= SAME_MOMENT)
		first--;
	for (size_t i = first; i < MIN(count, index + NEIGHBOURS) && found <= 64 &&
			       downs[i].event->time - downs[index].event->time <= SAME_MOMENT;
	     i++) {
		size_t known = 0;

		while (known < found && hosts[known] != downs[i].host)
			known++;
		hosts[known] = downs[i].host;
		found += known == found;
	}
	/* Two may be chance, or the two ends of one cable. */
	downs[index].event->other_hosts = found > 2 ? (int64_t)found - 1 : 0;
}

void pastes_conclude(struct pastes *pastes)
{
	ARRAY_OF(struct logged_down) downs = {};

	MAP_EACH(entry, pastes->hosts.all) {
		struct paste_host *host = entry->value;

		ARRAY_SORT(host->events, compare_events);
		ARRAY_EACH(event, host->events)
			if (event->kind == LOG_DOWN && event->clock < CLOCK_UPTIME)
				ARRAY_ADD(downs, { event, host });
	}
	ARRAY_SORT(downs, compare_downs);
	for (size_t i = 0; i < downs.count; i++)
		count_others(downs.items, downs.count, i);
	ARRAY_CLEAR(downs);
}
