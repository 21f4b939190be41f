// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/timeline.h"

void timeline_drop_tracks(struct timeline *timeline)
{
	ARRAY_EACH(member, timeline->members)
		ARRAY_CLEAR(member->states);
}

void timeline_clear(struct timeline *timeline)
{
	timeline_drop_tracks(timeline);
	ARRAY_EACH(member, timeline->members)
		free(member->maintenances.items);
	free(timeline->members.items);
	free(timeline->heard.items);
	free(timeline->gaps.items);
	free(timeline->in_use.items);
	free(timeline->installations.items);
	free(timeline->downs.items);
}

struct member_history *timeline_member(struct timeline *timeline, int member)
{
	while (timeline->members.count <= (size_t)member)
		ARRAY_ADD(timeline->members, (struct member_history){});
	return &timeline->members.items[member];
}

static const struct member_history *history_of(const struct timeline *timeline, int member)
{
	static const struct member_history empty;

	return (size_t)member < timeline->members.count ? &timeline->members.items[member] : &empty;
}

void timeline_book(struct timeline *timeline, const struct fact *fact)
{
	if (fact->kind != FACT_MAINTENANCE &&
	    !(fact->kind == FACT_VERIFIED && fact->flags & IS_END))
		return;

	maintenance_list *list = &timeline_member(timeline, fact->member)->maintenances;

	if (fact->flags & IS_END)
		(void)maintenance_end(list, fact->time, fact->kind == FACT_MAINTENANCE);
	else
		(void)maintenance_book(list, fact->other_time, fact->other_time + fact->count,
				       fact->texts[FACT_DETAIL], fact->time);
}

const struct maintenance *timeline_maintenance(const struct timeline *timeline, int member,
					       int64_t time)
{
	return maintenance_at(&history_of(timeline, member)->maintenances, time)
		       ?: maintenance_at(&history_of(timeline, 0)->maintenances, time);
}

const struct maintenance *timeline_excuse(const struct timeline *timeline, int member,
					  struct period period)
{
	const struct maintenance *first = timeline_maintenance(timeline, member, period.since);
	const struct maintenance *last = first;

	while (last && last->until < period.until)
		last = timeline_maintenance(timeline, member, last->until);
	return last ? first : NULL;
}

const struct maintenance *timeline_excuse_incident(const struct timeline *timeline,
						   const struct record *incident)
{
	return timeline_excuse(timeline, fact_of(incident).member, incident_period(incident));
}

const struct track *timeline_track(const struct timeline *timeline, int member, int64_t time)
{
	static const struct track unrecorded = { .up = true };
	const struct member_history *history = history_of(timeline, member);
	size_t count = ARRAY_COUNT_WHILE(state, history->states, state->since <= time);

	return count ? &history->states.items[count - 1].track : &unrecorded;
}

size_t timeline_installation(const struct timeline *timeline, int64_t time)
{
	size_t count = ARRAY_COUNT_WHILE(each, timeline->installations, each->period.since <= time);

	return count ? count - 1 : 0;
}

double timeline_hours_up(const struct timeline *timeline, struct period period)
{
	double hours = 0;

	ARRAY_EACH(use, timeline->in_use)
		hours += (double)period_overlap(*use, period) / HOUR;
	return hours;
}

int period_compare(const void *a, const void *b)
{
	const struct period *left = a, *right = b;

	return COMPARE(left->since, right->since) ?: COMPARE(left->until, right->until);
}

static int compare_downs(const void *a, const void *b)
{
	const struct down *left = a, *right = b;

	return period_compare(&left->period, &right->period) ?: left->member - right->member;
}

/* If an excuse ran out in a gap, and the link was up after it, nobody saw it fail. */
static bool is_unseen(const struct timeline *timeline, const struct down *down)
{
	if (down->count || down->open)
		return false;
	ARRAY_EACH(gap, timeline->gaps)
		if (gap->member == down->member && down->period.since >= gap->period.since &&
		    down->period.until <= gap->period.until + RESUME_TIME)
			return true;
	return down->period.since == down->period.until;
}

void timeline_find_episodes(struct timeline *timeline)
{
	const struct down *flap = NULL;
	uint32_t members = 0;
	size_t kept = 0;

	ARRAY_EACH(down, timeline->downs)
		if (!is_unseen(timeline, down))
			timeline->downs.items[kept++] = *down;
	timeline->downs.count = kept;
	ARRAY_SORT(timeline->downs, compare_downs);
	ARRAY_EACH(down, timeline->downs) {
		if (down->planned)
			continue;
		down->echo = flap && !(members >> down->member & 1) &&
			     !flap->count == !down->count &&
			     down->period.since - flap->period.since <= TOGETHER;
		members = (down->echo ? members : 0) | 1U << down->member;
		if (down->echo)
			continue;
		down->begins_episode =
			!flap || down->period.since - flap->period.until > EPISODE_GAP;
		flap = down;
	}
}
