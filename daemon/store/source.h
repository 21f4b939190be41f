/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Streams of stored records in the order of their seq. */
#pragma once

#include "store/block.h"

/* Records with after < seq < before, at times from `since` to `until`. */
struct span {
	int64_t after, before;
	int64_t since, until;
};

#define SPAN_ALL ((struct span){ 0, NEVER, 0, NEVER })

bool span_has(const struct span *span, const struct record *record);
bool span_overlaps(const struct span *span, const struct block_header *header);

/* A kind of source embeds this as its first member. */
struct source {
	/* Add some records to `ready`, or none yet. Returns false when there are no more. */
	bool (*fill)(struct source *source, struct record_list *ready);
	void (*release)(struct source *source); /* may be NULL */
	struct span span;
	const bool *metrics; /* if set before the first peek, telemetry needs to have only these */
	struct record_list ready;
	size_t taken;
	bool ended;
};

void source_free(struct source *source);
DEFINE_CLEANUP(struct source *, source_free)

/* NULL at the end. The caller owns what it takes. */
const struct record *source_peek(struct source *source);
struct record *source_take(struct source *source);

/* All the sources added to it, with a sample that is in several of them only once. */
struct source *merge_new(void);
void merge_add(struct source *source, struct source *input);

struct source *source_of_list(struct record_list *stolen, struct span span);

/* The record that stands for a damaged block, or for those between two sound ones. */
struct record *gap_of_damage(const struct origin *origin, int64_t seq, int64_t since,
			     int64_t until);
