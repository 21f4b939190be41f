// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/database/reader.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/timestamp.h"

/* So many links of each shard have their facts in memory at once. */
#define BATCH_LINKS 2000
/* Downs that came together are seconds apart, but a run of them can be longer. */
#define ONSET_REACH HOUR

_Static_assert(FACT_PORT == 1 && FACT_GAP == 5 && FACT_INCIDENT == 8 && FACT_LOSSY_MINUTE == 10 &&
		       FACT_JOBS == 15 && FACT_BASELINE == 16 && IS_HARMLESS == 512 &&
		       IS_ADMIN_DOWN == 4096 && (IS_UP | IS_ADMIN_UP | IS_ADMIN_DOWN) == 6152 &&
		       LEVEL_COUNT == 4,
	       "the SQL has these numbers");

struct fact fact_of_row(char *const *fields)
{
	struct fact fact = { .arrival = field_number(fields[1], 0, INT64_MAX),
			     .seq = field_number(fields[2], 0, SEQ_LIMIT),
			     .time = field_time(fields[3]),
			     .kind = (int)field_number(fields[6], 0, INT16_MAX),
			     .flags = (int)field_number(fields[7], 0, INT16_MAX),
			     .member = (int)field_number(fields[8], 0, MAX_MEMBERS - 1) };

	/* The database has no record twice. */
	fact.digest = fact.arrival;
	fact.other_time = fact.time - field_number(fields[4], -TIMESTAMP_MAX, fact.time);
	fact.count = fact.kind == FACT_MAINTENANCE
			     ? field_number(fields[5], -TIMESTAMP_MAX, TIMESTAMP_MAX)
			     : field_number(fields[5], 0,
					    fact.kind == FACT_PORT ? MAX_LANES : UINT32_MAX);
	memcpy(fact.texts, fields + 9, sizeof(fact.texts));
	return fact;
}

void fact_write_row(FILE *out, const struct fact *fact)
{
	fprintf(out,
		"\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%d\t%d\t%d",
		fact->arrival, fact->seq, fact->time, fact->time - fact->other_time, fact->count,
		fact->kind, fact->flags, fact->member);
	for (int i = 0; i < FACT_TEXT_COUNT; i++)
		field_write(out, fact->texts[i]);
	fputc('\n', out);
}

struct loss_run loss_of_row(struct period period, char *const *fields)
{
	int member = (int)field_number(fields[0], 0, MAX_MEMBERS - 1);
	int64_t step = field_time(fields[3]);

	if (!step)
		return (struct loss_run){ loss_in_minute(member, period.until - MINUTE), MINUTE };
	return (struct loss_run){ { period, member, .by_minute = field_number(fields[1], 0, 1),
				    .after_reset = field_number(fields[2], 0, 1) },
				  step };
}

void reader_cleanup(struct reader *reader)
{
	for (size_t i = 0; reader->links && i < reader->shards.names.count; i++)
		free(reader->links[i].places.items);
	free(reader->links);
	shards_cleanup(&reader->shards);
}

static void on_switch_work(size_t shard, char *const *fields, void *context)
{
	struct reader *reader = context;

	fleet_add_switch_work(reader->fleet, fields[0] ?: "", field_time(fields[1]),
			      (struct period){ field_time(fields[2]), field_time(fields[3]) },
			      fields[4]);
}

int reader_begin(struct reader *reader)
{
	int r = shards_begin(&reader->shards);

	if (r < 0)
		return r;
	reader->links = must_calloc(reader->shards.names.count, sizeof(*reader->links));
	return shards_select(&reader->shards, "switch, time, since, until, reason",
			     "switch_maintenances", NULL, on_switch_work, reader);
}

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const struct link_place *)a)->id, ((const struct link_place *)b)->id);
}

static struct link_place *place_of(const struct reader *reader, size_t shard, const char *id)
{
	const struct shard_links *links = &reader->links[shard];
	struct link_place wanted = { .id = field_number(id, 0, INT32_MAX) };

	return links->sorted ? bsearch(&wanted, links->places.items, links->sorted, sizeof(wanted),
				       compare_places)
			     : NULL;
}

