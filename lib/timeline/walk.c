// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/walk.h"

/* A split or a join whose end is missing from the records excuses downs for no longer than this. */
#define RESHAPE_LONGEST (15 * MINUTE)

static void add_gap(struct timeline_walk *walk, int member, struct period period, const char *why)
{
	if (period.since > period.until)
		return;
	ARRAY_ADD(walk->timeline->gaps, (struct gap){ period, why ?: "a gap", member });
}

/* NULL if it has none. */
static struct down *open_down(const struct timeline_walk *walk, int index)
{
	size_t number = walk->members[index].down;

	return number ? &walk->timeline->downs.items[number - 1] : NULL;
}

static void end_down(struct timeline_walk *walk, int index, int64_t time)
{
	struct down *down = open_down(walk, index);

	if (!down)
		return;
	down->period.until = MAX(time, down->period.since);
	down->open = false;
	walk->members[index].down = 0;
	walk->members[index].maybe_up_at = 0;
}

static struct down *begin_down(struct timeline_walk *walk, int index, int64_t earliest,
			       int64_t time)
{
	struct timeline *timeline = walk->timeline;

	end_down(walk, index, earliest);
	walk->members[index].down = timeline->downs.count + 1;
	return ARRAY_ADD(timeline->downs,
			 (struct down){ .period = { time, time },
					.earliest = MIN(earliest, time),
					.name = walk->members[index].name,
					.installation = timeline->installations.count - 1,
					.member = index,
					.open = true });
}

/* Of the member's maintenances and its parent's, or NEVER. */
static int64_t next_maintenance(struct timeline *timeline, int index, int64_t after)
{
	int64_t next = NEVER;

	for (int own = 0; own <= 1; own++) {
		const struct member_history *history = timeline_member(timeline, own ? index : 0);

		ARRAY_EACH(booked, history->maintenances)
			if (booked->since > after)
				next = MIN(next, booked->since);
	}
	return next;
}

/* Do what the engine's deadlines did since the last fact. */
static void run_deadlines(struct timeline_walk *walk, int index, int64_t now)
{
	struct track *track = &walk->members[index].track;

	if (now >= track->unsettled_at + SETTLE_TIMEOUT)
		(void)track_settle(track);
	for (int64_t at = walk->last_at; at <= now && track_expiry(track) != NEVER;) {
		const struct maintenance *booked = timeline_maintenance(walk->timeline, index, at);
		int64_t due = MAX(MAX(track_expiry(track), walk->reshape.until), at);
		int64_t next = next_maintenance(walk->timeline, index, at);
		const struct down *down = open_down(walk, index);

		if (booked && booked->in_retrospect && due >= booked->until) {
			track_excuse(track, booked->since, booked->until);
			next = booked->until;
		} else if (booked) {
			track_maintenance_until(track, booked->until);
			next = booked->until;
		} else if (due < next && due <= now) {
			track_expire(track, due);
			if (!down || down->planned)
				(void)begin_down(walk, index, due, due);
		}
		at = next;
	}
}

static void keep_state(struct timeline_walk *walk, int index, int64_t since)
{
	struct member_history *history = timeline_member(walk->timeline, index);

	ARRAY_ADD(history->states, (struct track_state){ since, walk->members[index].track });
}

/* The track has taken a record that says whether the link is up. */
static void follow_track(struct timeline_walk *walk, const struct fact *fact)
{
	struct walked_member *member = &walk->members[fact->member];
	bool up = member->track.up, any = false;

	if (fact->kind != FACT_PORT || !member->stated || up != member->in_use) {
		keep_state(walk, fact->member, fact->time);
		member->by_edge = fact->kind != FACT_PORT;
	}
	member->in_use = up;
	member->stated = walk->timeline->state_known = true;
	if (up)
		end_down(walk, fact->member, fact->time);
	for (int i = 0; i < walk->member_count; i++) {
		struct walked_member *other = &walk->members[i];

		/* The port and its children are never up at once: one takes over from the other. */
		if (up && !i != !fact->member) {
			end_down(walk, i, fact->time);
			other->in_use = false;
			if (!other->track.up)
				track_port(&other->track, other->track.admin, LINK_ABSENT,
					   fact->time);
		}
		any |= other->in_use;
	}
	if (any && walk->idle_since != NEVER)
		ARRAY_ADD(walk->idle, (struct period){ walk->idle_since, walk->now });
	walk->idle_since = any ? NEVER : MIN(walk->idle_since, walk->now);
}

