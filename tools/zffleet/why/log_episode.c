// SPDX-License-Identifier: GPL-2.0-or-later
/* Puts the events of a log in time, and picks those of its last failure. A requeued job writes all
 * of its runs into one file. */
#include "zffleet/why/log_verdict.h"

/* One failure's lines come within this of each other, counting a hang from its start. */
#define EPISODE_SILENCE (15 * MINUTE)
/* Where lines have no times, a job that writes more than this between two has run on. */
#define NEAR_BYTES (64 * KIB)
#define NEAR_TIME (5 * MINUTE)
#define HALF_HOUR (30 * MINUTE)

static bool is_of_port(const struct job_event *event)
{
	return event->kind >= JOB_PORT_DOWN && event->kind <= JOB_SLOWED;
}

static bool is_fatal(const struct job_event *event)
{
	return event->kind == JOB_NIC_FAILED ||
	       (!is_of_port(event) && event->kind != JOB_AFTERMATH);
}

/* UCX and some launchers give whole times. A line near one of theirs tells the zone of the rest. */
static bool find_zone(const struct job_log *log, int64_t *ret_us)
{
	*ret_us = log->zone_us;
	for (size_t i = 1; !log->has_zone && i < log->events.count; i++) {
		const struct job_event *a = &log->events.items[i - 1], *b = a + 1;
		const struct job_event *whole = a->stamp.form == STAMP_WHOLE ? a : b;
		const struct job_event *other = whole == a ? b : a;

		if (whole->stamp.form != STAMP_WHOLE || other->stamp.form == STAMP_WHOLE ||
		    !other->stamp.form || a->stamp_is_earlier || b->stamp_is_earlier)
			continue;

		int64_t ahead = stamp_time(other->stamp, &(int64_t){ 0 }, whole->stamp.us) -
				other->waited_us - whole->stamp.us + whole->waited_us;

		*ret_us = llround((double)ahead / HALF_HOUR) * HALF_HOUR;
		if (llabs(ahead - *ret_us) <= NEAR_TIME && llabs(*ret_us) <= 14 * HOUR)
			return true;
	}
	return log->has_zone;
}

static int compare_latest_first(const void *a, const void *b)
{
	return COMPARE(((const struct period *)b)->until, ((const struct period *)a)->until);
}

/* From the first line of the last failure, to its last. */
static struct period last_failure(const timed_events *events, size_t *ret_earlier)
{
	ARRAY_OF(struct period) periods = {};
	struct period last = { 0, NEVER };
	int64_t since = NEVER;
	size_t failures = 0;

	ARRAY_EACH(each, *events)
		if (each->dating && is_fatal(each->event))
			ARRAY_ADD(periods, { each->time - each->event->waited_us, each->time });
	ARRAY_SORT(periods, compare_latest_first);
	ARRAY_EACH(period, periods) {
		last.until = failures ? last.until : period->until;
		failures += period->until < since - EPISODE_SILENCE;
		since = MIN(since, period->since);
		if (failures == 1)
			last.since = since;
	}
	*ret_earlier = failures ? failures - 1 : 0;
	free(periods.items);
	return last;
}

static void add_port_event(struct episode *episode, struct map *downs, struct timed_event timed)
{
	CLEANUP(free) char *key = must_format("%s %s", timed.event->host, timed.event->device);
	size_t *number = map_obtain_zeroed(downs, key, sizeof(*number));

	if (timed.event->kind == JOB_PORT_UP && *number && episode->ports.count) {
		episode->ports.items[*number - 1].up_at =
			timed.dating == DATED ? timed.time : NEVER;
		*number = 0;
	} else if (timed.event->kind != JOB_PORT_UP) {
		ARRAY_ADD(episode->ports, timed);
		*number = timed.event->kind == JOB_PORT_DOWN ? episode->ports.count : *number;
	}
}

/* A line that has only an earlier line's time may be much later than that. It belongs to the last
 * failure all the same if lines of that follow at once. */
static void keep_last_failure(struct episode *episode, const timed_events *all)
{
	struct period last = last_failure(all, &episode->earlier_failures);
	CLEANUP(free) bool *belongs = must_calloc(all->count, sizeof(*belongs));
	int64_t rough_time = 0;

	for (size_t i = all->count; i--;) {
		const struct timed_event *each = &all->items[i], *next = each + 1;

		belongs[i] = !each->dating || (each->time >= last.since - EPISODE_SILENCE &&
					       each->time - EPISODE_SILENCE <= last.until);
		if (each->dating != DATED_ROUGHLY)
			continue;
		rough_time = rough_time ?: each->time;
		if (!belongs[i] && i + 1 < all->count && belongs[i + 1] &&
		    each->time == rough_time && next->event->file == each->event->file &&
		    next->event->offset - each->event->last_offset <= NEAR_BYTES) {
			belongs[i] = true;
			episode->earlier_failures = 0;
		}
	}
	for (size_t i = 0; i < all->count; i++)
		if (belongs[i] &&
		    (is_fatal(all->items[i].event) || !is_of_port(all->items[i].event)))
			ARRAY_ADD(episode->failures, all->items[i]);
}

struct episode episode_find(const struct job_log *log, int64_t until, int64_t latest)
{
	int64_t zone_us;
	struct episode episode = { .has_zone = find_zone(log, &zone_us) };
	const int64_t *zone = episode.has_zone ? &zone_us : NULL;
	struct map downs = {};
	timed_events all = {};

	if (log->first_stamp.form) {
		int64_t first = stamp_time(log->first_stamp, zone, latest),
			last = stamp_time(log->last_stamp, zone, latest);

		episode.span = (struct period){ MIN(first, last), MAX(first, last) };
	}
	/* A time that has its year tells that of the others. */
	if (log->first_stamp.form > STAMP_YEARLESS)
		latest = episode.span.until + 90 * DAY;
	ARRAY_EACH(event, log->events) {
		struct timed_event timed = { .event = event };

		if (event->stamp.form) {
			timed.dating = event->stamp_is_earlier ? DATED_ROUGHLY : DATED;
			timed.time = stamp_time(event->stamp, zone, latest);
		}
		if (timed.dating && timed.time - event->waited_us > until)
			continue;
		ARRAY_ADD(all, timed);
		if (is_of_port(event) && event->kind != JOB_NIC_FAILED)
			add_port_event(&episode, &downs, timed);
	}
	keep_last_failure(&episode, &all);
	map_clear(&downs, free);
	free(all.items);
	return episode;
}

void episode_cleanup(struct episode *episode)
{
	free(episode->failures.items);
	free(episode->ports.items);
}

bool may_come_before(const struct timed_event *a, const struct timed_event *b)
{
	if (a->dating == DATED && b->dating == DATED && llabs(a->time - b->time) > SECOND)
		return a->time < b->time;
	return a->event->file != b->event->file || a->event->offset <= b->event->offset;
}

bool is_shortly_before(const struct timed_event *a, const struct timed_event *b, int64_t patience)
{
	/* A rough time is when the job last wrote one. */
	if (a->dating && b->dating &&
	    (a->dating == DATED || b->dating == DATED_ROUGHLY || a->event->file != b->event->file))
		return a->time >=
		       b->time - b->event->waited_us - 2 * MIN(patience, HOUR) - NEAR_TIME;
	return a->event->file != b->event->file ||
	       b->event->offset - a->event->last_offset <= NEAR_BYTES;
}
