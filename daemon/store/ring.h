/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One port's telemetry in a file of fixed size: a tier of samples, one of minutes, and a journal
 * that holds the samples of the block still being filled. */
#pragma once

#include "store/cursor.h"
#include "store/tier.h"

#define RING_VERSION 1
#define RING_SUFFIX ".ring"

struct ring {
	int fd; /* -1 while it is parked */
	char *path;
	int64_t size;
	bool read_only, dirty;
	struct origin origin; /* of the latest sample */
	struct tier journal, samples, minutes;
	struct block_builder open; /* while it is parked, only the header */
	int64_t folded_seq;	   /* samples after this are in no stored minute yet */
	struct block_header lost;  /* samples that could not be written; rows is 0 if none */

	/* For the store to report and clear. */
	struct {
		int64_t since, until; /* 0 if there is none; NEVER for the present */
	} hole;			      /* lost samples that no cursor would tell of */
	bool damaged;		      /* a cursor would, and it is news */
	json_t *known_damage; /* an array that numbers those blocks, for the store to keep */

	int64_t scrubbed_seq[2]; /* of samples and of minutes; NEVER when all have been read */
};

/* Creates the file, or copies it to the new size. A later version fails with -EPROTONOSUPPORT. */
int ring_open(const char *path, const char *port_id, int64_t size, struct ring **ret,
	      struct error *error);
void ring_free(struct ring *ring);
DEFINE_CLEANUP(struct ring *, ring_free)

/* A parked ring holds no descriptor and no samples, and can only be read. */
void ring_park(struct ring *ring);
int ring_wake(struct ring *ring);

/* -ENOENT if the file is no longer in its place, and -EBADMSG if it was cut short. */
int ring_check_file(const struct ring *ring);
/* Writes the file anew, at this size. The old one stays in use unless the whole copy succeeds. */
int ring_copy(struct ring *ring, int64_t size);
/* Goes on with what is left of a file that was cut short. */
int ring_reload(struct ring *ring);
/* Reads on through the blocks, for about so many bytes, to find damage. Returns how many it read.
 */
int64_t ring_scrub(struct ring *ring, bool anew, int64_t bytes);

/* After a failure the sample can still be read, until its block is full. */
int ring_append(struct ring *ring, const struct record *sample);
/* Close the open block early. */
int ring_seal(struct ring *ring);
int ring_sync(struct ring *ring);

/* The header of the latest block, open or sealed; zeroed if there is none. */
struct block_header ring_latest(const struct ring *ring);
/* NEVER if there is no sample. */
int64_t ring_oldest_sample(const struct ring *ring);

/* Cursors must be freed before the ring changes. Damage shows in them as gap records. */
struct cursor *ring_samples(const struct ring *ring, struct span span);
struct cursor *ring_minutes(const struct ring *ring, struct span span);
