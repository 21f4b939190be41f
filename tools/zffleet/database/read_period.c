// SPDX-License-Identifier: GPL-2.0-or-later
/* Each link of some hosts, as far as it bears on a period. A link to which nothing happened then is
 * made from its description alone, so the months before and after cost nothing. */
#include "zffleet/database/reader.h"
#include "zffleet/database/strain_rows.h"

static void on_link(size_t shard, char *const *fields, void *context)
{
	struct reader *reader = context;
	bool is_wanted = fields[3] && *fields[3] == 't';
	struct fleet_link *link = reader_add(reader, shard, fields, is_wanted);

	if (link)
		link->strain_since = fields[17] ? field_time(fields[17]) : NEVER;
	if (!link || is_wanted)
		return;

	struct period heard = { field_time(fields[4]), field_time(fields[5]) };
	struct fact port = { .kind = FACT_PORT,
			     .time = heard.since,
			     .other_time = heard.since,
			     .flags = (int)field_number(fields[6], 0, INT16_MAX),
			     .count = field_number(fields[7], 0, MAX_LANES) };

	ARRAY_ADD(link->timeline.heard, heard);
	memcpy(port.texts, fields + 8, sizeof(port.texts));
	if (fields[6]) {
		size_t index = link - reader->fleet->links.items;

		fleet_add_fact(reader->fleet, index, port);

		struct fact health = link->facts.items[0];

		health.kind = FACT_HEALTH;
		health.seq++;
		health.flags = 0;
		health.count = field_number(fields[16], 0, UINT32_MAX);
		ARRAY_ADD(link->facts, health);
	}
	link_settle(reader->fleet, link);
	link_drop_facts(link);
}

static void on_loss(size_t shard, char *const *fields, void *context)
{
	struct fleet_link *link = reader_find(context, shard, fields[0]);
	struct period period = { field_time(fields[1]), field_time(fields[2]) };

	if (link)
		ARRAY_ADD(link->losses, loss_of_row(period, fields + 3));
}

static void on_strain(size_t shard, char *const *fields, void *context)
{
	struct fleet_link *link = reader_find(context, shard, fields[0]);

	if (link)
		strain_hour_parse(&link->strain.minutes, field_time(fields[1]),
				  (int)field_number(fields[2], 0, MAX_MEMBERS - 1),
				  fields[3] ?: "");
}

static int read_strain(struct reader *reader)
{
	int r = shards_select(&reader->shards, "link, hour, member, encode(levels, 'hex')",
			      "strain_then", NULL, on_strain, reader);

	ARRAY_EACH(link, reader->fleet->links)
		strain_history_settle(&link->strain, &link->timeline);
	return r;
}

static void on_jobs(size_t shard, char *const *fields, void *context)
{
	struct reader *reader = context;
	struct fleet_link *link = reader_find(reader, shard, fields[0]);

	if (link)
		ARRAY_ADD(link->job_changes,
			  { field_time(fields[1]), (int)field_number(fields[2], 0, MAX_MEMBERS - 1),
			    fleet_text(reader->fleet, fields[3] ?: "[]") });
}

/* Frames may have been lost before the horizon, so there is no "No" for that time. */
static void on_horizon(size_t shard, char *const *fields, void *context)
{
	struct reader *reader = context;
	struct gap gap = { { 0, field_time(fields[0]) },
			   "the database no longer keeps lost frames of that time",
			   0 };

	if (gap.period.until > MAX(reader->scope->period.since, 0))
		ARRAY_EACH(place, reader->links[shard].places)
			ARRAY_ADD(reader->fleet->links.items[place->index].timeline.gaps, gap);
}

int read_period(struct reader *reader)
{
	struct shards *shards = &reader->shards;
	const struct fleet_scope *scope = reader->scope;
	int r = shards_ask(shards, json_pack("{so}", "hosts", hostlist_bare_names(scope->hosts)));

	r = r ?: reader_ask_period(reader, scope->period);
	r = r
		    ?: shards_select(
			       shards,
			       "link, host, port_id, is_wanted, since, until, flags, lanes, name, "
			       "vendor, part, serial, firmware, switch, switch_port, traits, "
			       "health_count, strain_since",
			       "links_then", NULL, on_link, reader);
	r = r ?: reader_read_wanted(reader) ?: read_strain(reader);
	r = r
		    ?: shards_select(shards,
				     "link, since, until, member, by_minute, after_reset, step",
				     "losses_then", NULL, on_loss, reader);
	r = r
		    ?: shards_select(shards, "link, since, member, jobs", "jobs_then",
				     "ORDER BY seq", on_jobs, reader);
	r = r ?: shards_select(shards, "horizon", "retention", NULL, on_horizon, reader);
	return r ?: reader_settle(reader, scope->period);
}

static void on_job_port(size_t shard, char *const *fields, void *context)
{
	struct fleet *fleet = context;
	size_t index = fleet_add_link(fleet, fields[0] ?: "", fields[1] ?: "");
	struct fleet_link *link = &fleet->links.items[index];

	ARRAY_ADD(link->job_changes,
		  { field_time(fields[2]), 0, fleet_text(fleet, fields[3] ?: "[]") });
	link->timeline.watched.until = field_time(fields[4]);
}

int read_job_ports(struct reader *reader)
{
	return shards_ask(&reader->shards,
			  json_pack("{so}", "job", json_from_format("%s", reader->scope->job)))
		       ?: shards_select(&reader->shards, "host, port_id, since, jobs, until",
					"asked_job_ports", NULL, on_job_port, reader->fleet);
}
