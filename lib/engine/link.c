// SPDX-License-Identifier: GPL-2.0-or-later
/* The state of a link, and which of its downs count. */
#include "engine/state.h"
#include "model/text.h"

/* A snapshot normally settles a down within milliseconds; this is for when none comes. */
#define SETTLE_TIMEOUT (10 * SECOND)
#define BUCKET (DAY / DAY_BUCKETS)

static void tally_add(struct tally *tally, struct tally_entry entry)
{
	if (tally->length == RULE_MAX_COUNT) {
		tally->first = (tally->first + 1) % RULE_MAX_COUNT;
		tally->length--;
	}
	tally->entries[(tally->first + tally->length++) % RULE_MAX_COUNT] = entry;
}

int64_t tally_since(const struct tally *tally, int64_t from, bool with_grace, int64_t *ret_oldest)
{
	int64_t count = 0;

	*ret_oldest = NEVER;
	for (size_t i = 0; i < tally->length; i++) {
		const struct tally_entry *entry =
			&tally->entries[(tally->first + i) % RULE_MAX_COUNT];

		if (entry->at < from || (entry->in_grace && !with_grace))
			continue;
		count += entry->count;
		if (entry->at < *ret_oldest)
			*ret_oldest = entry->at;
	}
	return count;
}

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
	tally_add(&link->flaps, (struct tally_entry){ at, count, in_grace });
	if (at - link->last_flap_at > EPISODE_GAP || link->episode_over)
		tally_add(&link->episodes, (struct tally_entry){ at, 1, in_grace });
	link->episode_over = false;

	for (int64_t bucket = bucket_of(at);
	     bucket > bucket_of(link->last_flap_at) && bucket > bucket_of(at) - DAY_BUCKETS;
	     bucket--)
		link->day[bucket % DAY_BUCKETS] = 0;
	link->day[bucket_of(at) % DAY_BUCKETS] += count;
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
	if (link->up != up)
		link->changed_at = at;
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
	link->planned = json_get_flag(record->body, "planned");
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
	bool was_closed = link->closed;

	if (text_equal(json_get_text(body, "change"), "found"))
		link->grace_until = at + engine->policy.grace_us;
	link->elsewhere = json_object_get(body, "netns");
	link->closed = text_equal(json_get_text(body, "admin"), "down");
	link->absent = text_equal(state, "absent");
	if (!state)
		return;

	/* Only a link-down record says that a link failed. Here it was merely found down. */
	if (link->up || was_closed || link->closed)
		link->planned = true;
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

void link_update(const struct engine *engine, struct port_state *port)
{
	if (engine->now >= port->link.unsettled_at + SETTLE_TIMEOUT)
		settle(engine, port);
	if (port->link.unsettled)
		wake_at(engine, port, port->link.unsettled_at + SETTLE_TIMEOUT);
}

bool link_is_failed(const struct link *link)
{
	return link->seen_up && !link->up && !link->planned && !link->unsettled;
}