/* A fleet's database may have a storm both as it was pushed and as the host thinned it later. */
static void forget_repeats(struct timeline_walk *walk, const struct fact *thinned)
{
	end_down(walk, thinned->member, thinned->time);
	for (size_t i = walk->timeline->downs.count; i--;) {
		struct down *down = &walk->timeline->downs.items[i];

		if (down->member != thinned->member)
			continue;
		if (down->period.since < thinned->other_time || down->period.since > thinned->time)
			break;
		down->count = down->of_host = down->earlier_us = 0;
		down->period.until = down->period.since;
	}
}

static void on_down(struct timeline_walk *walk, const struct fact *fact)
{
	struct track *track = &walk->members[fact->member].track;
	struct fact up = { .kind = FACT_UP,
			   .member = fact->member,
			   .time = walk->members[fact->member].maybe_up_at };

	if (up.time) {
		track_up(track, up.time);
		follow_track(walk, &up);
	}
	if (fact->flags & IS_THINNED)
		forget_repeats(walk, fact);
	if (open_down(walk, fact->member))
		open_down(walk, fact->member)->unended = true;

	struct down *down = begin_down(walk, fact->member, fact->other_time, fact->time);

	down->count = fact->count;
	down->planned = fact->flags & IS_PLANNED || fact->time < walk->reshape.until ||
			timeline_maintenance(walk->timeline, fact->member, fact->time);
	down->provisional = !down->planned && fact->flags & IS_PROVISIONAL;
	if (track_down(track, fact->time, down->planned, down->provisional ? down->count : 0))
		(void)track_settle(track);
	follow_track(walk, fact);
}

static void on_up(struct timeline_walk *walk, const struct fact *fact)
{
	int64_t since = walk->timeline->watched.since;

	/* The up that it took the place of may have ended the down already. */
	for (size_t i = fact->count ? walk->timeline->downs.count : 0; i--;) {
		struct down *down = &walk->timeline->downs.items[i];

		if (down->member != fact->member)
			continue;
		down->earlier_us = MAX(fact->count - (fact->time - down->period.since), 0);
		break;
	}
	/* Part of an export can begin in the middle of an outage. */
	if (!walk->timeline->state_known && since < fact->time) {
		add_gap(walk, fact->member, (struct period){ since, fact->time },
			"a link was already down when the records begin");
		keep_state(walk, fact->member, 0);
	}
	track_up(&walk->members[fact->member].track, fact->time);
	follow_track(walk, fact);
}

static void on_reconfigure(struct timeline_walk *walk, const struct fact *fact)
{
	struct track *track = &walk->members[fact->member].track;
	uint32_t left = track->unsettled;

	for (size_t i = walk->timeline->downs.count; left && i--;) {
		struct down *down = &walk->timeline->downs.items[i];

		if (down->member == fact->member && down->provisional) {
			down->planned = true;
			left -= MIN(left, down->count);
		}
	}
	track_reconfigure(track);
}

static void on_host_cause(struct timeline_walk *walk, const struct fact *fact)
{
	int64_t left = fact->count;

	for (size_t i = walk->timeline->downs.count; left > 0 && i--;) {
		struct down *down = &walk->timeline->downs.items[i];

		if (down->member != fact->member || down->planned)
			continue;
		if (down->period.since < fact->other_time)
			break;

		int64_t count = MIN(left, down->count - down->of_host);

		down->of_host += count;
		left -= count;
	}
	(void)track_disown(&walk->members[fact->member].track, fact->count);
}

/* The daemon says that it is now. What ends later was stamped by a clock that ran ahead, and would
 * hide all that follows. That is certain only if that end is far off, or has still not come. */
