// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/cursor.h"

#include "base/text.h"

bool span_has(const struct span *span, const struct record *record)
{
	/* A gap is stamped with its end, but matters from its start. */
	int64_t start = record->type == RECORD_GAP ? record_since(record) : record->at.wall;

	return record->seq > span->after && record->seq < span->before &&
	       record->at.wall >= span->since && MIN(start, record->at.wall) <= span->until;
}

bool span_overlaps(const struct span *span, const struct block_header *header)
{
	return header->last_seq > span->after && header->first_seq < span->before &&
	       header->max_wall >= span->since && header->min_wall <= span->until;
}

void cursor_free(struct cursor *cursor)
{
	if (!cursor)
		return;
	if (cursor->release)
		cursor->release(cursor);
	record_list_clear(&cursor->ready);
	free(cursor);
}

const struct record *cursor_peek(struct cursor *cursor)
{
	for (;;) {
		for (; cursor->taken < cursor->ready.count; cursor->taken++)
			if (span_has(&cursor->span, cursor->ready.items[cursor->taken]))
				return cursor->ready.items[cursor->taken];
		if (cursor->ended)
			return NULL;
		record_list_clear(&cursor->ready);
		cursor->taken = 0;
		cursor->ended = !cursor->fill(cursor, &cursor->ready);
	}
}

struct record *cursor_take(struct cursor *cursor)
{
	if (!cursor_peek(cursor))
		return NULL;
	cursor->taken++;
	return TAKE(cursor->ready.items[cursor->taken - 1]);
}

struct merge {
	struct cursor cursor;
	ARRAY_OF(struct cursor *) inputs;
};

static bool same_telemetry(const struct record *a, const struct record *b)
{
	return a && a->seq == b->seq && a->type == b->type && record_is_telemetry(a) &&
	       text_equal(origin_key(&a->origin), origin_key(&b->origin));
}

static bool merge_fill(struct cursor *cursor, struct record_list *ready)
{
	struct merge *merge = (struct merge *)cursor;
	struct cursor *first = NULL;
	int64_t first_seq = NEVER;

	ARRAY_EACH(input, merge->inputs) {
		(*input)->metrics = cursor->metrics;

		const struct record *head = cursor_peek(*input);

		if (head && head->seq < first_seq) {
			first = *input;
			first_seq = head->seq;
		}
	}
	if (!first)
		return false;

	struct record *record = cursor_take(first);

	ARRAY_EACH(input, merge->inputs)
		while (same_telemetry(cursor_peek(*input), record))
			record_free(cursor_take(*input));
	record_list_add(ready, record);
	return true;
}

static void merge_release(struct cursor *cursor)
{
	struct merge *merge = (struct merge *)cursor;

	ARRAY_EACH(input, merge->inputs)
		cursor_free(*input);
	free(merge->inputs.items);
}

struct cursor *merge_new(void)
{
	struct merge *merge = must_calloc(1, sizeof(*merge));

	merge->cursor =
		(struct cursor){ .fill = merge_fill, .release = merge_release, .span = SPAN_ALL };
	return &merge->cursor;
}

void merge_add(struct cursor *cursor, struct cursor *input)
{
	ARRAY_ADD(((struct merge *)cursor)->inputs, input);
}

struct cursor *cursor_of_list(struct record_list *stolen, struct span span)
{
	struct cursor *cursor = must_calloc(1, sizeof(*cursor));

	*cursor = (struct cursor){ .span = span, .ready = *stolen, .ended = true };
	*stolen = (struct record_list){};
	record_list_sort(&cursor->ready);
	return cursor;
}

struct record *gap_of_damage(const struct origin *origin, int64_t seq, int64_t since, int64_t until,
			     enum lost lost)
{
	struct record *gap = RECORD_NEW(RECORD_GAP, origin, { .wall = until }, .seq = seq,
					.gap = { .since = KNOWN(since),
						 .why = "the stored data is damaged",
						 .why_code = GAP_DAMAGED,
						 .lost = lost });

	gap->origin.boot_id[0] = '\0';
	return gap;
}
