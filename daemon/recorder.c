// SPDX-License-Identifier: GPL-2.0-or-later
#include "recorder.h"

#include "act/act.h"
#include "announce.h"
#include "api/server.h"
#include "base/text.h"
#include "clock.h"
#include "far/far.h"
#include "log.h"
#include "store/store.h"

#define MAINTENANCE_INTERVAL (2 * SECOND)
#define HEARTBEAT_INTERVAL (30 * SECOND)
/* How far the store may fall behind, as on a hung disk, before records are dropped. */
#define MAX_WAITING_SAMPLES 4096
#define MAX_WAITING 65536

struct trouble {
	char text[sizeof(struct error)]; /* empty if there is none */
	bool with_ledger;
};

struct batch {
	struct job job;
	struct record_list records;
	json_t *state;
	int64_t maintain_seq; /* 0 if no maintenance is due */
	struct trouble trouble;
	struct waiter {
		void (*then)(struct manager *manager, void *context);
		void *context;
	} * waiters;
	size_t waiter_count;
};

struct recorder {
	struct batch *open;
	bool committing;
	json_t *gaps; /* by port: since when its records have been dropped */

	/* seq is the boot time plus this, unless that would repeat or go back. It starts at the
	 * wall time, so it goes on rising on a host that has been reimaged. */
	int64_t seq_offset, last_seq;
	int64_t heartbeat_due;
	struct trouble trouble;
	sd_event_source *flush_source, *deadline_timer, *maintenance_timer;
};

static void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	record_list_clear(&batch->records);
	json_decref(batch->state);
	free(batch->waiters);
	free(batch);
}

static void commit_run(struct job *job)
{
	struct batch *batch = (struct batch *)job;
	struct store *store = job->manager->store;

	store_commit(store, &batch->records, batch->state);
	if (batch->maintain_seq)
		store_maintain(store, batch->maintain_seq);
	TEXT_COPY(batch->trouble.text, store_trouble(store));
	batch->trouble.with_ledger = !store_takes_events(store);
}

static void log_run(struct job *job)
{
	const struct batch *batch = (struct batch *)job;

	for (size_t i = 0; i < batch->records.count; i++)
		log_record(batch->records.items[i]);
}

static void log_done(struct job *job)
{
	batch_free((struct batch *)job);
}

/* The journal can block. That may delay later commits, but not these records or the loop. */
static void log_and_free(struct batch *batch)
{
	for (size_t i = 0; i < batch->records.count; i++)
		if (!record_is_telemetry(batch->records.items[i])) {
			batch->job.run = log_run;
			batch->job.done = log_done;
			worker_submit_urgent(batch->job.manager->store_worker, &batch->job);
			return;
		}
	batch_free(batch);
}

static void commit_done(struct job *job)
{
	struct batch *batch = (struct batch *)job;
	struct manager *manager = job->manager;
	struct recorder *recorder = manager->recorder;

	if (batch->trouble.text[0] && !recorder->trouble.text[0])
		log_error("recording is incomplete: %s", batch->trouble.text);
	else if (!batch->trouble.text[0] && recorder->trouble.text[0])
		log_info("recording is complete again");
	recorder->trouble = batch->trouble;

	for (size_t i = 0; i < batch->records.count; i++) {
		act_on_stored(manager, batch->records.items[i]);
		server_publish(manager->server, batch->records.items[i]);
		announce_on_stored(manager, batch->records.items[i]);
		far_on_stored(manager, batch->records.items[i]);
	}
	for (size_t i = 0; i < batch->waiter_count; i++)
		batch->waiters[i].then(manager, batch->waiters[i].context);
	recorder->committing = false;
	recorder_flush(manager);
	log_and_free(batch);
}

static struct batch *open_batch(struct manager *manager)
{
	struct recorder *recorder = manager->recorder;

	if (!recorder->open) {
		recorder->open = must_calloc(1, sizeof(struct batch));
		recorder->open->job =
			(struct job){ .run = commit_run, .done = commit_done, .manager = manager };
		recorder->open->state = must(json_object());
	}
	return recorder->open;
}

static void append(struct manager *manager, struct record *record)
{
	struct recorder *recorder = manager->recorder;
	/* What fell due while the host was down is stamped on the last boot's clock. */
	bool this_boot = text_equal(record->origin.boot_id, manager->host.boot_id);

	recorder->last_seq =
		MAX(recorder->last_seq + 1, this_boot ? record->at.boot + recorder->seq_offset : 0);
	record->seq = recorder->last_seq;
	far_annotate(manager, record);
	record_sync(record); /* TRANSITION */
	record_list_add(&open_batch(manager)->records, record);
}

static void append_gaps(struct manager *manager)
{
	const char *key;
	json_t *gap;

	json_object_foreach(manager->recorder->gaps, key, gap) {
		struct record *record = record_new(RECORD_GAP, &manager->host, clock_now());

		TEXT_COPY(record->origin.port_id, key);
		TEXT_COPY(record->origin.port, json_get_text(gap, "port"));
		json_object_update(record->body, gap);
		json_object_del(record->body, "port");
		append(manager, record);
	}
	json_object_clear(manager->recorder->gaps);
}

