// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/wall_clock.h"

#include "core/log.h"
#include "ports/saved.h"

#define PERIODS_KEY "watched"
#define WATCHED_PERIODS 16
#define CHECK_INTERVAL SECOND
/* A leap second is no step. */
#define SMALLEST_STEP (2 * SECOND)

/* The latest time up to now that the daemon has seen; now itself if there is none. */
static int64_t seen_until(const struct wall_clock *clock, int64_t now)
{
	int64_t latest = -1;

	ARRAY_EACH(period, clock->periods)
		if (period->since <= now)
			latest = MAX(latest, MIN(period->until, now));
	return latest < 0 ? now : latest;
}

/* A stop of less than a day begins no new period, so that restarts do not push out the old ones. */
static void begin_period(struct wall_clock *clock, int64_t now)
{
	size_t count = clock->periods.count;
	int64_t ended = count ? clock->periods.items[count - 1].until : NEVER;
	json_t *saved = must(json_array());

	if (now < ended || now - DAY > ended)
		ARRAY_ADD(clock->periods, { now, now });
	while (clock->periods.items && clock->periods.count > WATCHED_PERIODS)
		ARRAY_REMOVE(clock->periods, clock->periods.items);
	ARRAY_EACH(period, clock->periods)
		json_array_append_new(saved, json_pack("[II]", (json_int_t)period->since,
						       (json_int_t)period->until));
	recorder_save(clock->ports->recorder, PERIODS_KEY, saved);
	recorder_save(clock->ports->recorder, "alive", json_integer(now));
}

static void record_gaps(const struct wall_clock *clock, int64_t since, struct moment_us now)
{
	struct gap_record gap = { .since = KNOWN(MIN(since, now.wall)),
				  .why_code = GAP_CLOCK_SET,
				  .why = "the host's clock was wrong, and has been set" };

	PORTS_EACH(port, clock->ports)
		if (port->present)
			PORT_SUBMIT(port, RECORD_GAP, now.boot, .gap = gap);
}

static void check(void *context)
{
	struct wall_clock *clock = context;
	struct moment_us now = clock_now();
	int64_t step = now.wall - now.boot - clock->offset;

	clock->periods.items[clock->periods.count - 1].until = now.wall - step;
	clock->offset += step;
	if (llabs(step) >= SMALLEST_STEP) {
		log_warning("the clock was set %s by %s", step > 0 ? "forward" : "back",
			    duration_format(llabs(step)).text);
		/* The step may have come at any time since the last look. */
		clock->periods.items[clock->periods.count - 1].until -= CHECK_INTERVAL;
		record_gaps(clock, seen_until(clock, now.wall), now);
		begin_period(clock, now.wall);
	}
	timer_set(&clock->timer, now.boot + CHECK_INTERVAL);
}

static int64_t time_at(const json_t *period, size_t index)
{
	return CLAMP(json_integer_value(json_array_get(period, index)), 0, SEQ_LIMIT);
}

/* The heartbeat is rare, and the ports' records may go on for a little longer. */
static int64_t end_of_last_run(json_t *saved)
{
	int64_t alive = CLAMP(json_get_integer(saved, "alive", 0), 0, SEQ_LIMIT), end = alive;
	const char *key;
	json_t *port;

	json_object_foreach(saved, key, port)
		if (alive && json_get_integer(port, "heard", 0) < alive + MINUTE)
			end = MAX(end, json_get_integer(port, "heard", 0));
	return end;
}

void wall_clock_load(struct wall_clock *clock, struct loop *loop, struct ports *ports)
{
	json_t *saved = ports->recorder->saved, *port;
	int64_t alive = end_of_last_run(saved);
	struct moment_us now = clock_now();
	const char *key;

	*clock = (struct wall_clock){ ports, .offset = now.wall - now.boot, .unseen_since = NEVER };
	timer_init(&clock->timer, loop, check, clock);
	JSON_EACH(period, json_object_get(saved, PERIODS_KEY))
		ARRAY_ADD(clock->periods, { time_at(period, 0), time_at(period, 1) });
	if (alive && !clock->periods.count)
		ARRAY_ADD(clock->periods, { alive, alive });
	if (alive)
		clock->periods.items[clock->periods.count - 1].until = alive;

	int64_t seen = seen_until(clock, now.wall);

	/* The last run's clock was not this one's, so its times say nothing of when it stopped. */
	if (alive && llabs(seen - alive) >= SMALLEST_STEP) {
		clock->unseen_since = seen;
		json_put_integer(saved, "alive", seen);
		json_object_foreach(saved, key, port)
			if (!strncmp(key, PORT_KEY_PREFIX, strlen(PORT_KEY_PREFIX)))
				json_put_integer(port, "heard", seen);
	}
}

void wall_clock_begin(struct wall_clock *clock)
{
	struct moment_us now = clock_now();

	/* Not before the gaps of the stop are stored, which a crash would leave to the next run. */
	if (clock->unseen_since != NEVER)
		record_gaps(clock, clock->unseen_since, now);
	begin_period(clock, now.boot + clock->offset);
	check(clock);
}

void wall_clock_clear(struct wall_clock *clock)
{
	timer_clear(&clock->timer);
	ARRAY_CLEAR(clock->periods);
}
