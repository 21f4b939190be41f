// SPDX-License-Identifier: GPL-2.0-or-later
/* A row is sound if its page's seal holds, or else if its own checksum does. The indexes then tell
 * which rows are missing. Where they are damaged too, the rows on either side of the hole tell. */
#include "store/salvage.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "store/btree.h"

/* Losses of a port that are this close are reported as one. A block spans up to an hour. */
#define EVENTS_TOGETHER (10 * MINUTE)
#define BLOCKS_TOGETHER (61 * MINUTE)

enum tree {
	STATE,
	EVENTS,
	EVENTS_BY_PORT,
	BLOCKS,
	BLOCKS_BY_START,
	BLOCKS_BY_END,
	TREE_COUNT
};

/* The roots are those of every ledger that no other program has rewritten. */
static const struct {
	const char *name;
	uint32_t root;
} trees[TREE_COUNT] = {
	{ "state", 2 },
	{ "events", 4 },
	{ "events_by_port", 6 },
	{ "blocks", 8 },
	{ "sqlite_autoindex_blocks_1", 9 },
	{ "blocks_by_end", 10 },
};

struct copied_row {
	int64_t rowid, seq, wall;
};

struct rowid_range {
	int64_t after, last;
};

/* An entry of an index whose row was not found. */
struct orphan {
	struct ledger_loss loss;
	int64_t rowid;
};

struct salvage {
	sqlite3 *into;
	int result;
	bool has_seals;
	uint32_t roots[TREE_COUNT];
	enum tree tree; /* that is being walked */
	bool defective[TREE_COUNT], unsealed[TREE_COUNT];
	ARRAY_OF(struct copied_row) events, blocks;
	ARRAY_OF(struct rowid_range) holes; /* in the table of events */
	ARRAY_OF(struct orphan) orphans;
	struct salvage_report *report;
};

static bool take_root(void *context, const struct btree_row *row)
{
	struct salvage *salvage = context;

	for (int tree = 0; row->sealed == salvage->has_seals && tree < TREE_COUNT; tree++)
		if (text_equal(row->columns[1].data, trees[tree].name))
			salvage->roots[tree] = row->columns[3].integer;
	return true;
}

static void ignore_defect(void *context, int64_t after, int64_t last)
{
}

static void note_defect(void *context, int64_t after, int64_t last)
{
	struct salvage *salvage = context;

	salvage->defective[salvage->tree] = salvage->report->damaged = true;
	if (salvage->tree == EVENTS)
		ARRAY_ADD(salvage->holes, { after, last });
}

static void note_result(struct salvage *salvage, int r)
{
	salvage->result = salvage->result ?: MIN(r, 0);
}

static bool copy_state(void *context, const struct btree_row *row)
{
	struct salvage *salvage = context;

	/* It has no checksum of its own. */
	if (row->count != 2 || !row->columns[0].data || !row->columns[1].data ||
	    row->sealed != salvage->has_seals)
		return false;
	note_result(salvage, sql_run(salvage->into, "INSERT OR IGNORE INTO state VALUES (?, ?)",
				     "ss", row->columns[0].data, row->columns[1].data));
	return true;
}

static bool copy_event(struct salvage *salvage, const struct btree_row *row)
{
	const struct btree_value *at = row->columns;
	struct event_row event = { at[0].integer, at[1].integer, at[2].integer, at[3].data,
				   at[4].data,	  at[5].data,	 at[6].integer, at[7].data };
	CLEANUP(record_free) struct record *record = NULL;

	/* Parsing is slow, but the tables of ports and windows are made from these two types. */
	if (row->sealed && !text_equal(event.type, "port") && !text_equal(event.type, "incident")) {
		note_result(salvage, ledger_add_row(salvage->into, &event));
	} else {
		record = ledger_verify(event.record, event.digest);
		if (!record)
			return false;
		note_result(salvage, ledger_add_event(salvage->into, record));
	}
	ARRAY_ADD(salvage->events, { row->rowid, record ? record->seq : event.seq,
				     record ? record->at.wall : event.wall });
	return true;
}

static bool copy_block(struct salvage *salvage, const struct btree_row *row)
{
	struct bytes block = { .data = (uint8_t *)row->columns[7].data,
			       .size = row->columns[7].size };
	CLEANUP(record_list) struct record_list records = {};

	if (block_decode(block.data, block.size, (bool[METRIC_COUNT]){}, &records) < 0)
		return false;
	note_result(salvage, ledger_add_block(salvage->into, origin_key(&records.items[0]->origin),
					      &block, row->columns[6].integer));
	note_result(salvage, ledger_note_port(salvage->into, records.items[records.count - 1]));
	ARRAY_ADD(salvage->blocks, { .rowid = row->rowid });
	return true;
}

