/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state directory: a ledger, and a ring for each port. One thread at a time may use it.
 * Writing never fails for the caller: the store keeps what it can in memory, says what is wrong,
 * and tries again. What it finds damaged, it repairs, and marks what was lost as gaps. */
#pragma once

#include "model/record.h"

/* A key of the state, followed by a port's id or by "*" for all. It is set if the records that
 * would tell of a drain or a hold are lost, and is for the daemon to delete. */
#define POLICY_LOST_KEY "policy lost "

struct store;

struct store_limits {
	int64_t ring_bytes, ledger_bytes, retention_us;
	int64_t directory_bytes; /* 0 for no limit */
};

/* Fails only if going on would do harm: another daemon has the directory (-EBUSY), or the ledger
 * is from a newer release (-EPROTONOSUPPORT). */
int store_open(const char *directory, struct store_limits limits, struct store **ret,
	       struct error *error);
void store_free(struct store *store);
DEFINE_CLEANUP(struct store *, store_free)

/* Upkeep and queries call `yield` every few milliseconds. It may call store_commit(). */
void store_on_yield(struct store *store, void (*yield)(void *context), void *context);

/* The keys that earlier commits set. */
json_t *store_state(struct store *store);
/* The highest seq, and the time of the latest record of a port; 0 if there is none. */
int64_t store_last_seq(struct store *store);
int64_t store_last_heard(struct store *store, const char *port_id);
/* Give the records from which the engine can rebuild its state, oldest first. */
void store_recall(struct store *store, int64_t window_us,
		  void (*recall)(void *context, const struct record *record), void *context);
/* seq has gone from one number to the other without the daemon seeing the time pass, as at a start.
 * The clock may be wrong, so records get no older by that. */
void store_note_leap(struct store *store, int64_t from, int64_t to);

/* The events and the keys of `state` are stored together or not at all. seq must grow. */
void store_commit(struct store *store, const struct record_list *records, json_t *state);
/* Call every few seconds: checks the files, freezes incidents, retries, syncs, thins and trims,
 * each when it is due. */
void store_maintain(struct store *store, int64_t now_seq);

/* Whether the last commit of events and state worked, whatever may be wrong with a ring. */
bool store_takes_events(const struct store *store);
/* Why something is not being recorded, or what damage was found lately; or NULL. */
const char *store_trouble(const struct store *store);
