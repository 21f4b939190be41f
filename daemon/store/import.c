// SPDX-License-Identifier: GPL-2.0-or-later
/* Records from an export. Their telemetry goes into the ledger, because a ring only grows at its
 * new end. A record keeps its seq, by which it is known if it comes again. */
#include "base/text.h"
#include "store/internal.h"

static int parse_all(const json_t *objects, int64_t now_seq, struct record_list *records,
		     struct error *error)
{
	for (size_t i = 0; i < json_array_size(objects); i++) {
		struct record *record = NULL;
		int r = record_from_json(json_array_get(objects, i), &record, error);

		if (r == 0) {
			record_list_add(records, record);
			/* Our own numbers are close to the time, so these fall into place among
			 * them. */
			record->seq = record->seq ?: MAX(record->at.wall, 1);
			if (record->seq >= now_seq)
				r = error_set(error, -ERANGE, "it lies in this host's future");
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
		r = ledger_add_block(store->db, origin_key(&builder->origin), &block, true);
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
	int added = 0, r = ledger_note_port(store->db, run[count - 1]);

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
		else
			added += r = ledger_add_event(store->db, records->items[i]);

	ARRAY_SORT(telemetry, compare_for_runs);
	for (size_t start = 0, end; r >= 0 && start < telemetry.count; start = end) {
		for (end = start + 1; end < telemetry.count &&
				      !compare_runs(telemetry.items[start], telemetry.items[end]);)
			end++;
		added += r = add_run(store, telemetry.items + start, end - start);
	}
	return r < 0 ? r : added;
}

int query_import(struct store *store, const json_t *objects, bool check_only, int64_t now_seq,
		 json_t **ret, struct error *error)
{
	CLEANUP(record_list) struct record_list records = {};
	int added = 0, r = parse_all(objects, now_seq, &records, error);

	if (r < 0)
		return r;
	if (!check_only) {
		r = sql_run(store->db, "BEGIN IMMEDIATE", "");
		if (r >= 0)
			r = added = add_all(store, &records);
		if (r >= 0)
			r = sql_run(store->db, "COMMIT", "");
	}
	if (r < 0) {
		(void)sql_run(store->db, "ROLLBACK", "");
		return error_set(error, r, "the ledger cannot be written: %s", strerror(-r));
	}
	*ret = json_pack("{si si}", "added", added, "skipped",
			 check_only ? 0 : (int)records.count - added);
	return 0;
}
