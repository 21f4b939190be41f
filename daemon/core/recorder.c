// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/recorder.h"

#include "base/map.h"
#include "base/text.h"
#include "core/log.h"

#define MAINTENANCE_INTERVAL (2 * SECOND)
#define HEARTBEAT_INTERVAL (30 * SECOND)
/* How far the store may fall behind, as on a hung disk, before records are dropped. */
#define MAX_WAITING_SAMPLES 4096
#define MAX_WAITING 65536

struct callback {
	union {
		void (*on_stored)(void *context, const struct record *record);
		void (*annotate)(void *context, struct record *record);
		void (*then)(void *context);
	};
	void *context;
};

struct open_commit {
	struct commit commit;
	struct recording *recording;
	ARRAY_OF(struct callback) waiters;
};

/* A port whose records are being dropped. */
struct dropping {
	struct origin origin;
	int64_t since;
	enum lost lost;
};

/* A recorder, with its private part. */
struct recording {
	struct recorder recorder;
	struct loop *loop;
	struct worker *worker;
	job_run_fn commit;
	ARRAY_OF(struct callback) subscribers, annotators;

	struct open_commit *open;
	bool committing, maintaining;
	struct map dropping; /* by port id */

	/* seq is the boot time plus this, unless that would repeat or go back. It starts at the
	 * wall time, so it goes on rising on a host that has been reimaged. */
	int64_t seq_offset, last_seq;
	int64_t heartbeat_due;
	sd_event_source *flush_source;
	struct timer deadline_timer, maintenance_timer;
};

static struct recording *recording_of(struct recorder *recorder)
{
	return (struct recording *)recorder;
}

static void commit_clear(struct open_commit *open)
{
	record_list_clear(&open->commit.records);
	json_decref(open->commit.state);
	ARRAY_CLEAR(open->waiters);
}

void recorder_note_trouble(struct recorder *recorder, const struct store_trouble *trouble)
{
	const char *why = trouble->why.message;

	if (why[0] && !recorder->trouble.why.message[0])
		log_error("recording is incomplete: %s", why);
	else if (!why[0] && recorder->trouble.why.message[0])
		log_info("recording is complete again");
	recorder->trouble = *trouble;
}

static void commit_done(void *job)
{
	struct open_commit *done = job;
	struct recording *recording = done->recording;
	struct recorder *recorder = &recording->recorder;

	recorder_note_trouble(recorder, &done->commit.trouble);
	ARRAY_EACH(record, done->commit.records)
		ARRAY_EACH(subscriber, recording->subscribers)
			subscriber->on_stored(subscriber->context, *record);
	ARRAY_EACH(waiter, done->waiters)
		waiter->then(waiter->context);
	recording->committing = false;
	recorder_flush(recorder);
	commit_clear(done);
}

static struct commit *next_commit(struct recording *recording)
{
	if (!recording->open)
		recording->open = NEW(struct open_commit, .commit.state = must(json_object()),
				      .recording = recording);
	return &recording->open->commit;
}

static void append(void *context, struct record *record)
{
	struct recording *recording = context;
	/* What fell due while the host was down is stamped on the last boot's clock. */
	bool this_boot = text_equal(record->origin.boot_id, recording->recorder.host.boot_id);

	recording->last_seq = MAX(recording->last_seq + 1,
				  this_boot ? record->at.boot + recording->seq_offset : 0);
	record->seq = recording->last_seq;
	ARRAY_EACH(annotator, recording->annotators)
		annotator->annotate(annotator->context, record);
	record_list_add(&next_commit(recording)->records, record);
}

void recorder_flush(struct recorder *recorder)
{
	struct recording *recording = recording_of(recorder);

	if (!recording || !recording->open || recording->committing)
		return;
	MAP_EACH(entry, recording->dropping) {
		const struct dropping *dropping = entry->value;
		struct gap_record gap = { .since = KNOWN(dropping->since),
					  .lost = dropping->lost,
					  .why_code = GAP_DISK_SLOW,
					  .why = "the disk could not keep up" };

		append(recording,
		       RECORD_NEW(RECORD_GAP, &dropping->origin, clock_now(), .gap = gap));
	}
	map_clear(&recording->dropping, free);
	recording->committing = true;
	worker_submit_urgent(recording->worker, recording->commit, commit_done,
			     TAKE(recording->open));
}

static void drop(struct recording *recording, struct record *record)
{
	struct map_entry *entry = map_obtain(&recording->dropping, record->origin.port_id);

	if (!entry->value)
		entry->value = NEW(struct dropping, record->origin, record->at.wall, LOST_SAMPLES);
	if (record->type != RECORD_SAMPLE)
		((struct dropping *)entry->value)->lost = LOST_ANYTHING;
	record_free(record);
}

void recorder_submit(struct recorder *recorder, struct record *record)
{
	struct recording *recording = recording_of(recorder);
	bool kept = next_commit(recording)->records.count <
		    (record->type == RECORD_SAMPLE ? MAX_WAITING_SAMPLES : MAX_WAITING);

	engine_reach(recorder->engine, record);
	if (kept)
		append(recording, record);
	(void)engine_feed(recorder->engine, record);
	if (!kept)
		drop(recording, record);
}