static void come_back_to(struct timeline_walk *walk, int64_t now)
{
	struct timeline *timeline = walk->timeline;
	int64_t limit = MAX(MIN(now + DAY, timeline->watched.until), now) + RESUME_TIME;

	if (walk->now <= limit)
		return;
	ARRAY_EACH(gap, timeline->gaps)
		if (gap->period.until > limit && gap->period.since <= now)
			gap->period.until = now;
	ARRAY_EACH(down, timeline->downs)
		if (down->period.until > limit && down->period.since <= now)
			down->period.until = now;
	ARRAY_EACH(idle, walk->idle)
		idle->until = idle->until > limit ? MAX(idle->since, now) : idle->until;
	walk->idle_since = walk->idle_since == NEVER ? NEVER : MIN(walk->idle_since, now);
	walk->now = now;
}

/* Found with no gap before it: the host was reimaged, or its past came from an import. */
static void on_found(struct timeline_walk *walk, const struct fact *fact)
{
	const struct walked_member *member = &walk->members[fact->member];
	int64_t heard = member->last_at;

	if (!member->described || member->track.absent ||
	    llabs(fact->time - member->gap_at) <= RESUME_TIME)
		return;
	ARRAY_EACH(period, walk->timeline->heard)
		if (period->until < fact->time)
			heard = MAX(heard, period->until);
	if (heard < fact->time)
		add_gap(walk, fact->member, (struct period){ heard, fact->time },
			"the port was not watched");
	if (fact->flags & IS_UP)
		end_down(walk, fact->member, heard);
}

/* While a port cannot show its faults, that it shows none is no answer. Nor is it from one that has
 * been of no use since it was found. */
static void follow_blindness(struct timeline_walk *walk, int index, int flags, int64_t time)
{
	struct walked_member *member = &walk->members[index];
	int reasons = IS_STUCK | IS_UNREADABLE | (member->down ? 0 : IS_WAITING);
	int blind = flags & (IS_ABSENT | IS_ADMIN_DOWN) ? flags & IS_ELSEWHERE : flags & reasons;

	if (blind == member->blind)
		return;
	if (member->blind)
		add_gap(walk, index, (struct period){ member->blind_since, time },
			member->blind & IS_ELSEWHERE	? GAP_ELSEWHERE
			: member->blind & IS_UNREADABLE ? "the NIC did not answer"
			: member->blind & IS_WAITING	? "a port waited for the subnet manager"
							: "a counter was stuck at its top");
	member->blind = blind;
	member->blind_since = blind & IS_ELSEWHERE ? member->gone_at : time;
}

static void on_port(struct timeline_walk *walk, const struct fact *fact)
{
	struct walked_member *member = &walk->members[fact->member];
	enum link_state link = fact->flags & IS_UP	 ? LINK_UP
			       : fact->flags & IS_DOWN	 ? LINK_DOWN
			       : fact->flags & IS_ABSENT ? LINK_ABSENT
							 : LINK_UNSTATED;
	bool closed = fact->flags & IS_ADMIN_DOWN;

	if (fact->flags & IS_FOUND) {
		come_back_to(walk, fact->time);
		on_found(walk, fact);
	}
	member->gone_at = link == LINK_ABSENT ? member->gone_at ?: fact->time : 0;
	timeline_install(walk->timeline, fact, walk->now);
	track_port(&member->track, closed ? ADMIN_DOWN : ADMIN_UP, link, fact->time);
	member->described = true;
	follow_blindness(walk, fact->member, fact->flags, fact->time);

	const struct down *down = open_down(walk, fact->member);

	if (link == LINK_ABSENT && fact->member) {
		end_down(walk, fact->member, fact->time);
		member->health = HEALTH_UNKNOWN;
	}
	/* An outage ends when an operator closes the port, but not when a rule does. The health
	 * that follows tells which it was, if the records have the port's health. */
	if (closed && down && member->health_at < down->period.since)
		end_down(walk, fact->member, fact->time);
	if (link)
		follow_track(walk, fact);
}

