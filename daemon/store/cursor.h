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

/* A kind of cursor embeds this as its first member. */
struct cursor {
	/* Add some records to `ready`, or none yet. Returns false when there are no more. */
	bool (*fill)(struct cursor *cursor, struct record_list *ready);
	void (*release)(struct cursor *cursor); /* may be NULL */
	struct span span;
	const bool *metrics; /* if set before the first peek, telemetry needs to have only these */
	int64_t not_before;  /* of seq; a merge does not read it until it has come that far */
	struct record_list ready;
	size_t taken;
	bool ended;
};

void cursor_free(struct cursor *cursor);
DEFINE_CLEANUP(struct cursor *, cursor_free)

/* NULL at the end. The caller owns what it takes. */
const struct record *cursor_peek(struct cursor *cursor);
struct record *cursor_take(struct cursor *cursor);

/* All the cursors added to it, with a sample that is in several of them only once. */
struct cursor *merge_new(void);
void merge_add(struct cursor *cursor, struct cursor *input);

struct cursor *cursor_of_list(struct record_list *stolen, struct span span);

/* A gap that the store itself has found or made: damaged, deleted, trimmed or thinned. */
struct record *gap_of_cause(const struct origin *origin, int64_t seq, int64_t since, int64_t until,
			    enum lost lost, enum gap_cause cause);
#define gap_of_damage(...) gap_of_cause(__VA_ARGS__, GAP_DAMAGED)

static inline bool gap_is_of_storage(const struct record *gap)
{
	enum gap_cause cause = gap_cause_of(&gap->gap);

	return cause == GAP_DAMAGED || cause == GAP_DELETED || cause == GAP_TRIMMED ||
	       cause == GAP_THINNED;
}