void recorder_save(struct recorder *recorder, const char *key, json_t *stolen)
{
	json_put(next_commit(recording_of(recorder))->state, key, stolen);
}

void recorder_then(struct recorder *recorder, void (*then)(void *context), void *context)
{
	struct recording *recording = recording_of(recorder);

	next_commit(recording);
	ARRAY_ADD(recording->open->waiters, { .then = then, .context = context });
}

void recorder_subscribe(struct recorder *recorder,
			void (*on_stored)(void *context, const struct record *record),
			void *context)
{
	ARRAY_ADD(recording_of(recorder)->subscribers,
		  { .on_stored = on_stored, .context = context });
}

void recorder_add_annotator(struct recorder *recorder,
			    void (*annotate)(void *context, struct record *record), void *context)
{
	ARRAY_ADD(recording_of(recorder)->annotators, { .annotate = annotate, .context = context });
}

int64_t recorder_next_seq(struct recorder *recorder)
{
	int64_t by_clock = clock_boot() + recording_of(recorder)->seq_offset;

	return MAX(recording_of(recorder)->last_seq + 1, by_clock);
}

void recorder_skip_to(struct recorder *recorder, int64_t seq)
{
	struct recording *recording = recording_of(recorder);

	if (seq < recorder_next_seq(recorder))
		return;
	recording->seq_offset = seq - clock_boot();
	recording->last_seq = seq;
}

/* Runs after every other source of the loop. */
static int on_idle(sd_event_source *source, void *context)
{
	struct recording *recording = context;

	/* Until then, the engine does not know what happened while the daemon was stopped. */
	if (recording->loop->ready)
		timer_set(&recording->deadline_timer, engine_deadline(recording->recorder.engine));
	recorder_flush(&recording->recorder);
	return 0;
}

static void on_deadline(void *context)
{
	struct recorder *recorder = context;

	engine_advance(recorder->engine, recorder->host.boot_id, clock_now());
}

static void maintenance_done(void *job)
{
	struct open_commit *done = job;

	recorder_note_trouble(&done->recording->recorder, &done->commit.trouble);
	done->recording->maintaining = false;
	commit_clear(done);
}

static void on_maintenance(void *context)
{
	struct recording *recording = context;
	struct moment_us now = clock_now();

	/* A port without samples has nothing else to date the start of a gap by. */
	if (now.boot >= recording->heartbeat_due) {
		recorder_save(&recording->recorder, "alive", json_integer(now.wall));
		recording->heartbeat_due = now.boot + HEARTBEAT_INTERVAL;
	}
	/* It is a job of its own, so that commits can overtake it. */
	if (!recording->maintaining)
		worker_submit(recording->worker, recording->commit, maintenance_done,
			      NEW(struct open_commit, .commit.state = must(json_object()),
				  .commit.maintain_seq = recorder_next_seq(&recording->recorder),
				  .recording = recording));
	recording->maintaining = true;
	timer_set(&recording->maintenance_timer, now.boot + MAINTENANCE_INTERVAL);
}

void recorder_begin_upkeep(struct recorder *recorder)
{
	on_maintenance(recording_of(recorder));
}

struct recorder *recorder_new(struct loop *loop, struct worker *worker, job_run_fn commit,
			      const struct policy *policy, const struct origin *host, json_t *saved,
			      int64_t last_seq)
{
	struct moment_us now = clock_now();
	struct recording *recording =
		NEW(struct recording, .recorder = { .host = *host, .saved = saved }, .loop = loop,
		    .worker = worker, .commit = commit, .last_seq = last_seq,
		    .seq_offset = MAX(now.wall, last_seq) - now.boot);

	recording->recorder.engine = engine_new(policy, append, recording);
	/* This fails only without memory. */
	(void)sd_event_add_post(loop->event, &recording->flush_source, on_idle, recording);
	must(recording->flush_source);
	timer_init(&recording->deadline_timer, loop, on_deadline, &recording->recorder);
	timer_init(&recording->maintenance_timer, loop, on_maintenance, recording);
	timer_set(&recording->maintenance_timer, now.boot + MAINTENANCE_INTERVAL);
	return &recording->recorder;
}

void recorder_free(struct recorder *recorder)
{
	struct recording *recording = recording_of(recorder);

	if (!recording)
		return;
	sd_event_source_disable_unref(recording->flush_source);
	timer_clear(&recording->deadline_timer);
	timer_clear(&recording->maintenance_timer);
	if (recording->open)
		commit_clear(recording->open);
	free(recording->open);
	map_clear(&recording->dropping, free);
	ARRAY_CLEAR(recording->subscribers);
	ARRAY_CLEAR(recording->annotators);
	engine_free(recorder->engine);
	json_decref(recorder->saved);
	free(recording);
}
