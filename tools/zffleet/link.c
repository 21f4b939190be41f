// SPDX-License-Identifier: GPL-2.0-or-later
/* From the facts of one link to its downs, optics, gaps and hours in use. */
#include "base/text.h"
#include "cli/incident.h"
#include "fleet.h"

/* Children of a split that drop within this time have had one flap. */
#define TOGETHER (2 * SECOND)

/* The port itself, or a child of its split. */
struct member {
	bool known, up, absent;
	size_t down; /* 1 + the index of its open down, or 0 */
	int64_t gap_at, last_at;
	int health;
	const char *health_reason;
};

struct maintenance {
	struct span span;
	int member;
};

struct walk {
	struct link *link;
	struct member members[MAX_MEMBERS];
	ARRAY_OF(struct maintenance) maintenance;
	ARRAY_OF(struct span) idle; /* the times that do not count as use */
	int64_t idle_since;	    /* NEVER while some member is up */
	int64_t now;		    /* never goes back, whatever the host's clock did */
	bool state_known;
};

static int compare_facts(const void *a, const void *b)
{
	const struct fact *left = a, *right = b;

	return COMPARE(left->seq, right->seq) ?: COMPARE(left->arrival, right->arrival);
}

static int compare_spans(const void *a, const void *b)
{
	const struct span *left = a, *right = b;

	return COMPARE(left->since, right->since) ?: COMPARE(left->until, right->until);
}

static void add_gap(struct walk *walk, int64_t since, int64_t until, const char *why)
{
	if (since >= until)
		return;
	ARRAY_ADD(walk->link->gaps, (struct gap){ { since, until }, why ?: "a gap" });
	ARRAY_ADD(walk->idle, (struct span){ since, until });
}

static void end_down(struct walk *walk, struct member *member, int64_t time)
{
	if (!member->down)
		return;

	struct down *down = &walk->link->downs.items[member->down - 1];

	down->span.until = MAX(time, down->span.since);
	down->open = false;
	member->down = 0;
}

static void set_up(struct walk *walk, const struct fact *fact, bool up)
{
	bool any = false;

	walk->members[fact->member].up = up;
	walk->state_known = true;
	for (int i = 0; i < MAX_MEMBERS; i++) {
		struct member *member = &walk->members[i];

		/* The port and its children are never up at once: one takes over from the other. */
		if (up && !i != !fact->member)
			member->up = false;
		if (up && (i == fact->member || !i != !fact->member))
			end_down(walk, member, fact->time);
		any |= member->up;
	}
	if (any && walk->idle_since != NEVER)
		ARRAY_ADD(walk->idle, (struct span){ walk->idle_since, walk->now });
	walk->idle_since = any ? NEVER : MIN(walk->idle_since, walk->now);
}

static void on_down(struct walk *walk, const struct fact *fact)
{
	struct member *member = &walk->members[fact->member];
	struct link *link = walk->link;

	end_down(walk, member, fact->other_time);
	ARRAY_ADD(link->downs, (struct down){ .span = { fact->time, fact->time },
					      .earliest = MIN(fact->other_time, fact->time),
					      .count = fact->count,
					      .name = fact->texts[FACT_NAME],
					      .stay = link->stays.count - 1,
					      .member = fact->member,
					      .planned = fact->flags & IS_PLANNED,
					      .provisional = fact->flags & IS_PROVISIONAL,
					      .open = true });
	member->down = link->downs.count;
	set_up(walk, fact, false);
}

/* Part of an export can begin in the middle of an outage. */
static void on_up(struct walk *walk, const struct fact *fact)
{
	if (!walk->state_known)
		add_gap(walk, walk->link->watched.since, fact->time,
			"a link was already down when the records begin");
	set_up(walk, fact, true);
}

static void on_reconfigure(struct link *link, const struct fact *fact)
{
	int64_t left = fact->count;

	for (size_t i = link->downs.count; i-- && left > 0;) {
		struct down *down = &link->downs.items[i];

		if (down->member != fact->member)
			continue;
		down->planned |= down->provisional;
		left -= down->count;
	}
}

static void on_optic(struct walk *walk, const struct fact *fact)
{
	struct link *link = walk->link;
	struct stay *last = &link->stays.items[link->stays.count - 1];
	struct stay next = { .span.since = walk->now,
			     .vendor = fact->texts[FACT_VENDOR],
			     .part = fact->texts[FACT_PART],
			     .serial = fact->texts[FACT_SERIAL],
			     .firmware = fact->texts[FACT_FIRMWARE],
			     .lanes = (int)fact->count };

	/* A port is found before its optic is read, and a busy optic is still there. */
	if (!next.serial && !next.part) {
		last->gone |= fact->flags & IS_DOWN;
		last->lanes = last->lanes ?: next.lanes;
		return;
	}
	next.swapped_in = (last->serial || last->part) && !same_optic(last, &next);
	if (!next.swapped_in &&
	    (!last->firmware || !next.firmware || last->firmware == next.firmware)) {
		next.span = last->span;
		next.firmware = next.firmware ?: last->firmware;
		next.lanes = next.lanes ?: last->lanes;
		next.swapped_in = last->swapped_in;
		*last = next;
		return;
	}
	/* The link may have come up a moment before the new optic was read. */
	for (size_t i = link->downs.count; next.swapped_in && i--;) {
		struct down *down = &link->downs.items[i];

		if (down->stay != link->stays.count - 1 ||
		    (!down->open && walk->now - down->span.until > EPISODE_GAP))
			break;
		down->swapped = true;
		if (!down->member)
			break;
	}
	last->span.until = walk->now;
	ARRAY_ADD(link->stays, next);
}