struct fleet_link *reader_find(const struct reader *reader, size_t shard, const char *id)
{
	const struct link_place *place = place_of(reader, shard, id);

	return place ? &reader->fleet->links.items[place->index] : NULL;
}

struct fleet_link *reader_add(struct reader *reader, size_t shard, char *const *fields,
			      bool is_wanted)
{
	/* The server has gone by the name alone, and the domain may be another. */
	if (place_of(reader, shard, fields[0]) || !scope_has_host(reader->scope, fields[1] ?: ""))
		return NULL;

	size_t index = fleet_add_link(reader->fleet, fields[1] ?: "", fields[2] ?: "");

	ARRAY_ADD(reader->links[shard].places, { field_number(fields[0], 0, INT32_MAX), index,
						 is_wanted ? LINK_WANTED : LINK_SUMMED_UP });
	return &reader->fleet->links.items[index];
}

static struct fleet_link *link_at(const struct reader *reader, const struct link_place *place)
{
	return &reader->fleet->links.items[place->index];
}

typedef bool (*place_test)(const struct reader *reader, const struct link_place *place);

static bool is_in_batch(const struct reader *reader, const struct link_place *place)
{
	return place->state == LINK_IN_BATCH;
}

static bool needs_its_host(const struct reader *reader, const struct link_place *place)
{
	return place->state == LINK_JUST_READ && !reader->take &&
	       link_is_lost(link_at(reader, place));
}

static bool is_whole(const struct reader *reader, const struct link_place *place)
{
	return place->state == LINK_WHOLE;
}

static int ask_links(struct reader *reader, place_test test)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < reader->shards.names.count; i++) {
		CLEANUP(json_decref) json_t *question = json_pack("{s[]}", "links");
		json_t *ids = json_object_get(question, "links");

		ARRAY_EACH(place, reader->links[i].places)
			if (test(reader, place))
				json_array_append_new(ids, json_integer(place->id));
		r = shards_ask_one(&reader->shards, i, question);
	}
	return r;
}

static void on_boot(size_t shard, char *const *fields, void *context)
{
	struct fleet_link *link = reader_find(context, shard, fields[0]);

	if (link)
		ARRAY_ADD(link->timeline.heard, { field_time(fields[1]), field_time(fields[2]) });
}

static void on_host_boot(size_t shard, char *const *fields, void *context)
{
	struct fleet_link *link = reader_find(context, shard, fields[0]);

	if (link)
		ARRAY_ADD(link->host_heard, { field_time(fields[1]), field_time(fields[2]) });
}

static void on_fact(size_t shard, char *const *fields, void *context)
{
	struct reader *reader = context;
	const struct link_place *place = place_of(reader, shard, fields[0]);

	if (place && place->state == LINK_IN_BATCH)
		fleet_add_fact(reader->fleet, place->index, fact_of_row(fields));
}

static void finish_link(struct reader *reader, struct link_place *place)
{
	struct fleet_link *link = link_at(reader, place);

	if (reader->take)
		reader->take(reader, place->id, link);
	else
		link_settle(reader->fleet, link);
	link_drop_facts(link);
	if (reader->scope->need != NEED_PERIOD)
		timeline_drop_tracks(&link->timeline);
	place->state = LINK_JUST_READ;
}

static void on_pack(size_t shard, char *const *fields, void *context)
{
	struct reader *reader = context;
	struct link_place *place = place_of(reader, shard, fields[0]);
	char *rest = fields[1];

	if (!place || place->state != LINK_IN_BATCH)
		return;
	while (rest && *rest) {
		char *columns[MAX_COLUMNS] = {};

		row_split(strsep(&rest, "\n"), columns);
		fleet_add_fact(reader->fleet, place->index, fact_of_row(columns));
	}
	finish_link(reader, place);
}

