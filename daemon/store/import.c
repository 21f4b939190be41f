// SPDX-License-Identifier: GPL-2.0-or-later
/* Records from an export. Their telemetry goes into the ledger, because a ring only grows at its
 * new end. A record keeps its seq, by which it is known if it comes again. */
#include "base/text.h"
#include "store/internal.h"
#include "store/pace.h"

/* It leaves seq room to rise in, whatever was imported. */
#define HIGHEST_SEQ (SEQ_LIMIT / 4 * 3)

static int parse_all(const json_t *objects, struct record_list *records, struct error *error)
{
	int64_t now = store_wall_time();

	for (size_t i = 0; i < json_array_size(objects); i++, pace()) {
		struct record *record = NULL;
		int r = record_from_json(json_array_get(objects, i), &record, error);

		if (r == 0) {
			record_list_add(records, record);
			if ((record->at.wall > now && !record_is_numbered(record)) ||
			    record->seq > HIGHEST_SEQ)
				r = error_set(error, -ERANGE, "it lies in this host's future");
			/* Our own numbers are close to the time, so these fall into place among
			 * them. */
			record->seq = record->seq ?: MAX(record->at.wall, 1);
		}
		if (r < 0)
			return error_set(error, r, "record %zu: %s", i + 1, error->message);
	}
	return 0;
}

static int flush(struct store *store, struct block_builder *builder)
{
	CLEANUP(bytes) struct bytes block = {};
	int r = 0;

	if (builder->header.rows) {
		builder_encode(builder, &block);
		r = ledger_add_block(store->writer, origin_key(&builder->origin), &block, true);
	}
	builder_clear(builder);
	return r;
}

/* Drop from the run, which is of one port and type, what the store already has. */
static void drop_known(struct store *store, struct record **run, size_t count)
{
	struct query query = { .port_id = origin_key(&run[0]->origin),
			       .samples = run[0]->type == RECORD_SAMPLE,
			       .span = { run[0]->seq - 1, run[count - 1]->seq + 1, 0, NEVER } };
	int64_t last_seq = 0;

	query.minutes = !query.samples;

	CLEANUP(cursor_free) struct cursor *stored = query_cursor(store, &query);

	for (size_t i = 0; i < count; i++) {
		const struct record *known;
		int64_t seq = run[i]->seq;

		while ((known = cursor_peek(stored)) &&
		       (known->seq < seq || known->type != run[i]->type))
			record_free(cursor_take(stored));
		if (seq == last_seq || (known && known->seq == seq))
			record_free(TAKE(run[i]));
		last_seq = seq;
	}
}

static int add_run(struct store *store, struct record **run, size_t count)
{
	CLEANUP(builder) struct block_builder builder = {};
	int added = 0, r = ledger_note_port(store->writer, run[count - 1]);

	drop_known(store, run, count);
	for (size_t i = 0; r >= 0 && i < count; i++) {
		if (!run[i])
			continue;
		if (!builder_accepts(&builder, run[i]))
			r = flush(store, &builder);
		builder_add(&builder, run[i]);
		added++;
	}
	if (r >= 0)
		r = flush(store, &builder);
	return r < 0 ? r : added;
}

static int compare_runs(const struct record *a, const struct record *b)
{
	return (int)a->type - (int)b->type
		       ?: strcmp(origin_key(&a->origin), origin_key(&b->origin));
}

static int compare_for_runs(const void *a, const void *b)
{
	const struct record *left = *(struct record *const *)a, *right = *(struct record *const *)b;

	return compare_runs(left, right) ?: COMPARE(left->seq, right->seq);
}

static int add_all(struct store *store, struct record_list *records)
{
	CLEANUP(record_list) struct record_list telemetry = {};
	int added = 0, r = 0;

	for (size_t i = 0; r >= 0 && i < records->count; i++)
		if (record_is_telemetry(records->items[i]))
			record_list_add(&telemetry, TAKE(records->items[i]));
		else if (!thin_covers(store->db, records->items[i]))
			added += r = ledger_add_event(store->writer, records->items[i]);

	ARRAY_SORT(telemetry, compare_for_runs);
	for (size_t start = 0, end; r >= 0 && start < telemetry.count; start = end) {
		for (end = start + 1; end < telemetry.count &&
				      !compare_runs(telemetry.items[start], telemetry.items[end]);)
			end++;
		added += r = add_run(store, telemetry.items + start, end - start);
	}
	return r < 0 ? r : added;
}

/* The next start recalls these records like the daemon's own. */
static void note_events(struct store *store, const struct record_list *records)
{
	int64_t last_seq = 0;

	ARRAY_EACH(record, *records) {
		if (!*record)
			continue;
		thin_note(store, *record);
		standing_note(&store->standing, *record, WRITE_NOTHING);
		last_seq = MAX(last_seq, (*record)->seq);
	}
	store->stored_seq = MAX(store->stored_seq, last_seq);
	standing_note_commit(&store->standing, NULL, last_seq, WRITE_NOTHING);
}

int query_import(struct store *store, const json_t *objects, bool check_only, int64_t *now_seq,
		 json_t **ret, struct error *error)
{
	CLEANUP(record_list) struct record_list records = {};
	int added = 0, r = parse_all(objects, &records, error);
	int64_t last_seq = *now_seq;

	if (r < 0)
		return r;
	if (!check_only && store->trouble.message[0])
		return error_set(error, -EIO, "the ledger cannot be written: %s",
				 store->trouble.message);
	if (!check_only) {
		ARRAY_EACH(record, records)
			last_seq = MAX(last_seq, (*record)->seq);
		r = sql_run(store->writer, "BEGIN IMMEDIATE", "");
		added = sql_end(store->writer, r < 0 ? r : add_all(store, &records));
		if (added < 0)
			return error_set(error, added, "the ledger cannot be written: %s",
					 strerror(-added));
		note_events(store, &records);
		store_note_leap(store, *now_seq, last_seq);
		store->checkpoint_due = true;
		*now_seq = last_seq;
	}
	*ret = json_pack("{si si}", "added", added, "skipped",
			 check_only ? 0 : (int)records.count - added);
	return 0;
}