/* Found with no gap before it: the host was reimaged, and knows nothing of its past. */
static void on_found(struct walk *walk, const struct fact *fact)
{
	const struct member *member = &walk->members[0];
	int64_t heard = member->last_at;

	if (fact->member || !member->known || member->absent ||
	    llabs(fact->time - member->gap_at) <= SECOND)
		return;
	ARRAY_EACH(span, walk->link->heard)
		if (span->until < fact->time)
			heard = MAX(heard, span->until);
	add_gap(walk, heard, fact->time, "the port was not watched");
	end_down(walk, &walk->members[0], heard);
}

static void on_port(struct walk *walk, const struct fact *fact)
{
	struct member *member = &walk->members[fact->member];

	if (fact->flags & IS_FOUND)
		on_found(walk, fact);
	on_optic(walk, fact);
	member->known = true;
	member->absent = fact->flags & IS_ABSENT;
	if (member->absent && fact->member) {
		end_down(walk, member, fact->time);
		member->health = 0;
	}
	if (fact->flags & (IS_UP | IS_DOWN | IS_ABSENT))
		set_up(walk, fact, fact->flags & IS_UP);
}

static void on_maintenance(struct walk *walk, const struct fact *fact)
{
	if (!(fact->flags & IS_END)) {
		ARRAY_ADD(
			walk->maintenance,
			(struct maintenance){ { fact->other_time, fact->other_time + fact->count },
					      fact->member });
		return;
	}
	ARRAY_EACH(work, walk->maintenance)
		if (work->member == fact->member)
			work->span.until = MIN(work->span.until, fact->time);
}

static void on_incident(struct link *link, const struct fact *fact)
{
	json_t *incident = json_loads(fact->texts[FACT_DETAIL] ?: "", 0, NULL);

	link->incidents = link->incidents ?: must(json_object());
	json_put(link->incidents, json_get_text(incident, "id") ?: "", incident);
}

static void on_fact(struct walk *walk, const struct fact *fact)
{
	struct member *member = &walk->members[fact->member];
	struct link *link = walk->link;

	switch (fact->kind) {
	case FACT_PORT:
		on_port(walk, fact);
		break;
	case FACT_DOWN:
		on_down(walk, fact);
		break;
	case FACT_UP:
		on_up(walk, fact);
		break;
	case FACT_RECONFIGURE:
		on_reconfigure(link, fact);
		break;
	case FACT_GAP:
		member->gap_at = fact->time;
		if (!(fact->flags & IS_HARMLESS))
			add_gap(walk, fact->other_time, fact->time, fact->texts[FACT_DETAIL]);
		break;
	case FACT_MAINTENANCE:
		on_maintenance(walk, fact);
		break;
	case FACT_HEALTH:
		member->health =
			fact->flags & IS_UNUSED ? 0 : fact->flags & (IS_WARNING | IS_CRITICAL);
		member->health_reason = fact->texts[FACT_DETAIL];
		if (fact->flags & IS_UNUSED)
			end_down(walk, member, fact->time);
		break;
	case FACT_INCIDENT:
		on_incident(link, fact);
		break;
	case FACT_VERIFIED:
		link->verified_at = fact->time;
		break;
	default:
		break;
	}
}

static void note_names(struct link *link, const struct fact *fact)
{
	if (!fact->member || !link->name)
		link->name = fact->texts[FACT_NAME];
	if (fact->texts[FACT_SWITCH]) {
		link->switch_name = fact->texts[FACT_SWITCH];
		link->switch_port = fact->texts[FACT_SWITCH_PORT];
	}
}

/* Exports that overlap have some records twice. */
static bool is_repeat(const struct link *link, const struct fact *fact)
{
	for (const struct fact *other = fact;
	     other-- > link->facts.items && other->seq == fact->seq;)
		if (other->digest == fact->digest)
			return true;
	return false;
}

/* When the maintenance that covers the time ends, or -1. */
static int64_t excused_until(const struct walk *walk, int member, int64_t time)
{
	int64_t until = -1;

	ARRAY_EACH(work, walk->maintenance)
		if ((!work->member || work->member == member) &&
		    span_has(work->span, MAX(time, until)))
			until = work->span.until;
	return until;
}

static int compare_downs(const void *a, const void *b)
{
	const struct down *left = a, *right = b;

	return compare_spans(&left->span, &right->span) ?: left->member - right->member;
}