static int read_batch(struct reader *reader)
{
	struct shards *shards = &reader->shards;
	bool any_lost = false;
	int r = ask_links(reader, is_in_batch);

	r = r ?: shards_select(shards, "link, since, until", "link_boots", NULL, on_boot, reader);
	r = r ?: shards_select(shards, "link, facts", "link_packs", NULL, on_pack, reader);
	r = r ?: ask_links(reader, is_in_batch);
	r = r ?: shards_select(shards, FACT_COLUMNS("flags"), "link_facts", NULL, on_fact, reader);
	for (size_t i = 0; r == 0 && i < shards->names.count; i++)
		ARRAY_EACH(place, reader->links[i].places) {
			if (place->state == LINK_IN_BATCH)
				finish_link(reader, place);
			any_lost |= needs_its_host(reader, place);
		}
	if (r < 0 || !any_lost)
		return r;
	return ask_links(reader, needs_its_host)
		       ?: shards_select(shards, "link, since, until", "host_boots", NULL,
					on_host_boot, reader);
}

/* Returns whether it has any link. */
static bool next_batch(struct reader *reader)
{
	bool any = false;

	for (size_t i = 0; i < reader->shards.names.count; i++) {
		int count = 0;

		ARRAY_EACH(place, reader->links[i].places)
			if (place->state == LINK_JUST_READ)
				place->state = LINK_WHOLE;
			else if (place->state == LINK_WANTED && count++ < BATCH_LINKS)
				place->state = LINK_IN_BATCH;
		any |= count > 0;
	}
	return any;
}

int reader_read_wanted(struct reader *reader)
{
	int r = 0;

	for (size_t i = 0; i < reader->shards.names.count; i++) {
		ARRAY_SORT(reader->links[i].places, compare_places);
		reader->links[i].sorted = reader->links[i].places.count;
	}
	while (r == 0 && next_batch(reader))
		r = read_batch(reader);
	return r;
}

static void on_wanted(size_t shard, char *const *fields, void *context)
{
	(void)reader_add(context, shard, fields, true);
}

int reader_read_view(struct reader *reader, const char *view, const char *rest)
{
	return shards_select(&reader->shards, "link, host, port_id", view, rest, on_wanted, reader)
		       ?: reader_read_wanted(reader);
}

int reader_ask_period(struct reader *reader, struct period period)
{
	return shards_ask(&reader->shards,
			  json_pack("{sI sI}", "since", (json_int_t)MAX(period.since, 0), "until",
				    (json_int_t)MIN(period.until, TIMESTAMP_MAX)));
}

int reader_ask_whole_links(struct reader *reader)
{
	return ask_links(reader, is_whole);
}

/* From the first start of an episode that reaches into the period, to the last. */
static struct period onsets_around(const struct fleet *fleet, struct period period)
{
	struct period onsets = { NEVER, 0 };

	ARRAY_EACH(link, fleet->links) {
		int64_t onset = 0;

		ARRAY_EACH(down, link->timeline.downs) {
			onset = down->begins_episode ? down->period.since : onset;
			if (!down->planned && down->earliest <= period.until &&
			    (down->open || down->period.until >= period.since))
				onsets = (struct period){ MIN(onsets.since, onset - ONSET_REACH),
							  MAX(onsets.until, onset + ONSET_REACH) };
		}
	}
	return onsets;
}

static void on_onset(size_t shard, char *const *fields, void *context)
{
	struct reader *reader = context;
	struct fleet *fleet = reader->fleet;

	if (scope_has_host(reader->scope, fields[0] ?: ""))
		ARRAY_ADD(fleet->other_onsets, { .host = fleet_text(fleet, fields[0] ?: ""),
						 .switch_name = fleet_text(fleet, fields[1]),
						 .time = field_time(fields[2]) });
}

int reader_settle(struct reader *reader, struct period period)
{
	struct period onsets = onsets_around(reader->fleet, period);
	int r = 0;

	ARRAY_CLEAR(reader->fleet->other_onsets);
	if (onsets.since != NEVER)
		r = reader_ask_period(reader, onsets) ?: reader_ask_whole_links(reader)
			    ?: shards_select(&reader->shards, "host, switch, at", "other_onsets",
					     NULL, on_onset, reader);
	if (r == 0)
		fleet_settle(reader->fleet);
	return r;
}
