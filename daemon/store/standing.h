/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A second copy of what a restart needs most: each port's latest records of the kinds that hold
 * until the next, and the daemon's keys. It also tells how far the ledger had come. So a drain
 * outlives any damage to one of the two files, and a ledger that has lost its end is found out. */
#pragma once

#include "base/map.h"
#include "model/record.h"

/* It starts zeroed, with `fd` at -1. */
struct standing {
	struct map ports; /* a record_list for each */
	json_t *state;	  /* null for a key that was deleted */
	int64_t last_seq; /* of all events */
	bool whole;	  /* nothing that holds is missing here */
	bool damaged;	  /* the file was found so; for the store to clear */

	char *path;
	int fd;
	off_t size, compact_size;
	bool stale; /* the file has to be written anew */
	bool ahead; /* it tells already that there are events which the ledger lacks */
};

/* What goes into the file at once. The rest does at the next standing_save(). */
enum standing_write {
	WRITE_NOTHING,
	WRITE_VITAL, /* while the ledger fails, since the file's reserve may be all that is left */
	WRITE_ALL,
};

void standing_load(struct standing *standing, const char *directory);
void standing_clear(struct standing *standing);

void standing_note(struct standing *standing, const struct record *record,
		   enum standing_write write);
/* After the records of a commit. `last_seq` is 0 if it had no event. */
void standing_note_commit(struct standing *standing, json_t *state, int64_t last_seq,
			  enum standing_write write);
/* Writes the file anew if it is stale or long, or if it is not as it was left. */
void standing_save(struct standing *standing, bool sync);
