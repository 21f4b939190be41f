// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/analysis/summary.h"

#include "base/timestamp.h"

/* A description that holds for less, as in a reboot, is only a busy time. */
#define LASTING (30 * MINUTE)
/* Busy times that are closer share a row. */
#define JOINED_WITHIN EPISODE_GAP

void summary_cleanup(struct summary *summary)
{
	free(summary->idle_times.items);
	free(summary->busy_times.items);
	free(summary->descriptions.items);
}

static void add_busy(struct summary *summary, int64_t since, int64_t until, bool is_fault)
{
	ARRAY_ADD(summary->busy_times, { { MIN(since, until), MAX(since, until) }, is_fault });
}

/* The servers count the links of a part by the link, and those of a firmware by the installation.
 * That is right unless the optic changes, or a firmware comes back. */
static bool upsets_the_count(const struct timeline *timeline, const struct installation *next)
{
	for (const struct installation *earlier = next;
	     earlier > timeline->installations.items && !earlier->swapped_in;)
		if ((--earlier)->firmware == next->firmware)
			return true;
	return next->swapped_in;
}

static void find_busy_times(struct summary *summary, const struct fleet_link *link)
{
	const struct timeline *timeline = &link->timeline;

	ARRAY_EACH(down, timeline->downs)
		add_busy(summary, down->earliest, MAX(down->period.since, down->period.until),
			 !down->planned);
	ARRAY_EACH(gap, timeline->gaps)
		add_busy(summary, gap->period.since, gap->period.until, false);
	ARRAY_EACH(member, timeline->members)
		ARRAY_EACH(booked, member->maintenances)
			add_busy(summary, booked->since, booked->until, false);
	ARRAY_EACH(record, link->incidents) {
		struct period period = incident_period(*record);

		add_busy(summary, period.since,
			 (*record)->incident.closed ? period.until : TIMESTAMP_MAX, true);
		/* A case belongs to the time of its latest record. */
		add_busy(summary, (*record)->at.wall, (*record)->at.wall, true);
	}
	ARRAY_EACH(each, timeline->installations)
		if (upsets_the_count(timeline, each))
			add_busy(summary, each->period.since, each->period.since, true);
}

/* Faults first. */
static int compare_busy_times(const void *a, const void *b)
{
	const struct busy_time *left = a, *right = b;

	return COMPARE(right->is_fault, left->is_fault)
		       ?: period_compare(&left->period, &right->period);
}

static void join_busy_times(struct summary *summary)
{
	struct busy_time *last = NULL;

	ARRAY_SORT(summary->busy_times, compare_busy_times);
	ARRAY_EACH(busy, summary->busy_times)
		if (last && last->is_fault == busy->is_fault &&
		    busy->period.since <= last->period.until + JOINED_WITHIN) {
			last->period.until = MAX(last->period.until, busy->period.until);
		} else {
			last = last ? last + 1 : summary->busy_times.items;
			*last = *busy;
		}
	summary->busy_times.count = last ? last + 1 - summary->busy_times.items : 0;
}

/* No sum includes a link in the time of its fault, so a storm needs no row for each flap. */
static bool is_within_fault(const struct summary *summary, struct period period)
{
	size_t count = ARRAY_COUNT_WHILE(busy, summary->busy_times,
					 busy->is_fault && busy->period.since <= period.since);

	return count && summary->busy_times.items[count - 1].period.until >= period.until;
}

static void add_idle(struct summary *summary, struct period period, size_t installation)
{
	if (period.since < period.until && !is_within_fault(summary, period))
		ARRAY_ADD(summary->idle_times, { period, installation, 0 });
}