static void apply_maintenance(struct walk *walk)
{
	struct link *link = walk->link;

	for (size_t i = 0, count = link->downs.count; i < count; i++) {
		struct down *down = &link->downs.items[i], rest = *down;
		int64_t until = excused_until(walk, down->member, down->span.since);

		down->planned |= until >= 0;
		if (until < 0 || rest.planned || down->span.until <= until)
			continue;
		/* A link that the work has left down is a failure from then on. */
		down->span.until = rest.span.since = rest.earliest = until;
		down->open = false;
		rest.count = 1;
		ARRAY_ADD(link->downs, rest);
	}
	ARRAY_SORT(link->downs, compare_downs);
	ARRAY_EACH(work, walk->maintenance)
		if (!work->member && work->span.since < work->span.until)
			ARRAY_ADD(walk->idle, work->span);
}

static void find_episodes(struct link *link)
{
	const struct down *flap = NULL;
	uint32_t members = 0;

	ARRAY_EACH(down, link->downs) {
		if (down->planned)
			continue;
		down->echo = flap && !(members >> down->member & 1) &&
			     down->span.since - flap->span.since <= TOGETHER;
		members = (down->echo ? members : 0) | 1U << down->member;
		if (down->echo)
			continue;
		down->begins_episode = !flap || down->span.since - flap->span.until > EPISODE_GAP;
		flap = down;
	}
}

/* The first down that does not begin before the time. */
static size_t first_down_from(const struct link *link, int64_t time)
{
	size_t low = 0, high = link->downs.count;

	while (low < high)
		if (link->downs.items[(low + high) / 2].span.since < time)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low;
}

static void attach_incidents(struct walk *walk)
{
	struct link *link = walk->link;
	json_t *incident;
	const char *id;
	void *next;

	json_object_foreach_safe(link->incidents, next, id, incident)
	{
		int64_t since = incident_since(incident);
		int64_t until = incident_until(incident);

		if (json_get_flag(incident, "planned") || excused_until(walk, 0, since) >= until) {
			json_object_del(link->incidents, id);
			continue;
		}
		/* An open one is told only once a minute. */
		until += json_get_flag(incident, "closed") ? SECOND : EPISODE_GAP;
		for (size_t i = first_down_from(link, since - SECOND);
		     i < link->downs.count && link->downs.items[i].span.since <= until; i++)
			link->downs.items[i].incident = incident;
	}
}

/* Any down loses frames too, and the counters may show that in the next minute. */
static void find_losses(struct walk *walk)
{
	struct link *link = walk->link;

	ARRAY_EACH(fact, link->facts) {
		if (fact->kind != FACT_LOSS || excused_until(walk, fact->member, fact->time) >= 0 ||
		    (link->losses.count &&
		     link->losses.items[link->losses.count - 1] == fact->time))
			continue;

		size_t after = first_down_from(link, fact->time + MINUTE);

		if (!after || link->downs.items[after - 1].span.until < fact->time - 10 * SECOND)
			ARRAY_ADD(link->losses, fact->time);
	}
}

static void find_use(struct walk *walk)
{
	struct link *link = walk->link;
	int64_t from = link->watched.since;

	ARRAY_ADD(walk->idle, (struct span){ MIN(walk->idle_since, link->watched.until), NEVER });
	ARRAY_SORT(walk->idle, compare_spans);
	ARRAY_EACH(idle, walk->idle) {
		if (idle->since > from)
			ARRAY_ADD(link->in_use, (struct span){ from, idle->since });
		from = MAX(from, idle->until);
	}
}

static void finish_members(struct walk *walk)
{
	struct link *link = walk->link;

	link->absent = true;
	for (int i = 0; i < MAX_MEMBERS; i++) {
		const struct member *member = &walk->members[i];

		link->absent &= member->absent || (i && !member->known);
		if (member->down) {
			struct span *span = &link->downs.items[member->down - 1].span;

			span->until = MAX(span->since, link->watched.until);
		}
		if (member->health > link->health) {
			link->health = member->health;
			link->health_reason = member->health_reason;
		}
	}
	link->stays.items[link->stays.count - 1].span.until = link->watched.until;
}

void link_settle(struct link *link)
{
	struct walk walk = { .link = link, .idle_since = NEVER };

	link->watched = (struct span){ NEVER, 0 };
	ARRAY_EACH(span, link->heard) {
		link->watched.since = MIN(link->watched.since, span->since);
		link->watched.until = MAX(link->watched.until, span->until);
	}
	link->watched.since = MIN(link->watched.since, link->watched.until);
	walk.now = link->watched.since;
	ARRAY_ADD(link->stays, (struct stay){ .span = link->watched });

	ARRAY_SORT(link->facts, compare_facts);
	ARRAY_EACH(fact, link->facts) {
		if (fact->kind == FACT_LOSS || is_repeat(link, fact))
			continue;
		walk.now = MAX(walk.now, fact->time);
		note_names(link, fact);
		on_fact(&walk, fact);
		walk.members[fact->member].last_at = fact->time;
	}
	finish_members(&walk);
	apply_maintenance(&walk);
	find_episodes(link);
	attach_incidents(&walk);
	find_losses(&walk);
	find_use(&walk);

	free(walk.maintenance.items);
	free(walk.idle.items);
	free(TAKE(link->facts.items));
	link->facts.count = 0;
}
