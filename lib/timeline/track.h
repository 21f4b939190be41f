/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which downs of a link count, decided as its records arrive. The engine follows each port with one
 * of these, and so does every reader of stored records. Times are on any one clock of the caller.
 *
 * A down is planned, and does not count, if an operator, a maintenance or a change of settings
 * caused it. That excuse runs out: a link that does not come back has failed from then on. */
#pragma once

#include <stdbool.h>

#include "base/units.h"
#include "model/codes.h"

/* Flaps this close together are one episode, and one incident. */
#define EPISODE_GAP MINUTE
/* Ports that go down within this of each other have failed together. */
#define TOGETHER (2 * SECOND)
/* A link that was bounced on purpose has so long to come back. */
#define TRAINING_TIME (5 * MINUTE)
/* A snapshot normally settles a provisional down within milliseconds; this is for when none comes.
 */
#define SETTLE_TIMEOUT (10 * SECOND)
/* The children of a split, or the port that is joined again, have so long to train. */
#define RESHAPE_TIME (5 * SECOND)
/* Error counters and VDM lag the link by up to this. */
#define EDGE_LAG (2 * SECOND)

/* It starts zeroed. */
struct track {
	bool seen_up, up, absent;
	enum admin_state admin;
	bool planned; /* the present or latest outage */
	bool bounced; /* `changed_at` is of an edge, and not of when the port was found */
	int64_t changed_at, up_at;
	int64_t excused_until; /* after this, a planned outage is a failure */

	/* Provisional downs, which may yet turn out to be a change of settings. */
	uint32_t unsettled;
	int64_t unsettled_at; /* of the first */
};

void track_port(struct track *track, enum admin_state admin, enum link_state link, int64_t at);
void track_up(struct track *track, int64_t at);
/* Returns whether it is a flap already. Otherwise it stands for `provisional` downs, which become
 * flaps when they are settled. */
bool track_down(struct track *track, int64_t at, bool planned, uint32_t provisional);
/* Returns how many provisional downs have become flaps. Call it at a snapshot, before a flap is
 * counted, and SETTLE_TIMEOUT after `unsettled_at`. */
uint32_t track_settle(struct track *track);
/* The unsettled downs were planned. */
void track_reconfigure(struct track *track);
/* So many downs were the host's: outages, but no flaps. Returns how many of them were unsettled. */
uint32_t track_disown(struct track *track, uint32_t count);

/* Call this while a maintenance covers the port, and again when it is ended early. */
void track_maintenance_until(struct track *track, int64_t until);
/* A time turns out to have been a maintenance. */
void track_excuse(struct track *track, int64_t from, int64_t until);
/* When the present outage ceases to be planned, or NEVER. The caller then calls track_expire(),
 * unless a maintenance covers the port or it is being split or joined. */
int64_t track_expiry(const struct track *track);
void track_expire(struct track *track, int64_t at);

/* Whether the link is down, and that counts. */
bool track_is_failed(const struct track *track);
/* Whether errors that were counted since then are the link's own. Every edge leaves errors behind,
 * planned or not. */
bool track_is_calm_since(const struct track *track, int64_t since);
