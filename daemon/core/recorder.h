/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way that every record takes: through the engine, into the store, and only then to the
 * subscribers. So nobody sees or acts on what a crash could undo. */
#pragma once

#include "core/worker.h"
#include "engine/engine.h"

/* What is stored together or not at all. */
struct commit {
	struct record_list records;
	json_t *state;	      /* keys for the next run; null deletes one */
	int64_t maintain_seq; /* if not 0, it has nothing to store, and the upkeep is due */

	struct store_trouble {
		struct error why; /* why something is not being recorded; empty if all is */
		bool with_ledger; /* that is so of events and keys, and not only of samples */
	} trouble;
};

/* What the other parts may read. The rest is private to recorder.c. */
struct recorder {
	struct origin host;	      /* with no port */
	struct engine *engine;	      /* for questions; records go through recorder_submit() */
	json_t *saved;		      /* the keys that the last run left */
	struct store_trouble trouble; /* after the latest job */
};

/* `commit` runs on `worker`: it stores a struct commit and sets its trouble. Takes over `saved`. */
struct recorder *recorder_new(struct loop *loop, struct worker *worker, job_run_fn commit,
			      const struct policy *policy, const struct origin *host, json_t *saved,
			      int64_t last_seq);
void recorder_free(struct recorder *recorder);

/* Subscribers are given each record once it is stored, in the order in which they subscribed. */
void recorder_subscribe(struct recorder *recorder,
			void (*on_stored)(void *context, const struct record *record),
			void *context);
/* An annotator may add to each record before it is stored. */
void recorder_add_annotator(struct recorder *recorder,
			    void (*annotate)(void *context, struct record *record), void *context);

/* Takes over the record. */
void recorder_submit(struct recorder *recorder, struct record *record);
/* Store a key together with the records submitted since the loop last waited. */
void recorder_save(struct recorder *recorder, const char *key, json_t *stolen);
/* Call `then` once all that was submitted and saved so far is stored. */
void recorder_then(struct recorder *recorder, void (*then)(void *context), void *context);
void recorder_flush(struct recorder *recorder);

/* Without this, the store's first upkeep comes after a few seconds. */
void recorder_begin_upkeep(struct recorder *recorder);
/* For the other jobs of the store's worker. It logs a change. */
void recorder_note_trouble(struct recorder *recorder, const struct store_trouble *trouble);

/* Greater than the seq of any record so far. */
int64_t recorder_next_seq(struct recorder *recorder);
/* From now on, records are numbered above `seq`. */
void recorder_skip_to(struct recorder *recorder, int64_t seq);