static void find_idle_times(struct summary *summary, const struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->installations.count; i++) {
		struct period rest = timeline->installations.items[i].period;

		ARRAY_EACH(use, timeline->in_use) {
			add_idle(summary,
				 (struct period){ rest.since, MIN(use->since, rest.until) }, i);
			rest.since = MAX(rest.since, use->until);
		}
		add_idle(summary, rest, i);
	}

	size_t lasting = summary->idle_times.count, next = 0;

	/* Most planned downs begin an idle time, and share its row. */
	ARRAY_EACH(down, timeline->downs) {
		struct idle_time *idle = summary->idle_times.items;
		int64_t time = down->period.since;

		if (!down->planned || !down->count)
			continue;
		while (next < lasting && idle[next].period.since < time)
			next++;
		if (next < lasting && idle[next].period.since == time &&
		    idle[next].installation == down->installation)
			idle[next].planned_downs += down->count;
		else
			ARRAY_ADD(summary->idle_times,
				  { { time, time }, down->installation, down->count });
	}
}

static bool describes_the_same(const struct description *a, const struct description *b)
{
	return a->port.kind == b->port.kind && a->port.flags == b->port.flags &&
	       a->port.count == b->port.count && a->health_count == b->health_count &&
	       !memcmp(a->port.texts, b->port.texts, sizeof(a->port.texts));
}

/* One without a kind says that there is none from then on. */
static void describe(struct summary *summary, const struct description *next)
{
	int64_t now = next->period.since;

	if (summary->descriptions.count) {
		struct description *last =
			&summary->descriptions.items[summary->descriptions.count - 1];

		if (describes_the_same(last, next))
			return;
		last->period.until = now;
		if (now - last->period.since < LASTING) {
			add_busy(summary, last->period.since, now, false);
			if (--summary->descriptions.count && describes_the_same(--last, next)) {
				last->period.until = NEVER;
				return;
			}
		}
	}
	ARRAY_ADD(summary->descriptions, *next);
}

static struct fact port_at(const struct fleet_link *link, int64_t now, const char *traits)
{
	const struct timeline *timeline = &link->timeline;
	const struct installation *optic = installation_at(link, now);
	int state = timeline_track(timeline, 0, now)->up ? IS_UP : IS_DOWN;

	return (struct fact){ .kind = FACT_PORT,
			      .flags = timeline->state_known ? state : 0,
			      .count = optic->lanes,
			      .texts = { link->name, optic->vendor, optic->part, optic->serial,
					 optic->firmware, link->switch_name, link->switch_port,
					 traits } };
}

/* A port that is split has none, since each child has traits of its own. */
static void find_descriptions(struct summary *summary, const struct fleet_link *link)
{
	const struct fact *latest = NULL;
	uint32_t children = 0;
	int64_t now = 0, health_count = 0;
	size_t kept = 0;

	ARRAY_EACH(fact, link->facts) {
		uint32_t bit = fact->member ? 1U << fact->member : 0;

		now = MAX(now, fact->time);
		if (fact->kind == FACT_PORT) {
			children = fact->flags & IS_ABSENT ? children & ~bit : children | bit;
			latest = fact->member ? latest : fact;
		}
		if (fact->kind == FACT_HEALTH && !fact->member)
			health_count = fact->count;

		struct description next = { { now, NEVER }, .health_count = health_count };

		if (latest && !children)
			next.port = port_at(link, now, latest->texts[FACT_DETAIL]);
		describe(summary, &next);
	}
	ARRAY_EACH(description, summary->descriptions) {
		if (description->period.until == NEVER && link->timeline.absent)
			description->port.flags = IS_ABSENT;
		if (description->port.kind)
			summary->descriptions.items[kept++] = *description;
	}
	summary->descriptions.count = kept;
}

void summary_make(struct summary *summary, const struct fleet *fleet, struct fleet_link *link)
{
	struct period *latest = NULL;

	ARRAY_EACH(heard, link->timeline.heard)
		latest = !latest || heard->until > latest->until ? heard : latest;
	if (latest)
		latest->until = TIMESTAMP_MAX;
	link_settle(fleet, link);
	find_descriptions(summary, link);
	find_busy_times(summary, link);
	join_busy_times(summary);
	find_idle_times(summary, &link->timeline);
}
