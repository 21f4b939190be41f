// SPDX-License-Identifier: GPL-2.0-or-later
/* Downs that came together, and so have a cause outside the link. */
#include "zffleet/analysis/fleet.h"

/* Wide enough for the hosts' clocks, and for a switch that closes its ports one by one. */
#define SWITCH_WINDOW (10 * SECOND)
#define FEWEST_HOSTS 3
/* Links with no known neighbour are one large group, in which chance meetings are likelier. */
#define FEWEST_HOSTS_UNNAMED 5

/* Inferred downs share the time at which they were noticed, which proves nothing. */
bool down_is_onset(const struct down *down)
{
	return down->begins_episode && down->period.since - down->earliest <= SWITCH_WINDOW;
}

static int compare_by_switch(const void *a, const void *b)
{
	const struct onset *left = a, *right = b;

	return strcmp(left->switch_name ?: "", right->switch_name ?: "")
		       ?: COMPARE(left->time, right->time);
}

static int compare_by_host(const void *a, const void *b)
{
	const struct onset *left = a, *right = b;

	return COMPARE(left->host, right->host) ?: COMPARE(left->time, right->time);
}

/* The rest of the episode has the same cause. */
static void mark(struct onset *onset, enum correlation correlation, size_t event)
{
	onset->correlation = correlation;
	if (!onset->link)
		return;

	const struct down *end =
		onset->link->timeline.downs.items + onset->link->timeline.downs.count;

	for (const struct down *down = onset->down;
	     down < end && (down == onset->down || !down->begins_episode); down++) {
		cause_of(onset->link, down)->correlation = correlation;
		cause_of(onset->link, down)->event = event;
	}
}

static size_t count_hosts(const struct onset *onsets, size_t count)
{
	struct map hosts = {};

	for (size_t i = 0; i < count; i++)
		(void)map_obtain(&hosts, onsets[i].host);
	count = hosts.count;
	map_clear(&hosts, NULL);
	return count;
}

static void find_switch_events(struct fleet *fleet, struct onset *onsets, size_t count)
{
	for (size_t start = 0, end; start < count; start = end) {
		const char *name = onsets[start].switch_name;
		int64_t time = onsets[start].time;
		size_t fewest = name ? FEWEST_HOSTS : FEWEST_HOSTS_UNNAMED;

		for (end = start + 1; end < count && onsets[end].switch_name == name &&
				      onsets[end].time - time <= SWITCH_WINDOW;)
			end++;
		if (end - start < fewest || count_hosts(onsets + start, end - start) < fewest) {
			end = start + 1;
			continue;
		}
		while (end < count && onsets[end].switch_name == name &&
		       onsets[end].time - onsets[end - 1].time <= TOGETHER)
			end++;
		for (size_t i = start; i < end; i++)
			mark(&onsets[i], WITH_SWITCH, fleet->events.count);
		ARRAY_ADD(fleet->events,
			  (struct switch_event){ name, time,
						 count_hosts(onsets + start, end - start),
						 end - start });
	}
}

static void find_host_events(struct onset *onsets, size_t count)
{
	struct onset *last = NULL;

	for (size_t i = 0; i < count; i++) {
		struct onset *onset = &onsets[i];

		if (onset->correlation == WITH_SWITCH)
			continue;
		if (last && last->host == onset->host && onset->time - last->time <= TOGETHER) {
			mark(last, WITH_HOST, 0);
			mark(onset, WITH_HOST, 0);
		}
		last = onset;
	}
}

void fleet_correlate(struct fleet *fleet)
{
	ARRAY_OF(struct onset) onsets = {};

	ARRAY_CLEAR(fleet->events);
	ARRAY_EACH(other, fleet->other_onsets)
		ARRAY_ADD(onsets, *other);
	ARRAY_EACH(link, fleet->links)
		ARRAY_EACH(down, link->timeline.downs)
			if (down_is_onset(down))
				ARRAY_ADD(onsets, { link->host, link->switch_name,
						    down->period.since, ALONE, link, down });
	ARRAY_SORT(onsets, compare_by_switch);
	find_switch_events(fleet, onsets.items, onsets.count);
	ARRAY_SORT(onsets, compare_by_host);
	find_host_events(onsets.items, onsets.count);
	free(onsets.items);
}