void recorder_flush(struct manager *manager)
{
	struct recorder *recorder = manager->recorder;

	if (!recorder || !recorder->open || recorder->committing)
		return;
	append_gaps(manager);
	recorder->committing = true;
	worker_submit_urgent(manager->store_worker, &TAKE(recorder->open)->job);
}

static void on_derived(void *context, struct record *record)
{
	append(context, record);
}

static void drop(struct recorder *recorder, struct record *record)
{
	json_t *gap = json_object_get(recorder->gaps, record->origin.port_id);

	if (!gap) {
		gap = json_pack("{ss ss ss}", "port", record->origin.port, "why",
				"the disk could not keep up", "lost", "samples");
		json_put_time(gap, "since", record->at.wall);
		json_put(recorder->gaps, record->origin.port_id, gap);
	}
	if (record->type != RECORD_SAMPLE)
		json_object_del(gap, "lost");
	record_free(record);
}

void recorder_submit(struct manager *manager, struct record *record)
{
	bool kept = open_batch(manager)->records.count <
		    (record->type == RECORD_SAMPLE ? MAX_WAITING_SAMPLES : MAX_WAITING);

	engine_reach(manager->engine, record);
	if (kept)
		append(manager, record);
	(void)engine_feed(manager->engine, record);
	if (!kept)
		drop(manager->recorder, record);
}

void recorder_save(struct manager *manager, const char *key, json_t *stolen)
{
	json_put(open_batch(manager)->state, key, stolen);
}

void recorder_then(struct manager *manager, void (*then)(struct manager *manager, void *context),
		   void *context)
{
	struct batch *batch = open_batch(manager);

	batch->waiters =
		must_resize(batch->waiters, batch->waiter_count + 1, sizeof(struct waiter));
	batch->waiters[batch->waiter_count++] = (struct waiter){ then, context };
}

/* Runs after every other source of the loop. */
static int on_idle(sd_event_source *source, void *context)
{
	struct manager *manager = context;

	/* Until then, the engine does not know what happened while the daemon was stopped. */
	if (manager->ready)
		timer_set(manager->recorder->deadline_timer, engine_deadline(manager->engine));
	recorder_flush(manager);
	return 0;
}

static int on_deadline(sd_event_source *source, uint64_t due, void *context)
{
	struct manager *manager = context;

	engine_advance(manager->engine, manager->host.boot_id, clock_now());
	return 0;
}

static int on_maintenance(sd_event_source *source, uint64_t due, void *context)
{
	struct manager *manager = context;
	struct recorder *recorder = manager->recorder;
	struct moment_us now = clock_now();

	/* A port without samples has nothing else to date the start of a gap by. */
	if (now.boot >= recorder->heartbeat_due) {
		recorder_save(manager, "alive", json_integer(now.wall));
		recorder->heartbeat_due = now.boot + HEARTBEAT_INTERVAL;
	}
	open_batch(manager)->maintain_seq = recorder_next_seq(recorder);
	timer_set(source, now.boot + MAINTENANCE_INTERVAL);
	return 0;
}

static void recall(void *context, const struct record *stored)
{
	struct manager *manager = context;
	struct record record = *stored;

	/* The engine tells hosts apart by name, and this one may have been renamed. */
	TEXT_COPY(record.origin.host, manager->host.host);
	engine_recall(manager->engine, &record);
}

static void load_saved(struct manager *manager)
{
	const char *key;
	json_t *value;

	manager->saved = store_state(manager->store);
	json_object_foreach(manager->saved, key, value)
		if (!strncmp(key, "port ", 5))
			json_put_integer(value, "heard", store_last_heard(manager->store, key + 5));

	store_recall(manager->store, policy_memory(&manager->config.policy), recall, manager);
}

int recorder_start(struct manager *manager)
{
	struct recorder *recorder = must_calloc(1, sizeof(*recorder));
	struct moment_us now = clock_now();
	int r;

	manager->recorder = recorder;
	manager->engine = engine_new(&manager->config.policy, on_derived, manager);
	recorder->gaps = must(json_object());
	recorder->last_seq = store_last_seq(manager->store);
	recorder->seq_offset = MAX(now.wall, recorder->last_seq) - now.boot;
	load_saved(manager);

	r = sd_event_add_post(manager->loop, &recorder->flush_source, on_idle, manager);
	if (r >= 0)
		r = timer_add(manager, &recorder->deadline_timer, on_deadline);
	if (r >= 0)
		r = timer_add(manager, &recorder->maintenance_timer, on_maintenance);
	if (r >= 0)
		timer_set(recorder->maintenance_timer, now.boot + MAINTENANCE_INTERVAL);
	return r;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	sd_event_source_disable_unref(recorder->flush_source);
	sd_event_source_disable_unref(recorder->deadline_timer);
	sd_event_source_disable_unref(recorder->maintenance_timer);
	batch_free(recorder->open);
	json_decref(recorder->gaps);
	free(recorder);
}

int64_t recorder_next_seq(const struct recorder *recorder)
{
	int64_t by_clock = clock_boot() + recorder->seq_offset;

	return MAX(recorder->last_seq + 1, by_clock);
}

const char *recorder_trouble(const struct recorder *recorder)
{
	return recorder->trouble.text;
}

bool recorder_ledger_fails(const struct recorder *recorder)
{
	return recorder->trouble.with_ledger;
}