/* A stray leaf may be of either table. */
static bool copy_row(void *context, const struct btree_row *row)
{
	struct salvage *salvage = context;

	if (row->count != 8 || !row->columns[7].data || salvage->result < 0)
		return false;
	return row->columns[7].data[0] == '{' ? copy_event(salvage, row) : copy_block(salvage, row);
}

static int compare_rowids(const void *a, const void *b)
{
	return COMPARE(((const struct copied_row *)a)->rowid,
		       ((const struct copied_row *)b)->rowid);
}

static bool was_copied(const struct salvage *salvage, enum lost kind, int64_t rowid)
{
	const struct copied_row *rows =
		kind == LOST_EVENTS ? salvage->events.items : salvage->blocks.items;

	return rows && bsearch(&(struct copied_row){ .rowid = rowid }, rows,
			       kind == LOST_EVENTS ? salvage->events.count : salvage->blocks.count,
			       sizeof(*rows), compare_rowids);
}

/* Its columns are the port, seq, time and type of an event; or the port, kind and first or last
 * seq of a block. */
static bool check_entry(void *context, const struct btree_row *row)
{
	struct salvage *salvage = context;
	const struct btree_value *at = row->columns;
	bool of_event = salvage->tree == EVENTS_BY_PORT;
	struct orphan orphan = { .loss.lost = of_event ? LOST_EVENTS : LOST_SAMPLES,
				 .loss.seq = at[of_event ? 1 : 2].integer,
				 .rowid = at[of_event ? 4 : 3].integer };

	if (row->count != (of_event ? 5 : 4) || !at[0].data)
		return false;
	salvage->unsealed[salvage->tree] |= !row->sealed;
	if (was_copied(salvage, orphan.loss.lost, orphan.rowid))
		return true;
	TEXT_COPY(orphan.loss.port_id, at[0].data);
	orphan.loss.seq = CLAMP(orphan.loss.seq, 1, SEQ_LIMIT - 1);
	orphan.loss.since = orphan.loss.until = CLAMP(at[2].integer, 0, TIMESTAMP_MAX - 1);
	orphan.loss.of_policy =
		text_equal(at[3].data, "health") || text_equal(at[3].data, "action");
	orphan.loss.of_gap = text_equal(at[3].data, "gap");
	orphan.loss.link = text_equal(at[3].data, "link-down") ? LINK_DOWN
			   : text_equal(at[3].data, "link-up") ? LINK_UP
							       : LINK_UNSTATED;
	ARRAY_ADD(salvage->orphans, orphan);
	return true;
}

static void walk(struct salvage *salvage, struct btree_file *file, enum tree tree,
		 bool (*take)(void *context, const struct btree_row *row))
{
	salvage->tree = tree;
	btree_walk(file, salvage->roots[tree],
		   &(struct btree_visitor){ take, note_defect, salvage });
	ARRAY_SORT(salvage->events, compare_rowids);
	ARRAY_SORT(salvage->blocks, compare_rowids);
}

static bool is_doubtful(const struct salvage *salvage, enum tree index)
{
	return salvage->defective[index] || (salvage->has_seals && salvage->unsealed[index]);
}

/* The entry may be what is damaged. Either its rowid or its seq is then still right. */
static bool is_lost(const struct salvage *salvage, const struct orphan *orphan, bool index_is_whole)
{
	return !was_copied(salvage, orphan->loss.lost, orphan->rowid) &&
	       (index_is_whole ||
		!sql_integer(salvage->into, 0,
			     orphan->loss.lost == LOST_EVENTS
				     ? "SELECT 1 FROM events WHERE port_id = ? AND seq = ?"
				     : "SELECT 1 FROM blocks WHERE port_id = ? AND"
				       " ? IN (first_seq, last_seq)",
			     "si", orphan->loss.port_id, orphan->loss.seq));
}

static int compare_orphans(const void *a, const void *b)
{
	const struct ledger_loss *left = a, *right = b;

	return (int)left->lost - (int)right->lost
		       ?: strcmp(left->port_id, right->port_id) ?: COMPARE(left->seq, right->seq);
}

/* The indexes of blocks have no times, but seq runs with the clock. */
static void date_block(const struct salvage *salvage, struct ledger_loss *loss)
{
	int64_t wall = loss->seq - sql_integer(salvage->into, 0,
					       "SELECT seq - wall FROM events WHERE seq <= ?"
					       " ORDER BY seq DESC LIMIT 1",
					       "i", loss->seq);

	loss->since = CLAMP(wall - MINUTE, 0, TIMESTAMP_MAX - 1);
	loss->until = CLAMP(wall + MINUTE, 0, TIMESTAMP_MAX - 1);
}

