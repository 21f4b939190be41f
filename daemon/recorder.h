/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way that every record takes: through the engine, into the store, and only then to
 * clients and to the part that acts. So nobody sees or acts on what a crash could undo. */
#pragma once

#include "manager.h"

/* Rebuilds the engine's state from the store. */
int recorder_start(struct manager *manager);
void recorder_free(struct recorder *recorder);

/* Takes over the record. */
void recorder_submit(struct manager *manager, struct record *record);
/* Store a key together with the records submitted since the loop last waited. */
void recorder_save(struct manager *manager, const char *key, json_t *stolen);
/* Call `then` once all that was submitted and saved so far is stored. */
void recorder_then(struct manager *manager, void (*then)(struct manager *manager, void *context),
		   void *context);
void recorder_flush(struct manager *manager);

/* Greater than the seq of any record so far. */
int64_t recorder_next_seq(const struct recorder *recorder);
/* Why something is not being recorded, or an empty text. */
const char *recorder_trouble(const struct recorder *recorder);
/* Whether that is so of events and saved keys, and not only of samples. */
bool recorder_ledger_fails(const struct recorder *recorder);
