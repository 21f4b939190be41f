// SPDX-License-Identifier: GPL-2.0-or-later
/* A fleet from a database of either schema, and what it lacks if a shard is away. */
#include "zffleet/database/reader.h"

static int note_away(struct reader *reader, json_t *shard)
{
	RESULT hosts = NULL;
	int r = database_run(reader->shards.database,
			     "SELECT host FROM zeroflap.shard_hosts WHERE shard = $1 ORDER BY host",
			     PARAMETERS(json_get_text(shard, "shard")), &hosts);

	for (int i = 0; i < PQntuples(hosts); i++)
		if (scope_has_host(reader->scope, PQgetvalue(hosts, i, 0)))
			ARRAY_ADD(reader->fleet->hosts_away,
				  fleet_text(reader->fleet, PQgetvalue(hosts, i, 0)));
	json_put_integer(shard, "hosts", PQntuples(hosts));
	return r;
}

static int load_once(struct database *database, const struct fleet_scope *scope,
		     struct fleet *fleet, bool *ret_is_hub)
{
	CLEANUP(reader) struct reader reader = { { .database = database }, scope, .fleet = fleet };
	int r = database_open(database, 1);

	if (r < 0)
		return r;
	if (database->version == 1)
		return read_schema_1(database, scope->hosts ?: &(struct hostlist){}, fleet);
	r = reader_begin(&reader);
	*ret_is_hub = reader.shards.is_hub;
	JSON_EACH(shard, reader.shards.away)
		r = r ?: note_away(&reader, shard);
	if (json_array_size(reader.shards.away))
		fleet->shards_away = json_incref(reader.shards.away);
	if (r == 0 && scope->need == NEED_JOB)
		return read_job_ports(&reader);
	return r ?: scope->need == NEED_PERIOD ? read_period(&reader) : read_totals(&reader);
}

int database_load(struct database *database, const struct fleet_scope *scope, struct fleet *fleet)
{
	bool is_hub = false;
	int r = load_once(database, scope, fleet, &is_hub);

	if (!is_hub || (r != -EREMOTEIO && r != -ETIMEDOUT))
		return r;
	/* A shard may have gone in the middle. The next try finds that it is away. */
	fleet_cleanup(fleet);
	*fleet = (struct fleet){};
	return load_once(database, scope, fleet, &is_hub);
}