/* An outage whose up is in the gap is known to have lasted only until that began. */
static void doubt_outages(struct timeline_walk *walk, const struct fact *gap)
{
	struct walked_member *member = &walk->members[gap->member];

	for (size_t i = walk->timeline->downs.count; i--;) {
		struct down *down = &walk->timeline->downs.items[i];
		int64_t known_until = MAX(gap->other_time, down->period.since);

		if (down->member != gap->member)
			continue;
		if (down->open)
			member->maybe_up_at = member->maybe_up_at ?: known_until;
		else if (down->unended ||
			 (down->period.since < gap->other_time && down->period.until <= gap->time))
			down->period.until = MIN(down->period.until, known_until);
		if (down->period.since < gap->other_time)
			break;
	}
}

static void on_gap(struct timeline_walk *walk, const struct fact *fact)
{
	struct walked_member *member = &walk->members[fact->member];
	const struct down *down = open_down(walk, fact->member);

	member->gap_at = fact->time;
	if (fact->flags & IS_HARMLESS)
		return;
	if (fact->flags & IS_CLOCK_SET)
		come_back_to(walk, fact->time);
	/* An outage goes on by the new clock, and does not span the years between the two. */
	if (fact->flags & IS_CLOCK_SET && down && llabs(fact->time - member->last_at) > DAY) {
		bool planned = down->planned;

		end_down(walk, fact->member, member->last_at);
		begin_down(walk, fact->member, fact->time, fact->time)->planned = planned;
	} else if (fact->flags & IS_OF_EVENTS) {
		doubt_outages(walk, fact);
	}
	add_gap(walk, fact->member, (struct period){ fact->other_time, fact->time },
		fact->texts[FACT_DETAIL]);

	/* A ledger that is trimmed keeps descriptions, but not the link-up that followed one. */
	if (fact->flags & IS_OF_EVENTS && member->stated && !member->track.up && !member->by_edge &&
	    !member->health && !member->track.absent && member->track.admin == ADMIN_UP) {
		track_up(&member->track, fact->time);
		follow_track(walk, fact);
	}
}

static void on_health(struct timeline_walk *walk, const struct fact *fact)
{
	struct walked_member *member = &walk->members[fact->member];

	member->health = fact->flags & IS_UNUSED     ? HEALTH_UNKNOWN
			 : fact->flags & IS_CRITICAL ? HEALTH_CRITICAL
			 : fact->flags & IS_WARNING  ? HEALTH_WARNING
						     : HEALTH_UNKNOWN;
	member->health_reason = fact->texts[FACT_DETAIL];
	member->health_at = fact->time;
	if (fact->flags & IS_UNUSED)
		end_down(walk, fact->member, fact->time);

	/* A NIC that stays away has failed, whether or not its link was seen to fall. */
	const struct down *down = open_down(walk, fact->member);
	int64_t since = member->gone_at && !timeline_maintenance(walk->timeline, fact->member,
								 member->gone_at)
				? member->gone_at
				: fact->time;

	if (fact->flags & IS_MISSING && fact->flags & IS_CRITICAL && (!down || down->planned))
		(void)begin_down(walk, fact->member, since, since);
}

/* It ends the port's excuse, and those of its children if it ends a maintenance. */
static void on_maintenance_end(struct timeline_walk *walk, const struct fact *fact)
{
	const struct member_history *history = timeline_member(walk->timeline, fact->member);
	bool any = false;

	ARRAY_EACH(booked, history->maintenances)
		any |= booked->until == fact->time;
	for (int i = 0; i < walk->member_count; i++) {
		struct track *track = &walk->members[i].track;

		if (i == fact->member || (any && !fact->member))
			track_maintenance_until(track, MIN(track->excused_until, fact->time));
	}
}

static void on_reshape(struct timeline_walk *walk, const struct fact *fact)
{
	if (!(fact->flags & IS_END)) {
		walk->reshape_id = fact->count;
		walk->reshape =
			(struct period){ fact->time - RESHAPE_TIME, fact->time + RESHAPE_LONGEST };
	} else if (walk->reshape.until && fact->count == walk->reshape_id) {
		walk->reshape.until = fact->time + (fact->flags & IS_UNTRIED ? 0 : RESHAPE_TIME);
	}
}

