// SPDX-License-Identifier: GPL-2.0-or-later
/* The whole fleet: the links that had trouble, and the servers' sums of all the others. */
#include "zffleet/analysis/cohort.h"
#include "zffleet/analysis/job_losses.h"
#include "zffleet/database/reader.h"

/* With more, a query is slow enough to say why. */
#define MANY_STALE 20000

static void on_level_count(size_t shard, char *const *fields, void *context)
{
	norms_count(context, fields[0], fields[1] ?: "",
		    field_number(fields[2], 0, LEVEL_COUNT - 1),
		    (int)field_number(fields[3], -LEVEL_LIMIT, LEVEL_LIMIT),
		    field_number(fields[4], 0, INT32_MAX));
}

static int read_norms(struct reader *reader)
{
	int r = reader_ask_whole_links(reader)
			?: shards_select(&reader->shards, "vendor, part, signal, level, optics",
					 "level_counts", NULL, on_level_count,
					 &reader->fleet->norms);

	fleet_find_norms(reader->fleet);
	return r;
}

static int read_weak_links(struct reader *reader)
{
	json_t *limits = norms_limits(&reader->fleet->norms);
	bool any = json_array_size(limits);
	int r = shards_ask(&reader->shards, json_pack("{so}", "limits", limits));

	return r || !any ? r : reader_read_view(reader, "weak_links", NULL);
}

static int read_optics(struct reader *reader, json_t *stolen_serials)
{
	return shards_ask(&reader->shards, json_pack("{so}", "serials", stolen_serials))
		       ?: reader_ask_whole_links(reader)
		       ?: reader_read_view(reader, "optic_links", NULL);
}

/* An optic is judged by all its life, so this reads the other links that the optics of these have
 * been in, from the link at `first` on. */
static int follow_optics(struct reader *reader, size_t first)
{
	const struct fleet *fleet = reader->fleet;
	int r = 0;

	while (r == 0 && first < fleet->links.count) {
		json_t *serials = must(json_array());

		for (; first < fleet->links.count; first++)
			ARRAY_EACH(installation, fleet->links.items[first].timeline.installations)
				if (installation->serial)
					json_array_append_new(serials,
							      json_string(installation->serial));
		r = read_optics(reader, serials);
	}
	return r;
}

static void on_total(size_t shard, char *const *fields, void *context)
{
	struct fleet *fleet = context;
	int64_t links = field_number(fields[1], 0, INT32_MAX);

	if (!fields[2]) {
		*(int64_t *)map_obtain_zeroed(&fleet->quiet_hosts, fields[0] ?: "",
					      sizeof(links)) += links;
		return;
	}

	struct quiet_links *group = ARRAY_ADD(
		fleet->quiet, { .first_host = fleet_text(fleet, fields[0] ?: ""),
				.links = links,
				.optic = { .lanes = (int)field_number(fields[2], 0, MAX_LANES),
					   .vendor = fleet_text(fleet, fields[3]),
					   .part = fleet_text(fleet, fields[4]),
					   .firmware = fleet_text(fleet, fields[5]) },
				.switch_name = fleet_text(fleet, fields[6]),
				.installations = field_number(fields[7], 0, INT32_MAX) });

	group->up_us = strtold(fields[8] ?: "", NULL);
	group->planned = field_number(fields[9], 0, INT64_MAX);
}

static void on_extent(size_t shard, char *const *fields, void *context)
{
	struct fleet *fleet = context;

	if (fields[0])
		fleet->watched =
			(struct period){ MIN(fleet->watched.since, field_time(fields[0])),
					 MAX(fleet->watched.until, field_time(fields[1])) };
	if (fields[2])
		fleet->jobs_since = MIN(fleet->jobs_since ?: NEVER, field_time(fields[2]));
}

/* No link may be read after this, unless it is called again. */
static int add_up_the_rest(struct reader *reader)
{
	struct shards *shards = &reader->shards;
	struct fleet *fleet = reader->fleet;
	int r = reader_settle(reader, ALWAYS);

	r = r
		    ?: shards_select(shards, "since, until, jobs_since", "extent", NULL, on_extent,
				     fleet);
	if (r < 0 || reader->scope->need == NEED_OPTIC)
		return r;
	ARRAY_CLEAR(fleet->quiet);
	map_clear(&fleet->quiet_hosts, free);
	return reader_ask_period(reader, reader->scope->period) ?: reader_ask_whole_links(reader)
		       ?: shards_select(shards,
					"host, links, lanes, vendor, part, firmware, switch, "
					"installations, up_us, planned_downs",
					"quiet_totals", NULL, on_total, fleet);
}

/* Every link of a worse cohort is at risk, even one that has been quiet. */
static int read_worse_cohorts(struct reader *reader)
{
	CLEANUP(census) struct census census = {};
	CLEANUP(json_decref) json_t *cohorts = must(json_array());
	size_t before = reader->fleet->links.count;

	census_take(&census, reader->fleet, ALWAYS);
	ARRAY_EACH(cohort, census.cohorts) {
		const struct installation *optic = cohort->installation;
		enum grouping by = cohort->grouping;

		if (cohort->worse)
			json_array_append_new(
				cohorts,
				json_pack("{ss? ss? ss?}", "part",
					  by == BY_SWITCH ? NULL : optic->part, "firmware",
					  by == BY_FIRMWARE ? optic->firmware : NULL, "switch",
					  by == BY_SWITCH ? cohort->switch_name : NULL));
	}
	if (!json_array_size(cohorts))
		return 0;
	return shards_ask(&reader->shards, json_pack("{sO}", "cohorts", cohorts))
		       ?: reader_read_view(reader, "cohort_links", NULL)
		       ?: follow_optics(reader, before) ?: add_up_the_rest(reader);
}

static void on_job_step(size_t shard, char *const *fields, void *context)
{
	jobs_add_step(context, fields[0] ?: "", field_time(fields[1]),
		      field_number(fields[2], -INT32_MAX, INT32_MAX));
}

static int read_job_steps(struct reader *reader)
{
	json_t *keys = jobs_hit(reader->fleet, reader->scope->period);

	return shards_ask(&reader->shards, json_pack("{so}", "jobs", keys))
		       ?: shards_select(&reader->shards, "job, minute, ports", "asked_job_steps",
					NULL, on_job_step, reader->fleet);
}

int read_totals(struct reader *reader)
{
	const struct fleet_scope *scope = reader->scope;
	bool ranks = scope->need == NEED_REPORT || scope->need == NEED_RISKS;
	int r = reader_read_view(reader, "stale_links", NULL);

	if (reader->fleet->links.count > MANY_STALE)
		fprintf(stderr,
			"zffleet: this was slow, since %zu links have no summary; is "
			"\"zffleet tidy\" being run?\n",
			reader->fleet->links.count);
	if (scope->need == NEED_OPTIC)
		return r ?: read_optics(reader, json_pack("[o]", json_from_format("%s", scope->serial)))
			 ?: read_norms(reader) ?: add_up_the_rest(reader);

	r = r ?: reader_ask_period(reader, scope->period);
	r = r ?: reader_read_view(reader, "troubled_links", NULL);
	if (ranks)
		r = r ?: read_norms(reader) ?: read_weak_links(reader) ?: follow_optics(reader, 0);
	r = r ?: add_up_the_rest(reader);
	if (r < 0 || !ranks)
		return r;
	return scope->need == NEED_RISKS ? read_worse_cohorts(reader) : read_job_steps(reader);
}
