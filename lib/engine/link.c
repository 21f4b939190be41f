// SPDX-License-Identifier: GPL-2.0-or-later
/* The state of a link, and which of its downs count. */
#include "base/text.h"
#include "engine/state.h"

/* A snapshot normally settles a down within milliseconds; this is for when none comes. */
#define SETTLE_TIMEOUT (10 * SECOND)
/* A link that we or an operator bounced has so long to come back. */
#define TRAINING_TIME (5 * MINUTE)
#define BUCKET (DAY / DAY_BUCKETS)

/* Never negative, although the engine's clock starts at 0 and a late record can be before that. */
static int64_t bucket_of(int64_t at)
{
	return (at - LONG_AGO) / BUCKET;
}

int64_t link_flaps_today(const struct link *link, int64_t now)
{
	int64_t count = 0;

	for (int64_t bucket = bucket_of(now) - DAY_BUCKETS + 1;
	     bucket <= bucket_of(link->last_flap_at); bucket++)
		count += link->day[bucket % DAY_BUCKETS];
	return count;
}

static void count_flaps(const struct engine *engine, struct port_state *port, int64_t at,
			uint32_t count)
{
	struct link *link = &port->link;
	bool in_grace = engine->policy.grace_us && at < link->grace_until;

	at = at < link->last_flap_at ? link->last_flap_at : at;
	tally_add(&link->flaps,
		  (struct tally_entry){ .at = at, .count = count, .in_grace = in_grace });
	if (at - link->last_flap_at > EPISODE_GAP || link->episode_over)
		tally_add(&link->episodes,
			  (struct tally_entry){ .at = at, .count = 1, .in_grace = in_grace });
	link->episode_over = false;

	for (int64_t bucket = bucket_of(at);
	     bucket > bucket_of(link->last_flap_at) && bucket > bucket_of(at) - DAY_BUCKETS;
	     bucket--)
		link->day[bucket % DAY_BUCKETS] = 0;
	link->day[bucket_of(at) % DAY_BUCKETS] += count;
	link->flaps_total += engine->recalling ? 0 : count;
	link->last_flap_at = at;
	link->last_flap_wall = wall_time_of(engine, at);
	incident_add_flaps(engine, port, at, count);
}

static void settle(const struct engine *engine, struct port_state *port)
{
	if (port->link.unsettled)
		count_flaps(engine, port, port->link.unsettled_at, port->link.unsettled);
	port->link.unsettled = 0;
}

static void set_link(struct link *link, bool up, int64_t at)
{
	if (link->up != up) {
		link->changed_at = at;
		link->bounced |= link->seen_up;
	}
	if (up && !link->up)
		link->up_at = at;
	link->up = up;
	link->seen_up |= up;
	if (up)
		link->closed = link->absent = false;
}

static void on_down(const struct engine *engine, struct port_state *port,
		    const struct record *record, int64_t at)
{
	struct link *link = &port->link;

	set_link(link, true, at);
	set_link(link, false, at);
	link->planned = json_get_flag(record->body, "planned") || maintenance_at(port, at) ||
			family_is_reshaping(engine, port);
	link->excused_until = at + TRAINING_TIME;
	if (link->planned)
		return;

	if (!link->unsettled)
		link->unsettled_at = at;
	if (!json_get_flag(record->body, "provisional")) {
		settle(engine, port);
		count_flaps(engine, port, at, record_count(record));
	} else {
		link->unsettled++;
	}
}

static void on_port(const struct engine *engine, struct link *link, const json_t *body, int64_t at)
{
	const char *state = json_get_text(body, "link");
	bool was_closed = link->closed, was_absent = link->absent;

	if (text_equal(json_get_text(body, "change"), "found"))
		link->grace_until = at + engine->policy.grace_us;
	link->elsewhere = json_object_get(body, "netns");
	link->closed = text_equal(json_get_text(body, "admin"), "down");
	link->open = text_equal(json_get_text(body, "admin"), "up");
	link->absent = text_equal(state, "absent");
	if (json_get_text(body, "fec"))
		link->other_fec = !text_equal(json_get_text(body, "fec"), "rs544");
	if (json_get_integer(body, "speed_mbps", 0) > 0 && !link->absent) {
		link->speed_mbps = MIN(json_get_integer(body, "speed_mbps", 0), INT32_MAX);
		link->speed_at = at;
	}
	if (!state)
		return;

	/* Only a link-down record says that a link failed. Here it was merely found down. */
	if (link->up || was_closed || link->closed || was_absent) {
		link->planned = true;
		link->excused_until = at + TRAINING_TIME;
	}
	set_link(link, text_equal(state, "up"), at);
}

void link_on_record(const struct engine *engine, struct port_state *port,
		    const struct record *record, int64_t at)
{
	struct link *link = &port->link;

	switch (record->type) {
	case RECORD_PORT:
		on_port(engine, link, record->body, at);
		break;
	case RECORD_LINK_DOWN:
		on_down(engine, port, record, at);
		break;
	case RECORD_LINK_UP:
		set_link(link, true, at);
		link->bounced = true;
		break;
	case RECORD_SNAPSHOT:
		/* It was taken under the lock of any reconfiguration, whose notice came first. */
		settle(engine, port);
		break;
	case RECORD_RECONFIGURE:
		link->planned |= link->unsettled > 0;
		link->unsettled = 0;
		break;
	default:
		break;
	}
}

static void expire_plan(const struct engine *engine, struct port_state *port)
{
	struct link *link = &port->link;
	int64_t due =
		MAX(link->excused_until, engine->policy.grace_us ? link->grace_until : LONG_AGO);

	if (!link->planned || link->up || !link->seen_up || !link->open || link->absent ||
	    maintenance_at(port, engine->now) || family_is_reshaping(engine, port))
		return;
	wake_at(engine, port, due);
	if (engine->now >= due) {
		link->planned = false;
		link->changed_at = due;
	}
}

void link_update(const struct engine *engine, struct port_state *port)
{
	expire_plan(engine, port);
	if (engine->now >= port->link.unsettled_at + SETTLE_TIMEOUT)
		settle(engine, port);
	if (port->link.unsettled)
		wake_at(engine, port, port->link.unsettled_at + SETTLE_TIMEOUT);
}

bool link_is_failed(const struct link *link)
{
	return link->seen_up && !link->up && !link->planned && !link->unsettled;
}

bool link_in_grace(const struct engine *engine, const struct port_state *port)
{
	return engine->policy.grace_us && engine->now < port->link.grace_until;
}

void link_excuse(const struct engine *engine, struct port_state *port, int64_t from, int64_t until)
{
	struct link *link = &port->link;
	const struct tally_entry *flap;

	for (size_t age = 0; (flap = tally_back(&link->flaps, age)); age++) {
		uint32_t *bucket = &link->day[bucket_of(flap->at) % DAY_BUCKETS];

		if (flap->at >= from && flap->at <= until &&
		    bucket_of(flap->at) > bucket_of(link->last_flap_at) - DAY_BUCKETS)
			*bucket -= MIN(*bucket, flap->count);
	}
	tally_remove(&link->flaps, from, until);
	tally_remove(&link->episodes, from, until);
	tally_remove(&link->lossy_minutes, from, until);

	flap = tally_back(&link->flaps, 0);
	link->last_flap_at = flap ? flap->at : LONG_AGO;
	link->last_flap_wall = flap ? wall_time_of(engine, flap->at) : 0;
	if (link->changed_at >= from && link->changed_at <= until) {
		link->planned = true;
		link->excused_until = until;
		link->unsettled = 0;
	}
}