static void report_orphans(struct salvage *salvage)
{
	const struct orphan *previous = NULL;

	ARRAY_SORT(salvage->orphans, compare_orphans);
	ARRAY_EACH(orphan, salvage->orphans) {
		struct ledger_loss *loss = &orphan->loss,
				   *last = ARRAY_LAST(salvage->report->losses);
		bool of_event = loss->lost == LOST_EVENTS;

		if (!is_lost(salvage, orphan, of_event && !salvage->unsealed[EVENTS_BY_PORT]))
			continue;
		if (!of_event)
			date_block(salvage, loss);
		if (previous && last->lost == loss->lost &&
		    text_equal(last->port_id, loss->port_id) &&
		    (previous->rowid == orphan->rowid ||
		     loss->seq - last->seq <= (of_event ? EVENTS_TOGETHER : BLOCKS_TOGETHER))) {
			last->seq = loss->seq;
			last->since = MIN(last->since, loss->since);
			last->until = MAX(last->until, loss->until);
			last->of_policy |= loss->of_policy;
			last->of_gap |= loss->of_gap;
			last->link = loss->link ?: last->link;
		} else {
			ARRAY_ADD(salvage->report->losses, *loss);
		}
		previous = orphan;
	}
}

/* From the row before each hole to the one after it. Holes that touch are one. */
static void report_holes(struct salvage *salvage)
{
	size_t reached = 0;

	ARRAY_EACH(hole, salvage->holes) {
		size_t first = ARRAY_COUNT_WHILE(row, salvage->events, row->rowid <= hole->after);
		size_t end = ARRAY_COUNT_WHILE(row, salvage->events, row->rowid <= hole->last);
		struct ledger_loss loss = { .lost = LOST_EVENTS,
					    .seq = 1,
					    .since = first ? NEVER : 0,
					    .until = end < salvage->events.count ? 0 : NEVER,
					    .of_policy = true };
		struct ledger_loss *last = ARRAY_LAST(salvage->report->losses);

		for (size_t i = MAX(first, 1) - 1; i <= end && i < salvage->events.count; i++) {
			const struct copied_row *row = &salvage->events.items[i];

			loss.since = MIN(loss.since, row->wall);
			loss.until = MAX(loss.until, row->wall);
			loss.seq = MAX(loss.seq, row->seq + (i == end ? -1 : 1));
		}
		if (reached && first <= reached) {
			last->seq = MAX(last->seq, loss.seq);
			last->since = MIN(last->since, loss.since);
			last->until = MAX(last->until, loss.until);
		} else {
			ARRAY_ADD(salvage->report->losses, loss);
		}
		reached = MAX(reached, end + 1);
	}
}

int ledger_salvage(int fd, sqlite3 *into, struct salvage_report *report)
{
	CLEANUP(btree) struct btree_file file = btree_open(fd);
	struct salvage salvage = { .into = into, .has_seals = file.has_seals, .report = report };

	for (int tree = 0; tree < TREE_COUNT; tree++)
		salvage.roots[tree] = trees[tree].root;
	btree_walk(&file, 1, &(struct btree_visitor){ take_root, ignore_defect, &salvage });
	walk(&salvage, &file, STATE, copy_state);
	walk(&salvage, &file, EVENTS, copy_row);
	walk(&salvage, &file, BLOCKS, copy_row);
	walk(&salvage, &file, EVENTS_BY_PORT, check_entry);
	walk(&salvage, &file, BLOCKS_BY_START, check_entry);
	walk(&salvage, &file, BLOCKS_BY_END, check_entry);

	report->damaged |= file.broken_seals || salvage.orphans.count;
	if (report->damaged)
		btree_walk_strays(&file,
				  &(struct btree_visitor){ copy_row, ignore_defect, &salvage });
	ARRAY_SORT(salvage.events, compare_rowids);
	ARRAY_SORT(salvage.blocks, compare_rowids);
	note_result(&salvage, ledger_find_ports(into));

	if (is_doubtful(&salvage, EVENTS_BY_PORT))
		report_holes(&salvage);
	report_orphans(&salvage);
	if (salvage.defective[BLOCKS] &&
	    (is_doubtful(&salvage, BLOCKS_BY_START) || is_doubtful(&salvage, BLOCKS_BY_END)))
		ARRAY_ADD(report->losses, { .lost = LOST_SAMPLES, .seq = 1, .until = NEVER });

	ARRAY_CLEAR(salvage.events);
	ARRAY_CLEAR(salvage.blocks);
	ARRAY_CLEAR(salvage.holes);
	ARRAY_CLEAR(salvage.orphans);
	return salvage.result;
}
