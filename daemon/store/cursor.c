// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/cursor.h"

#include "base/text.h"
#include "store/pace.h"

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
		pace();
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

/* The input whose turn it is, which is read by now. Those that have ended are let go. */
static struct cursor *first_input(struct merge *merge)
{
	for (;;) {
		struct cursor *first = NULL;
		int64_t first_seq = NEVER;
		size_t kept = 0;

		ARRAY_EACH(each, merge->inputs) {
			struct cursor *input = *each;

			input->metrics = merge->cursor.metrics;

			const struct record *head = input->not_before ? NULL : cursor_peek(input);
			int64_t seq = head ? head->seq : input->not_before;

			if (!head && !input->not_before) {
				cursor_free(input);
				continue;
			}
			merge->inputs.items[kept++] = input;
			if (seq < first_seq) {
				first = input;
				first_seq = seq;
			}
		}
		merge->inputs.count = kept;
		if (!first || !first->not_before)
			return first;
		first->not_before = 0;
	}
}

static bool merge_fill(struct cursor *cursor, struct record_list *ready)
{
	struct merge *merge = (struct merge *)cursor;
	struct cursor *first = first_input(merge);

	if (!first)
		return false;

	struct record *record = cursor_take(first);

	ARRAY_EACH(input, merge->inputs)
		while ((*input)->not_before <= record->seq &&
		       same_telemetry(cursor_peek(*input), record))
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

struct record *gap_of_cause(const struct origin *origin, int64_t seq, int64_t since, int64_t until,
			    enum lost lost, enum gap_cause cause)
{
	static const char *const words[] = {
		[GAP_DAMAGED] = "the stored data is damaged",
		[GAP_DELETED] = "the stored data was deleted",
		[GAP_TRIMMED] = "the state directory reached state_size",
		[GAP_THINNED] = "the repeats of a storm were thinned; the counts are exact",
	};
	struct record *gap = RECORD_NEW(RECORD_GAP, origin, { .wall = until }, .seq = seq,
					.gap = { .since = KNOWN(since),
						 .why = words[cause],
						 .why_code = cause,
						 .lost = lost });

	gap->origin.boot_id[0] = '\0';
	return gap;
}
