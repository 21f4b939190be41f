// SPDX-License-Identifier: GPL-2.0-or-later
/* A fleet from the database's facts. */
#include "base/text.h"
#include "base/timestamp.h"
#include "zffleet/database/database.h"

struct database_reader {
	struct fleet *fleet;
	const struct hostlist *hosts;
	ARRAY_OF(int64_t) ids; /* ascending, in the order of the fleet's links */
};

/* Any host may have written it, so it is held to what fact_of() can give. */
static int64_t number_of(const char *field, int64_t low, int64_t high)
{
	bool negative = field && *field == '-';
	int64_t number = 0;

	/* strtoll() would take a tenth of the time of a query. */
	for (int i = negative; field && i < 18 && field[i] >= '0' && field[i] <= '9'; i++)
		number = 10 * number + field[i] - '0';
	return CLAMP(negative ? -number : number, low, high);
}

static int64_t time_of(const char *field)
{
	return number_of(field, 0, TIMESTAMP_MAX);
}

static void on_observed(char *const *fields, void *context)
{
	struct database_reader *reader = context;
	int64_t id = number_of(fields[0], 0, INT32_MAX);

	/* The server has gone by the name alone, and the domain may be another. */
	if (!hostlist_find(reader->hosts, fields[1] ?: ""))
		return;
	if (!reader->ids.count || reader->ids.items[reader->ids.count - 1] != id) {
		ARRAY_ADD(reader->ids, id);
		(void)fleet_add_link(reader->fleet, fields[1] ?: "", fields[2] ?: "");
	}

	struct fleet_link *link = &reader->fleet->links.items[reader->ids.count - 1];
	struct period period = { time_of(fields[3]), time_of(fields[4]) };
	char *words[5], *rest = fields[5];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = strsep(&rest, " ");
	if (!rest || !text_equal(words[0], "loss")) {
		ARRAY_ADD(link->timeline.heard, period);
		return;
	}
	ARRAY_ADD(link->losses, { { period, .member = (int)number_of(words[1], 0, MAX_MEMBERS - 1),
				    .by_minute = number_of(words[2], 0, 1),
				    .after_reset = number_of(words[3], 0, 1) },
				  number_of(words[4], 1, TIMESTAMP_MAX) });
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void on_fact(char *const *fields, void *context)
{
	struct database_reader *reader = context;
	int64_t id = number_of(fields[0], 0, INT32_MAX);
	const int64_t *found =
		bsearch(&id, reader->ids.items, reader->ids.count, sizeof(id), compare_ids);
	struct fact fact = { .arrival = number_of(fields[1], 0, INT64_MAX),
			     .seq = number_of(fields[2], 0, SEQ_LIMIT),
			     .time = time_of(fields[3]),
			     .kind = (int)number_of(fields[6], 0, INT16_MAX),
			     .flags = (int)number_of(fields[7], 0, INT16_MAX),
			     .member = (int)number_of(fields[8], 0, MAX_MEMBERS - 1) };

	/* The database has no record twice. */
	fact.digest = fact.arrival;
	fact.other_time = fact.time - number_of(fields[4], -TIMESTAMP_MAX, fact.time);
	fact.count =
		fact.kind == FACT_MAINTENANCE
			? number_of(fields[5], -TIMESTAMP_MAX, TIMESTAMP_MAX)
			: number_of(fields[5], 0, fact.kind == FACT_PORT ? MAX_LANES : UINT32_MAX);
	memcpy(fact.texts, fields + 9, sizeof(fact.texts));
	if (found)
		fleet_add_fact(reader->fleet, found - reader->ids.items, fact);
}

/* COPY takes no parameters, so the names are quoted by libpq. */
static char *links_of_hosts(const struct database *database, const struct hostlist *hosts)
{
	CLEANUP(json_decref) json_t *list = must(json_array());

	MAP_EACH(name, hosts->bare)
		json_add_text(list, "%s", name->key);

	CLEANUP(free) char *names = must(json_dumps(list, JSON_LINE));
	char *literal = must(PQescapeLiteral(database->connection, names, strlen(names)));
	char *condition = must_format(
		" WHERE link = ANY (ARRAY(SELECT id FROM jsonb_array_elements_text(%s) JOIN "
		"zeroflap.links ON value = split_part(host, '.', 1)))",
		literal);

	PQfreemem(literal);
	return condition;
}

/* The facts of release 0.1.0 do not say whether a port without a link was closed, and take a gap of
 * "minutes" for harmless. Their records know better. The LIMIT makes this a look-up for those few
 * facts, and not a scan of all records. */
static char *corrected_flags(void)
{
	return must_format(
		"CASE WHEN kind = %d AND flags & %d = 0 OR kind = %d AND flags = %d THEN coalesce(("
		"SELECT CASE WHEN type = 'port' THEN flags | %d ELSE 0 END FROM zeroflap.records r "
		"JOIN zeroflap.links l USING (host) WHERE l.id = link AND r.seq = facts.seq AND "
		"r.port = name AND CASE kind WHEN %d THEN record->>'admin' = 'down' ELSE "
		"record->>'lost' = 'minutes' END LIMIT 1), flags) ELSE flags END",
		FACT_PORT, IS_UP | IS_ADMIN_UP | IS_ADMIN_DOWN, FACT_GAP, IS_HARMLESS,
		IS_ADMIN_DOWN, FACT_PORT);
}

int database_load(struct database *database, const struct hostlist *hosts, struct fleet *fleet)
{
	struct database_reader reader = { fleet, .hosts = hosts };
	int r = database_open(database);

	if (r < 0)
		return r;

	CLEANUP(free) char *where = hosts->names.count ? links_of_hosts(database, hosts) : NULL;
	CLEANUP(free)
	char *observed =
		must_format("SELECT link, host, port_id, since, until, boot_id FROM "
			    "zeroflap.observed JOIN zeroflap.links ON id = link%s ORDER BY 1",
			    where ?: "");
	CLEANUP(free) char *flags = corrected_flags();
	CLEANUP(free)
	char *facts = must_format("SELECT link, arrival, seq, time, earlier, count, kind, %s, "
				  "member, name, vendor, part, serial, firmware, switch, "
				  "switch_port, detail FROM zeroflap.facts%s",
				  flags, where ?: "");

	/* One snapshot, while pushes go on. */
	r = database_run(database, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET jit = off",
			 NULL, NULL)
		    ?: database_stream(database, observed, on_observed, &reader);
	if (r == 0 && reader.ids.count)
		r = database_stream(database, facts, on_fact, &reader);
	free(reader.ids.items);
	return r;
}