void walk_begin(struct timeline_walk *walk, struct timeline *timeline)
{
	*walk = (struct timeline_walk){ .timeline = timeline,
					.member_count = 1,
					.now = timeline->watched.since,
					.idle_since = NEVER };
	ARRAY_ADD(timeline->installations, (struct installation){ .period = timeline->watched });
}

void walk_step(struct timeline_walk *walk, const struct fact *fact)
{
	struct walked_member *member = &walk->members[fact->member];
	struct track *track = &member->track;

	walk->member_count = MAX(walk->member_count, fact->member + 1);
	for (int i = 0; i < walk->member_count; i++)
		run_deadlines(walk, i, fact->time);
	/* It must not come back if the host's clock is set back. */
	if (!period_has(walk->reshape, fact->time))
		walk->reshape = (struct period){};
	walk->now = MAX(walk->now, fact->time);
	member->name = fact->texts[FACT_NAME];

	if (fact->kind == FACT_PORT)
		on_port(walk, fact);
	else if (fact->kind == FACT_DOWN)
		on_down(walk, fact);
	else if (fact->kind == FACT_UP)
		on_up(walk, fact);
	else if (fact->kind == FACT_SNAPSHOT)
		(void)track_settle(track);
	else if (fact->kind == FACT_RECONFIGURE)
		on_reconfigure(walk, fact);
	else if (fact->kind == FACT_HOST_CAUSE)
		on_host_cause(walk, fact);
	else if (fact->kind == FACT_GAP)
		on_gap(walk, fact);
	else if (fact->kind == FACT_HEALTH)
		on_health(walk, fact);
	else if (fact->kind == FACT_RESHAPE)
		on_reshape(walk, fact);
	else if ((fact->kind == FACT_MAINTENANCE || fact->kind == FACT_VERIFIED) &&
		 fact->flags & IS_END)
		on_maintenance_end(walk, fact);

	/* Part of an export lacks the port's description, but would have one if it had been closed.
	 */
	track->admin = track->admin ?: ADMIN_UP;
	walk->last_at = member->last_at = fact->time;
}

static void find_use(struct timeline_walk *walk)
{
	struct timeline *timeline = walk->timeline;
	const struct member_history *port = timeline_member(timeline, 0);
	int64_t from = timeline->watched.since;

	ARRAY_EACH(gap, timeline->gaps)
		ARRAY_ADD(walk->idle, gap->period);
	ARRAY_EACH(booked, port->maintenances)
		if (booked->since < booked->until)
			ARRAY_ADD(walk->idle, (struct period){ booked->since, booked->until });
	ARRAY_ADD(walk->idle,
		  (struct period){ MIN(walk->idle_since, timeline->watched.until), NEVER });
	ARRAY_SORT(walk->idle, period_compare);
	ARRAY_EACH(idle, walk->idle) {
		if (idle->since > from)
			ARRAY_ADD(timeline->in_use, (struct period){ from, idle->since });
		from = MAX(from, idle->until);
	}
	ARRAY_CLEAR(walk->idle);
}

void walk_end(struct timeline_walk *walk)
{
	struct timeline *timeline = walk->timeline;
	int64_t end = timeline->watched.until;

	timeline->absent = walk->members[0].described;
	timeline->elsewhere = walk->members[0].blind & IS_ELSEWHERE;
	for (int i = 0; i < walk->member_count; i++) {
		const struct walked_member *member = &walk->members[i];

		run_deadlines(walk, i, end);
		follow_blindness(walk, i, 0, end);

		struct down *down = open_down(walk, i);

		if (down)
			down->period.until = MAX(down->period.since, end);
		timeline->absent &= member->track.absent || !member->described;
		if (member->health > timeline->health) {
			timeline->health = member->health;
			timeline->health_reason = member->health_reason;
		}
	}
	timeline->installations.items[timeline->installations.count - 1].period.until = end;
	timeline_find_episodes(timeline);
	find_use(walk);
}
