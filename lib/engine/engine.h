/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records in; health, incidents and actions out. No clock, socket or file. */
#pragma once

#include "engine/common/settings.h"
#include "model/record.h"

/* Of all hosts together. */
#define ENGINE_MAX_PORTS 8192

struct engine;

/* Takes over the record. It must not call back into the engine. */
typedef void (*engine_emit_fn)(void *context, struct record *derived);

struct engine *engine_new(const struct policy *policy, engine_emit_fn emit, void *context);
void engine_free(struct engine *engine);
DEFINE_CLEANUP(struct engine *, engine_free)

/* Rules that keep their name keep their state. */
void engine_set_policy(struct engine *engine, const struct policy *policy);

/* As priors_from_json() gives them, or NULL. They apply to each verdict from its next record on. */
void engine_set_priors(struct engine *engine, json_t *priors);

/* The host's records will have the new name from now on. */
void engine_rename_host(struct engine *engine, const char *old_name, const char *new_name);
/* Drop what is known of a port that is gone. Returns false, and keeps it, while it is missing,
 * drained, held or degraded, or has episodes that count towards a drain. */
bool engine_forget(struct engine *engine, const struct origin *origin);
/* The same for a port that will not return, so that its episodes are no reason to keep it. */
bool engine_discard(struct engine *engine, const struct origin *origin);

/* Derived records are ignored, since they are computed anew; only a baseline is taken, by a port
 * that has none. Fails only past ENGINE_MAX_PORTS. */
int engine_feed(struct engine *engine, const struct record *record);
/* Rebuild the state from a stored record, after a restart. Nothing is emitted or decided; derived
 * records are taken as what happened. */
void engine_recall(struct engine *engine, const struct record *record);

/* Time passes without a record. Emits what fell due, stamped with when it did. */
void engine_advance(struct engine *engine, const char *boot_id, struct moment_us now);
/* The same up to a record, for a caller that wants what fell due to go ahead of it. */
void engine_reach(struct engine *engine, const struct record *record);
/* No more records will come: decide what was waiting to see if other ports fail too. */
void engine_conclude(struct engine *engine);
/* The boot time at which to call that next, or NEVER. */
int64_t engine_deadline(const struct engine *engine);

/* Add the port's health, flaps, verdict, outage estimate and what holds it to `status`. */
void engine_describe(const struct engine *engine, const struct origin *origin, json_t *status);
/* What a restore of the port would undo first: an admin-down, a degrade, or ACTION_NONE. */
enum action engine_hold(const struct engine *engine, const struct origin *origin);
/* Whether the port's readings are worth more than those of the others. */
bool engine_suspects(const struct engine *engine, const struct origin *origin);
/* A list of the numbers of ports that the site expects, and whether the host has them. */
json_t *engine_describe_expectations(const struct engine *engine, const char *host_name);
/* The rules, and how near each port of the first host is to them. A daemon has only one. */
json_t *engine_describe_policy(const struct engine *engine);
