// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/link/link.h"

#define BUCKET (DAY / DAY_BUCKETS)
/* A switch that has booted may bounce its ports while it applies its configuration. */
#define RESTART_SETTLING (2 * MINUTE)
/* Or later, but then just once. */
#define LATE_BOUNCE (5 * MINUTE)

void link_init(const struct engine_context *context, struct link *link, flaps_fn on_flaps)
{
	link->on_flaps = on_flaps;
	link->grace_until = context->now + context->policy.grace_us;
	link->last_flap_at = link->track.up_at = link->ours.reshaped_at = LONG_AGO;
	link->undecided_until = link->far_restart_ended_at = LONG_AGO;
}

void link_clear(struct link *link)
{
	ARRAY_CLEAR(link->flaps);
	ARRAY_CLEAR(link->episodes);
	ARRAY_CLEAR(link->maintenances);
}

bool link_in_grace(const struct engine_context *context, const struct link *link, int64_t at)
{
	return context->policy.grace_us && at < link->grace_until;
}

const struct maintenance *link_maintenance(const struct link *link, int64_t at)
{
	return maintenance_at(&link->maintenances, at)
		       ?: link->parent ? maintenance_at(&link->parent->maintenances, at)
				       : NULL;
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

static void count_flaps(const struct engine_context *context, struct link *link, int64_t at,
			uint32_t count)
{
	bool in_grace = link_in_grace(context, link, at);

	at = MAX(at, link->last_flap_at);

	const struct tally_entry *latest = tally_back(&link->episodes, 0);
	struct tally_entry entry = { .at = at, .count = count, .in_grace = in_grace };

	if (at <= link->far_restart_ended_at + (link->last_flap_at <= link->far_restart_ended_at
							? LATE_BOUNCE
							: RESTART_SETTLING))
		entry.blame = BLAME_FAR_RESTART;
	tally_add(&link->flaps, entry);
	entry.count = 1;
	if (!entry.blame && (at - link->last_flap_at > EPISODE_GAP || link->episode_over ||
			     (latest && latest->blame == BLAME_FAR_RESTART)))
		tally_add(&link->episodes, entry);
	link->episode_over = false;

	for (int64_t bucket = bucket_of(at);
	     bucket > bucket_of(link->last_flap_at) && bucket > bucket_of(at) - DAY_BUCKETS;
	     bucket--)
		link->day[bucket % DAY_BUCKETS] = 0;
	link->day[bucket_of(at) % DAY_BUCKETS] += count;
	link->flaps_total += count;
	link->last_flap_at = at;
	link->last_flap_wall = wall_time_of(context, at);
	link->host_downs = 0;
	link->on_flaps(context, link, at, count);
}

static void settle(const struct engine_context *context, struct link *link)
{
	uint32_t flaps = track_settle(&link->track);

	if (flaps)
		count_flaps(context, link, link->track.unsettled_at, flaps);
}

static void on_down(const struct engine_context *context, struct link *link,
		    const struct record *record, int64_t at)
{
	bool planned = record->link.planned || link_maintenance(link, at) ||
		       split_is_under_way(context, link);

	if (track_down(&link->track, at, planned,
		       record->link.provisional ? record_count(record) : 0)) {
		settle(context, link);
		count_flaps(context, link, at, record_count(record));
	}
}

static void uncount(struct link *link, int64_t at, uint32_t count)
{
	uint32_t *bucket = &link->day[bucket_of(at) % DAY_BUCKETS];

	if (bucket_of(at) > bucket_of(link->last_flap_at) - DAY_BUCKETS)
		*bucket -= MIN(*bucket, count);
}

static void find_last_flap(const struct engine_context *context, struct link *link)
{
	const struct tally_entry *latest = tally_back(&link->flaps, 0);

	link->last_flap_at = latest ? latest->at : LONG_AGO;
	link->last_flap_wall = latest ? wall_time_of(context, latest->at) : 0;
}

/* The latest flaps since then, up to so many. Returns how many there were. */
static uint32_t take_back(const struct engine_context *context, struct link *link, int64_t since,
			  uint32_t most)
{
	struct tally_entry *flap;
	uint32_t taken = 0;

	while (taken < most && (flap = tally_back(&link->flaps, 0)) && flap->at >= since) {
		uint32_t count = MIN(flap->count, most - taken);

		uncount(link, flap->at, count);
		taken += count;
		flap->count -= count;
		link->flaps.count -= !flap->count;
	}
	if (!taken)
		return 0;
	find_last_flap(context, link);
	tally_remove(&link->episodes, MAX(since, link->last_flap_at + 1), NEVER);
	return taken;
}

/* They are no flaps. But a NIC that keeps being reset is no fitter than a link that keeps failing,
 * so a reset is an episode. */
static void on_host_cause(const struct engine_context *context, struct link *link,
			  const struct record *record, int64_t at)
{
	/* The two clocks are not read at the same instant. */
	int64_t since = engine_time_of(context, record_since(record)) - MILLISECOND;
	uint32_t unsettled = track_disown(&link->track, record_count(record));

	link->host_downs =
		unsettled + take_back(context, link, since, record_count(record) - unsettled);

	const struct tally_entry *episode = tally_back(&link->episodes, 0);

	if (link->host_downs && record->host_cause.by == BY_RESET &&
	    (!episode || at - episode->at > EPISODE_GAP))
		tally_add(&link->episodes,
			  (struct tally_entry){ .at = at,
						.count = 1,
						.in_grace = link_in_grace(context, link, at) });
	if (unsettled)
		link->on_flaps(context, link, link->track.unsettled_at, unsettled);
}

static void on_port(const struct engine_context *context, struct link *link,
		    const struct port_record *port, int64_t at)
{
	if (port->change == CHANGE_FOUND)
		link->grace_until = at + context->policy.grace_us;
	link->elsewhere = port->netns.known;
	link->is_captured = port->source;
	link->is_stated |= port->link != LINK_UNSTATED;
	if (port->speed_mbps > 0 && port->link != LINK_ABSENT) {
		link->speed_mbps = MIN(port->speed_mbps, INT32_MAX);
		link->speed_at = at;
	}
	track_port(&link->track, port->admin, port->link, at);
}

/* An optic's readings do not say whether its link is up, but none is up without light. And nobody
 * saw it fail, so a link that is down is taken to have failed. */
static void on_capture(struct link *link, const struct reading *reading, int64_t at)
{
	struct track *track = &link->track;
	bool is_dark = reading->length[METRIC_RX_POWER];

	for (unsigned lane = 0; lane < reading->length[METRIC_RX_POWER]; lane++)
		is_dark &= reading_get(reading, METRIC_RX_POWER, lane) < dbm_to_mw(DARK_DBM);
	if (!link->is_stated)
		track_port(track, track->admin, is_dark ? LINK_DOWN : LINK_UP, at);
	if (track->up || link_is_closed(link) || track_is_failed(track) ||
	    link->setup.ib_state == IB_NO_MANAGER)
		return;
	track->seen_up = true;
	track_expire(track, at);
}

void link_on_record(const struct engine_context *context, struct link *link,
		    const struct record *record, int64_t at)
{
	setup_on_record(context, link, record, at);
	presence_on_record(context, link, record, at);
	link->origin = record->origin;
	link->is_stated |= record->type == RECORD_LINK_DOWN || record->type == RECORD_LINK_UP;
	switch (record->type) {
	case RECORD_SAMPLE:
		if (record_is_capture(record))
			on_capture(link, record->parts[PART_LOCAL], at);
		break;
	case RECORD_PORT:
		on_port(context, link, &record->port, at);
		break;
	case RECORD_LINK_DOWN:
		on_down(context, link, record, at);
		break;
	case RECORD_LINK_UP:
		track_up(&link->track, at);
		break;
	case RECORD_SNAPSHOT:
		/* It was taken under the lock of any reconfiguration, whose notice came first. */
		if (!record->snapshot.from_firmware)
			settle(context, link);
		break;
	case RECORD_HOST_CAUSE:
		on_host_cause(context, link, record, at);
		break;
	case RECORD_RECONFIGURE:
		track_reconfigure(&link->track);
		break;
	default:
		break;
	}
}

static void expire_plan(const struct engine_context *context, struct link *link)
{
	int64_t due = MAX(track_expiry(&link->track),
			  context->policy.grace_us ? link->grace_until : LONG_AGO);

	wake_at(context, due);
	if (context->now >= due)
		track_expire(&link->track, due);
}

void link_update(const struct engine_context *context, struct link *link)
{
	const struct maintenance *maintenance = link_maintenance(link, context->now);

	if (!maintenance && !split_is_under_way(context, link))
		expire_plan(context, link);
	if (context->now >= link->track.unsettled_at + SETTLE_TIMEOUT)
		settle(context, link);
	if (link->track.unsettled)
		wake_at(context, link->track.unsettled_at + SETTLE_TIMEOUT);

	wake_at(context, setup_stalled_from(context, link));
	if (link->presence.missing)
		wake_at(context, link->presence.due_at);
	ARRAY_EACH(booked, link->maintenances)
		wake_at(context, booked->since);
	if (maintenance) {
		wake_at(context, maintenance->until);
		track_maintenance_until(&link->track, maintenance->until);
	}
}

void link_excuse(const struct engine_context *context, struct link *link, int64_t from,
		 int64_t until)
{
	ARRAY_EACH(flap, link->flaps)
		if (flap->at >= from && flap->at <= until)
			uncount(link, flap->at, flap->count);
	tally_remove(&link->flaps, from, until);
	tally_remove(&link->episodes, from, until);
	find_last_flap(context, link);
	track_excuse(&link->track, from, until);
}

void link_end_episode(struct link *link)
{
	link->episode_over = true;
}

void link_blame_lanes(struct link *link, int64_t since, lane_set lanes)
{
	struct tally_entry *entry;

	for (size_t age = 0; (entry = tally_back(&link->flaps, age)) && entry->at >= since; age++)
		entry->lanes = lanes;
	entry = tally_back(&link->episodes, 0);
	if (entry && entry->at >= since)
		entry->lanes = lanes;
}

void link_share_flap(struct link *link)
{
	if (link->flaps.count)
		tally_back(&link->flaps, 0)->shared = true;
}

void link_blame(struct link *link, int64_t since, enum blame blame)
{
	struct tally_entry *entry;

	for (size_t age = 0; (entry = tally_back(&link->episodes, age)) && entry->at >= since;
	     age++)
		entry->blame = blame;
	if (blame != BLAME_FAR_RESTART)
		return;
	for (size_t age = 0; (entry = tally_back(&link->flaps, age)) && entry->at >= since; age++)
		entry->blame = blame;
	link->far_restart_ended_at = link->track.up_at;
}

int64_t link_last_own_flap(const struct link *link)
{
	const struct tally_entry *entry;

	for (size_t age = 0; (entry = tally_back(&link->flaps, age)); age++)
		if (entry->blame != BLAME_FAR_RESTART)
			return entry->at;
	return LONG_AGO;
}

void link_accept(struct link *link)
{
	link->setup.best_mbps = link->speed_mbps;
	link->presence.missing = link->presence.expected = false;
}

void link_recall(struct link *link, const struct health_record *health)
{
	link->setup.best_mbps = CLAMP(health->best_mbps, link->speed_mbps, INT32_MAX);
	if (!link->track.absent)
		return;
	link->presence.expected =
		health->missing || (link->presence.expected && !link->presence.missing);
	link->presence.missing = health->missing;
}
