// SPDX-License-Identifier: GPL-2.0-or-later
/* A database that "zffleet init" has not migrated yet has no summaries, so all its facts are read.
 */
#include "base/text.h"
#include "zffleet/database/reader.h"

/* As zeroflap.full_flags() of push.sql. The LIMIT makes this a look-up for those few facts, and not
 * a scan of all records. */
#define FULL_FLAGS                                                                                 \
	"CASE WHEN kind = 1 AND flags & 6152 = 0 OR kind = 5 AND flags = 512 THEN coalesce(("      \
	"SELECT CASE WHEN type = 'port' THEN flags | 4096 ELSE 0 END FROM zeroflap.records r "     \
	"JOIN zeroflap.links l USING (host) WHERE l.id = link AND r.seq = facts.seq AND "          \
	"r.port = name AND CASE kind WHEN 1 THEN record->>'admin' = 'down' ELSE "                  \
	"record->>'lost' = 'minutes' END LIMIT 1), flags) ELSE flags END"

struct first_reader {
	struct fleet *fleet;
	const struct hostlist *hosts;
	ARRAY_OF(int64_t) ids; /* ascending, in the order of the fleet's links */
};

static void on_observed(char *const *fields, void *context)
{
	struct first_reader *reader = context;
	int64_t id = field_number(fields[0], 0, INT32_MAX);

	/* The server has gone by the name alone, and the domain may be another. */
	if (!hostlist_find(reader->hosts, fields[1] ?: ""))
		return;
	if (!reader->ids.count || reader->ids.items[reader->ids.count - 1] != id) {
		ARRAY_ADD(reader->ids, id);
		(void)fleet_add_link(reader->fleet, fields[1] ?: "", fields[2] ?: "");
	}

	struct fleet_link *link = &reader->fleet->links.items[reader->ids.count - 1];
	struct period period = { field_time(fields[3]), field_time(fields[4]) };
	char *words[5], *rest = fields[5];

	link->strain_since = NEVER;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = strsep(&rest, " ");
	if (rest && text_equal(words[0], "loss"))
		ARRAY_ADD(link->losses, loss_of_row(period, words + 1));
	else
		ARRAY_ADD(link->timeline.heard, period);
}

static void on_fact(char *const *fields, void *context)
{
	struct first_reader *reader = context;
	int64_t id = field_number(fields[0], 0, INT32_MAX);
	size_t index = ARRAY_COUNT_WHILE(each, reader->ids, *each < id);

	if (index < reader->ids.count && reader->ids.items[index] == id)
		fleet_add_fact(reader->fleet, index, fact_of_row(fields));
}

static char *links_of_hosts(const struct database *database, const struct hostlist *hosts)
{
	CLEANUP(json_decref) json_t *list = hostlist_bare_names(hosts);
	CLEANUP(free) char *names = database_json(list);
	CLEANUP(free) char *literal = database_quote(database, names);

	return must_format(
		" WHERE link = ANY (ARRAY(SELECT id FROM jsonb_array_elements_text(%s) JOIN "
		"zeroflap.links ON value = split_part(host, '.', 1)))",
		literal);
}

int read_schema_1(struct database *database, const struct hostlist *hosts, struct fleet *fleet)
{
	struct first_reader reader = { fleet, .hosts = hosts };
	CLEANUP(free) char *where = hosts->names.count ? links_of_hosts(database, hosts) : NULL;
	CLEANUP(free)
	char *observed =
		must_format("SELECT link, host, port_id, since, until, boot_id FROM "
			    "zeroflap.observed JOIN zeroflap.links ON id = link%s ORDER BY 1",
			    where ?: "");
	CLEANUP(free)
	char *facts = must_format("SELECT " FACT_COLUMNS(FULL_FLAGS) " FROM zeroflap.facts%s",
				  where ?: "");
	/* One snapshot, while pushes go on. */
	int r = database_run(database,
			     "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off",
			     NULL, NULL);

	r = r ?: database_stream(database, observed, on_observed, &reader);
	if (r == 0 && reader.ids.count)
		r = database_stream(database, facts, on_fact, &reader);
	free(reader.ids.items);
	if (r == 0)
		fleet_settle_whole(fleet);
	return r;
}
