// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/source.h"

#include "base/text.h"

bool span_has(const struct span *span, const struct record *record)
{
	/* A gap is stamped with its end, but matters from its start. */
	int64_t start = record->type == RECORD_GAP
				? json_get_time(record->body, "since", record->at.wall)
				: record->at.wall;

	return record->seq > span->after && record->seq < span->before &&
	       record->at.wall >= span->since && MIN(start, record->at.wall) <= span->until;
}

bool span_overlaps(const struct span *span, const struct block_header *header)
{
	return header->last_seq > span->after && header->first_seq < span->before &&
	       header->max_wall >= span->since && header->min_wall <= span->until;
}

void source_free(struct source *source)
{
	if (!source)
		return;
	if (source->release)
		source->release(source);
	record_list_clear(&source->ready);
	free(source);
}

const struct record *source_peek(struct source *source)
{
	for (;;) {
		for (; source->taken < source->ready.count; source->taken++)
			if (span_has(&source->span, source->ready.items[source->taken]))
				return source->ready.items[source->taken];
		if (source->ended)
			return NULL;
		record_list_clear(&source->ready);
		source->taken = 0;
		source->ended = !source->fill(source, &source->ready);
	}
}

struct record *source_take(struct source *source)
{
	if (!source_peek(source))
		return NULL;
	source->taken++;
	return TAKE(source->ready.items[source->taken - 1]);
}

struct merge {
	struct source source;
	struct source **inputs;
	size_t count;
};

static bool same_telemetry(const struct record *a, const struct record *b)
{
	return a && a->seq == b->seq && a->type == b->type && record_is_telemetry(a) &&
	       text_equal(origin_key(&a->origin), origin_key(&b->origin));
}

static bool merge_fill(struct source *source, struct record_list *ready)
{
	struct merge *merge = (struct merge *)source;
	struct source *first = NULL;
	int64_t first_seq = NEVER;

	for (size_t i = 0; i < merge->count; i++) {
		merge->inputs[i]->metrics = source->metrics;

		const struct record *head = source_peek(merge->inputs[i]);

		if (head && head->seq < first_seq) {
			first = merge->inputs[i];
			first_seq = head->seq;
		}
	}
	if (!first)
		return false;

	struct record *record = source_take(first);

	for (size_t i = 0; i < merge->count; i++)
		while (same_telemetry(source_peek(merge->inputs[i]), record))
			record_free(source_take(merge->inputs[i]));
	record_list_add(ready, record);
	return true;
}

static void merge_release(struct source *source)
{
	struct merge *merge = (struct merge *)source;

	for (size_t i = 0; i < merge->count; i++)
		source_free(merge->inputs[i]);
	free(merge->inputs);
}

struct source *merge_new(void)
{
	struct merge *merge = must_calloc(1, sizeof(*merge));

	merge->source =
		(struct source){ .fill = merge_fill, .release = merge_release, .span = SPAN_ALL };
	return &merge->source;
}

void merge_add(struct source *source, struct source *input)
{
	struct merge *merge = (struct merge *)source;

	merge->inputs = must_resize(merge->inputs, merge->count + 1, sizeof(struct source *));
	merge->inputs[merge->count++] = input;
}

struct source *source_of_list(struct record_list *stolen, struct span span)
{
	struct source *source = must_calloc(1, sizeof(*source));

	*source = (struct source){ .span = span, .ready = *stolen, .ended = true };
	*stolen = (struct record_list){};
	record_list_sort(&source->ready);
	return source;
}

struct record *gap_of_damage(const struct origin *origin, int64_t seq, int64_t since, int64_t until)
{
	struct record *gap = record_new(RECORD_GAP, origin, (struct moment_us){ .wall = until });

	gap->seq = seq;
	gap->origin.boot_id[0] = '\0';
	json_put_time(gap->body, "since", since);
	json_put_text(gap->body, "why", "the stored data is damaged");
	json_put_text(gap->body, "lost", "samples");
	record_sync(gap); /* TRANSITION */
	return gap;
}
