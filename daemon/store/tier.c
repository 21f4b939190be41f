// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/tier.h"

#include <string.h>

/* The index of every empty tier, which is most of those of a short-lived port. It is only read. */
static int64_t no_blocks[MAX_SEGMENTS];

static off_t offset_of(const struct tier *tier, unsigned segment)
{
	return tier->start + segment * SEGMENT_SIZE;
}

int write_exactly(int fd, const void *data, size_t size, off_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			pwrite(fd, (const uint8_t *)data + done, size - done, offset + (off_t)done);

		if (written <= 0)
			return negative_errno();
		done += written;
	}
	return 0;
}

static bool follows(const struct tier_walk *walk, const uint8_t *bytes, off_t at,
		    struct block_header *header)
{
	return block_header_load(bytes, header) && header->number > walk->header.number &&
	       header->first_seq > walk->header.last_seq &&
	       at + BLOCK_HEADER_SIZE + header->payload_size <= SEGMENT_SIZE;
}

/* Look through the rest of the segment, which is empty unless a header is damaged. */
static off_t search_header(const struct tier_walk *walk, struct block_header *header)
{
	off_t base = offset_of(walk->tier, walk->segment);
	off_t data = lseek(walk->fd, base + walk->next, SEEK_DATA);

	if ((data < 0 && errno == ENXIO) || data >= base + SEGMENT_SIZE)
		return -1;

	CLEANUP(free) uint8_t *rest = must_resize(NULL, SEGMENT_SIZE - walk->next, 1);
	ssize_t size = pread(walk->fd, rest, SEGMENT_SIZE - walk->next, base + walk->next);

	for (ssize_t at = 0; at + BLOCK_HEADER_SIZE <= size; at++) {
		const uint8_t *magic =
			memmem(rest + at, size - BLOCK_HEADER_SIZE + 4 - at, BLOCK_MAGIC, 4);

		if (!magic)
			break;
		at = magic - rest;
		if (follows(walk, magic, walk->next + at, header))
			return walk->next + at;
	}
	return -1;
}

static bool next_in_segment(struct tier_walk *walk)
{
	const struct tier *tier = walk->tier;
	uint8_t bytes[BLOCK_HEADER_SIZE];
	struct block_header header;
	off_t at = walk->next;

	if (at + BLOCK_HEADER_SIZE > (walk->segment == tier->head ? tier->used : SEGMENT_SIZE))
		return false;
	if (pread(walk->fd, bytes, sizeof(bytes), offset_of(tier, walk->segment) + at) !=
		    sizeof(bytes) ||
	    !follows(walk, bytes, at, &header))
		at = search_header(walk, &header);
	if (at < 0)
		return false;

	/* Blocks are wiped in order, so the oldest segment is the one after the head. */
	bool follows_a_void = header.number > 1 && tier->head < tier->segment_count &&
			      !tier->first_seq[(walk->segment ?: tier->segment_count) - 1] &&
			      walk->segment != (tier->head + 1) % tier->segment_count;

	walk->after_damage = walk->header.number ? header.number != walk->header.number + 1
						 : at > 0 || follows_a_void;
	walk->previous = walk->header;
	walk->header = header;
	walk->at = at;
	walk->next = at + BLOCK_HEADER_SIZE + header.payload_size;
	return true;
}

bool tier_walk_next(struct tier_walk *walk)
{
	for (; walk->segments_left; walk->segments_left--) {
		if (walk->tier->first_seq[walk->segment] && next_in_segment(walk))
			return true;
		walk->segment = (walk->segment + 1) % walk->tier->segment_count;
		walk->next = 0;
	}
	return false;
}

struct tier_walk tier_walk_from(const struct tier *tier, int fd, int64_t seq)
{
	struct tier_walk walk = {
		.tier = tier, .fd = fd, .segment = tier->head, .segments_left = 1
	};

	while (walk.segments_left < tier->segment_count &&
	       !(tier->first_seq[walk.segment] && tier->first_seq[walk.segment] <= seq)) {
		walk.segment = (walk.segment ?: tier->segment_count) - 1;
		walk.segments_left++;
	}
	return walk;
}

int tier_walk_read(const struct tier_walk *walk, struct bytes *block)
{
	ssize_t size = walk->next - walk->at;

	block->size = 0;
	return pread(walk->fd, bytes_extend(block, size), size,
		     offset_of(walk->tier, walk->segment) + walk->at) == size
		       ? 0
		       : -EIO;
}

void tier_load(struct tier *tier, int fd, off_t start, unsigned segment_count)
{
	struct tier_walk newest = {};

	/* No segment is the head yet, so each is searched to its end. */
	*tier = (struct tier){ .start = start,
			       .segment_count = segment_count,
			       .head = segment_count };
	tier->first_seq = must_calloc(segment_count, sizeof(*tier->first_seq));
	for (unsigned segment = 0; segment < segment_count; segment++) {
		struct tier_walk walk = { .tier = tier, .fd = fd, .segment = segment };

		if (!next_in_segment(&walk))
			continue;
		tier->first_seq[segment] = walk.header.first_seq;
		if (walk.header.number > newest.header.number)
			newest = walk;
	}
	while (newest.tier && next_in_segment(&newest))
		continue;
	tier->head = newest.segment;
	tier->used = newest.next;
	tier->last = newest.header;
	if (!newest.tier) {
		free(tier->first_seq);
		tier->first_seq = no_blocks;
	}
}

void tier_clear(struct tier *tier)
{
	if (tier->first_seq != no_blocks)
		free(tier->first_seq);
	*tier = (struct tier){};
}

/* Zeros, so that nothing of the last round can be taken for part of this one. */
static int wipe_head(struct tier *tier, int fd)
{
	static const uint8_t zeros[16 * KIB];
	int r = 0;

	tier->first_seq[tier->head] = 0;
	for (off_t at = 0; r == 0 && at < SEGMENT_SIZE; at += sizeof(zeros))
		r = write_exactly(fd, zeros, sizeof(zeros), offset_of(tier, tier->head) + at);
	return r;
}

int tier_append(struct tier *tier, int fd, struct bytes *block)
{
	struct block_header header;
	int r = 0;

	if (block->size > SEGMENT_SIZE || !block_header_load(block->data, &header))
		return -EINVAL;
	if (tier->first_seq == no_blocks)
		tier->first_seq = must_calloc(tier->segment_count, sizeof(*tier->first_seq));
	header.number = tier->last.number + 1;
	block_header_store(&header, block->data);

	if (tier->used + (off_t)block->size > SEGMENT_SIZE) {
		tier->head = (tier->head + 1) % tier->segment_count;
		tier->used = 0;
	}
	if (!tier->used)
		r = wipe_head(tier, fd);
	r = r
		    ?: write_exactly(fd, block->data, block->size,
				     offset_of(tier, tier->head) + tier->used);
	if (r < 0)
		return r;

	if (!tier->used)
		tier->first_seq[tier->head] = header.first_seq;
	tier->used += (off_t)block->size;
	tier->last = header;
	return 0;
}

int64_t tier_oldest_seq(const struct tier *tier)
{
	int64_t oldest = NEVER;

	for (unsigned segment = 0; segment < tier->segment_count; segment++)
		if (tier->first_seq[segment])
			oldest = MIN(oldest, tier->first_seq[segment]);
	return oldest;
}
