/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A region of a ring file: segments of blocks, of which the oldest is wiped to make room. No block
 * crosses a segment's end, so damage stays within one, and no index has to be kept on disk. */
#pragma once

#include <sys/types.h>

#include "store/block.h"

#define SEGMENT_SIZE (256 * KIB)
#define MAX_SEGMENTS 16384

struct tier {
	off_t start;
	unsigned segment_count;
	int64_t *first_seq;	  /* of each segment; 0 if it is empty */
	unsigned head;		  /* the segment being written */
	off_t used;		  /* of the head; 0 until it has been wiped */
	struct block_header last; /* zeroed while the tier is empty */
};

/* Find the blocks that the file already has. */
void tier_load(struct tier *tier, int fd, off_t start, unsigned segment_count);
void tier_clear(struct tier *tier);

/* Gives the block its number. */
int tier_append(struct tier *tier, int fd, struct bytes *block);
/* NEVER if the tier is empty. */
int64_t tier_oldest_seq(const struct tier *tier);

/* Visits the headers from old to new. It must not outlive a change to the tier. */
struct tier_walk {
	const struct tier *tier;
	int fd;
	unsigned segment, segments_left;
	off_t at, next; /* of this block and the one after it, within the segment */
	struct block_header header, previous;
	bool after_damage; /* blocks are missing between `previous` and `header` */
};

/* Starts at or before the block that holds `seq`. */
struct tier_walk tier_walk_from(const struct tier *tier, int fd, int64_t seq);
bool tier_walk_next(struct tier_walk *walk);
int tier_walk_read(const struct tier_walk *walk, struct bytes *block);

/* All of it, or a negative errno. */
int write_exactly(int fd, const void *data, size_t size, off_t offset);
