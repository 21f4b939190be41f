// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/database/tidy.h"

#include <inttypes.h>

#include "zffleet/analysis/summary.h"
#include "zffleet/database/reader.h"

/* In one transaction. */
#define BATCH_LINKS 2000
/* A hub holds the packs of a whole batch in memory. A link with more is read by rows. */
#define LARGEST_PACK (128 * 1024)

enum summary_table {
	INSTALLATIONS,
	IDLE_TIMES,
	BUSY_TIMES,
	DESCRIPTIONS,
	ONSETS,
	PACKS,
	STALE, /* which only loses rows */
	TABLE_COUNT
};

static const char *const table_names[TABLE_COUNT] = {
	"zeroflap.installations", "zeroflap.idle_times", "zeroflap.busy_times",
	"zeroflap.descriptions",  "zeroflap.onsets",	 "zeroflap.packs",
	"zeroflap.stale",
};

struct table_rows {
	FILE *out;
	char *text;
	size_t size;
};

static void write_period(FILE *out, struct period period)
{
	fprintf(out, "\t%" PRId64 "\t%" PRId64, period.since, period.until);
}

static void write_levels(FILE *out, const struct levels *levels)
{
	for (int i = 0; i < LEVEL_COUNT; i++)
		fprintf(out, "%s%s", i ? "," : "\t{",
			levels->of[i] == NO_LEVEL ? "NULL" : database_digits(levels->of[i]).text);
	fputc('}', out);
}

static void write_installations(FILE *out, int64_t id, const struct fleet_link *link)
{
	const struct timeline *timeline = &link->timeline;

	ARRAY_EACH(each, timeline->installations) {
		bool is_last = each == ARRAY_LAST(timeline->installations);
		struct levels levels;

		fprintf(out, "%" PRId64 "\t%td", id, each - timeline->installations.items);
		write_period(out, each->period);
		fprintf(out, "\t%d", each->lanes);
		field_write(out, each->vendor);
		field_write(out, each->part);
		field_write(out, each->serial);
		field_write(out, each->firmware);
		field_write(out, link->switch_name);
		field_write(out, is_last && timeline->health ? "t" : "f");
		if (is_last && link_levels(link, &levels))
			write_levels(out, &levels);
		else
			field_write(out, NULL);
		fputc('\n', out);
	}
}

static void write_description(FILE *out, int64_t id, const struct description *description)
{
	fprintf(out, "%" PRId64 "\t%d\t%" PRId64 "\t%" PRId64, id, description->port.flags,
		description->port.count, description->health_count);
	write_period(out, description->period);
	for (int i = 0; i < FACT_TEXT_COUNT; i++)
		field_write(out, description->port.texts[i]);
	fputc('\n', out);
}

static void write_pack(FILE *out, int64_t id, const struct fleet_link *link)
{
	CLEANUP(free) char *text = NULL;
	size_t size = 0;
	FILE *pack = must(open_memstream(&text, &size));

	ARRAY_EACH(fact, link->facts)
		if (ftell(pack) <= LARGEST_PACK)
			fact_write_row(pack, fact);
	(void)fclose(pack);
	if (size > LARGEST_PACK)
		return;
	fprintf(out, "%" PRId64, id);
	field_write(out, text);
	fputc('\n', out);
}

static void write_summary(struct reader *reader, int64_t id, struct fleet_link *link)
{
	CLEANUP(summary) struct summary summary = {};
	struct table_rows *rows = reader->context;
	bool had_fault = false;

	summary_make(&summary, reader->fleet, link);
	write_installations(rows[INSTALLATIONS].out, id, link);
	ARRAY_EACH(idle, summary.idle_times)
		fprintf(rows[IDLE_TIMES].out,
			"%" PRId64 "\t%zu\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n", id,
			idle->installation, idle->period.since, idle->period.until,
			idle->planned_downs);
	ARRAY_EACH(busy, summary.busy_times) {
		fprintf(rows[BUSY_TIMES].out, "%" PRId64 "\t%d\t%" PRId64 "\t%" PRId64 "\n", id,
			busy->is_fault, busy->period.since, busy->period.until);
		had_fault |= busy->is_fault;
	}
	if (had_fault)
		write_pack(rows[PACKS].out, id, link);
	ARRAY_EACH(description, summary.descriptions)
		write_description(rows[DESCRIPTIONS].out, id, description);
	ARRAY_EACH(down, link->timeline.downs)
		if (down_is_onset(down)) {
			fprintf(rows[ONSETS].out, "%" PRId64 "\t%" PRId64, id, down->period.since);
			field_write(rows[ONSETS].out, link->switch_name);
			fputc('\n', rows[ONSETS].out);
		}
}

static int replace_rows(struct database *database, const char *table, const struct table_rows *rows)
{
	CLEANUP(free)
	char *sql = must_format(
		"DELETE FROM %s WHERE link = ANY ((SELECT zeroflap.asked_links())::integer[])",
		table);
	int r = database_run(database, sql, NULL, NULL);

	return r || !rows->size ? r : database_copy(database, table, rows->text, rows->size);
}

/* Returns how many links it took. One that a push changes meanwhile stays stale, since its new row
 * is not in the transaction's snapshot. */
static int summarise_batch(struct database *database)
{
	struct table_rows rows[TABLE_COUNT] = {};
	FLEET(fleet);
	CLEANUP(reader)
	struct reader reader = { { .database = database },
				 &(struct fleet_scope){},
				 &fleet,
				 .take = write_summary,
				 .context = rows };
	CLEANUP(free)
	char *first = must_format("AND link IN (SELECT DISTINCT link FROM zeroflap.stale "
				  "ORDER BY link LIMIT %d)",
				  BATCH_LINKS);

	for (int i = 0; i < TABLE_COUNT; i++)
		rows[i].out = must(open_memstream(&rows[i].text, &rows[i].size));

	int r = reader_begin(&reader) ?: reader_read_view(&reader, "stale_links", first)
			?: reader_ask_whole_links(&reader);

	for (int i = 0; i < TABLE_COUNT; i++) {
		(void)fclose(rows[i].out);
		r = r ?: replace_rows(database, table_names[i], &rows[i]);
		free(rows[i].text);
	}
	return r ?: database_run(database, "COMMIT", NULL, NULL) ?: (int)fleet.links.count;
}

static int summarise(struct database *database, json_t *answer)
{
	int64_t sum = 0;
	int count;

	do {
		count = summarise_batch(database);
		sum += count;
	} while (count == BATCH_LINKS);
	if (count < 0)
		return count;
	json_put_integer(answer, "summarised", sum);
	/* After so many, the plans of queries should not wait for autovacuum. */
	return sum < BATCH_LINKS ? 0
				 : database_run(database,
						"VACUUM ANALYZE zeroflap.stale, zeroflap.links, "
						"zeroflap.installations, zeroflap.idle_times, "
						"zeroflap.busy_times, zeroflap.descriptions, "
						"zeroflap.onsets, zeroflap.packs",
						NULL, NULL);
}

/* Each table has a transaction of its own, or its locks could deadlock with a push. */
static int keep_months(struct database *database)
{
	RESULT tables = NULL;
	int r = database_run(database,
			     "SELECT zeroflap.add_up_job_steps(); SELECT zeroflap.expire(); "
			     "SELECT name FROM zeroflap.monthly_tables",
			     NULL, &tables);

	for (int i = 0; r == 0 && i < PQntuples(tables); i++)
		r = database_run(database, "SELECT zeroflap.keep_months($1)",
				 PARAMETERS(PQgetvalue(tables, i, 0)), NULL);
	return r;
}

/* Returns whether it is a hub. */
static int note_hosts(struct database *database, json_t *answer)
{
	CLEANUP(shards) struct shards shards = { .database = database };
	CLEANUP(json_decref) json_t *names = must(json_array());
	int r = shards_begin(&shards);

	for (size_t i = 0; r == 0 && shards.is_hub && i < shards.names.count; i++) {
		json_add_text(names, "%s", shards.names.items[i]);
		r = database_run(database,
				 "INSERT INTO zeroflap.shard_hosts SELECT shard, host "
				 "FROM zeroflap_hub.hosts WHERE shard = $1 EXCEPT "
				 "SELECT * FROM zeroflap.shard_hosts WHERE shard = $1",
				 PARAMETERS(shards.names.items[i]), NULL);
	}
	if (shards.is_hub) {
		json_put(answer, "shards", TAKE(names));
		json_put(answer, "shards_away", json_incref(shards.away));
	}
	return r ?: database_run(database, "COMMIT", NULL, NULL) ?: shards.is_hub;
}

int database_tidy(struct database *database, json_t *answer)
{
	/* A second one waits its turn. The lock goes with the connection. */
	int r = database_run(database, "SELECT pg_advisory_lock(hashtext('zffleet tidy'))", NULL,
			     NULL)
			?: note_hosts(database, answer);

	if (r != 0)
		return MIN(r, 0);
	return summarise(database, answer) ?: keep_months(database);
}
