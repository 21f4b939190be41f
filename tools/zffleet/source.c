// SPDX-License-Identifier: GPL-2.0-or-later
#include "source.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/input.h"
#include "database.h"
#include "hearing.h"
#include "hostlist.h"

struct loader {
	struct fleet *fleet;
	json_t *hosts;

	json_t *links; /* of files: from host and id to the index */
	struct hearing hearing;
	char file_host[sizeof(((struct origin *)NULL)->host)];
	int64_t arrivals;

	ARRAY_OF(int64_t) ids; /* of the database: ascending, in the order of the fleet's links */
};

static size_t link_of(struct loader *loader, const struct origin *origin)
{
	char id[PORT_ID_SIZE], key[sizeof(*origin)];

	(void)link_id_of(origin, id);
	snprintf(key, sizeof(key), "%s\n%s", origin->host, id);

	int64_t index = json_get_integer(loader->links, key, -1);

	if (index < 0) {
		index = (int64_t)fleet_add_link(loader->fleet, origin->host, id);
		json_object_set_new_nocheck(loader->links, key, json_integer(index));
	}
	return index;
}

static void add_event(struct loader *loader, const struct record *record)
{
	CLEANUP(free) char *owned = NULL;
	struct fact fact = fact_of(record, &owned);

	fact.arrival = loader->arrivals++;
	if (fact.kind != FACT_NONE)
		fleet_add_fact(loader->fleet, link_of(loader, &record->origin), fact);
}

static int on_record(const struct record *given, size_t line, void *context, struct error *error)
{
	struct loader *loader = context;
	struct record record = *given;

	if (!record.origin.host[0])
		TEXT_COPY(record.origin.host, loader->file_host);
	if (loader->hosts && !hostlist_find(loader->hosts, record.origin.host))
		return 0;

	CLEANUP(record_free) struct record *loss = hearing_add(&loader->hearing, &record);

	if (loss)
		add_event(loader, loss);
	if (!record_is_telemetry(&record))
		add_event(loader, &record);
	return 0;
}

/* Records that name no host, such as a replay's, are of the host that the file is named after. */
static void name_file_host(struct loader *loader, const char *path)
{
	const char *name = text_equal(path, "-") ? "stdin" : basename(path);

	(void)text_escape(loader->file_host, sizeof(loader->file_host), name,
			  strcspn(name, ".") ?: strlen(name));
}

static int load_files(struct loader *loader, char *const *files, struct error *error)
{
	CLEANUP(json_decref) json_t *links = loader->links = must(json_object());
	int r = 0;

	for (; r == 0 && *files; files++) {
		name_file_host(loader, *files);
		r = input_records(*files, "Read", on_record, loader, error);
	}
	ARRAY_EACH(heard, loader->hearing.heard) {
		size_t index = link_of(loader, &heard->origin);

		ARRAY_ADD(loader->fleet->links.items[index].heard,
			  (struct span){ heard->since, heard->until });
	}
	hearing_cleanup(&loader->hearing);
	return r;
}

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
	struct loader *loader = context;
	int64_t id = number_of(fields[0], 0, INT32_MAX);

	/* The server has gone by the name alone, and the domain may be another. */
	if (loader->hosts && !hostlist_find(loader->hosts, fields[1] ?: ""))
		return;
	if (!loader->ids.count || loader->ids.items[loader->ids.count - 1] != id) {
		ARRAY_ADD(loader->ids, id);
		(void)fleet_add_link(loader->fleet, fields[1] ?: "", fields[2] ?: "");
	}
	ARRAY_ADD(loader->fleet->links.items[loader->ids.count - 1].heard,
		  (struct span){ time_of(fields[3]), time_of(fields[4]) });
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void on_fact(char *const *fields, void *context)
{
	struct loader *loader = context;
	int64_t id = number_of(fields[0], 0, INT32_MAX);
	const int64_t *found =
		bsearch(&id, loader->ids.items, loader->ids.count, sizeof(id), compare_ids);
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
		fleet_add_fact(loader->fleet, found - loader->ids.items, fact);
}

/* COPY takes no parameters, so the names are quoted by libpq. */
static char *links_of_hosts(const struct database *database, json_t *hosts)
{
	CLEANUP(free) char *names = must(json_dumps(hosts, JSON_LINE));
	char *literal = must(PQescapeLiteral(database->connection, names, strlen(names)));
	char *condition = must_format(
		" WHERE link = ANY (ARRAY(SELECT id FROM jsonb_object_keys(%s) name JOIN "
		"zeroflap.links ON name = split_part(host, '.', 1)))",
		literal);

	PQfreemem(literal);
	return condition;
}

static int load_database(struct loader *loader, struct invocation *invocation)
{
	DATABASE(database, invocation);
	int r = database_open(&database);

	if (r < 0)
		return r;

	CLEANUP(free) char *where = loader->hosts ? links_of_hosts(&database, loader->hosts) : NULL;
	CLEANUP(free)
	char *observed =
		must_format("SELECT link, host, port_id, since, until FROM "
			    "zeroflap.observed JOIN zeroflap.links ON id = link%s ORDER BY 1",
			    where ?: "");
	CLEANUP(free)
	char *facts = must_format("SELECT link, arrival, seq, time, earlier, count, kind, flags, "
				  "member, name, vendor, part, serial, firmware, switch, "
				  "switch_port, detail FROM zeroflap.facts%s",
				  where ?: "");

	/* One snapshot, while pushes go on. */
	r = database_run(&database,
			 "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET jit = off", NULL,
			 NULL)
		    ?: database_stream(&database, observed, on_observed, loader);
	if (r == 0 && loader->ids.count)
		r = database_stream(&database, facts, on_fact, loader);
	free(loader->ids.items);
	return r;
}

bool source_is_given(const struct invocation *invocation, char *const *files)
{
	return *files || database_named(invocation);
}

int source_load(struct invocation *invocation, char *const *files, json_t *hosts,
		struct fleet *fleet)
{
	struct loader loader = { .fleet = fleet, .hosts = hosts };
	struct error *error = &invocation->error;

	if (*files && invocation->options[OPTION_DB])
		return error_set(error, -EUSAGE, "give files or --db, and not both");
	if (!source_is_given(invocation, files))
		return error_set(
			error, -EUSAGE,
			"give the files that \"zfctl export\" wrote (- for standard input), "
			"or --db DATABASE");

	int r = *files ? load_files(&loader, files, error) : load_database(&loader, invocation);

	if (r < 0)
		return r;
	if (!hosts && !fleet->links.count)
		return error_set(error, -ENODATA, "there is no record of any link in the %s",
				 *files ? "input" : "database; has a host run \"zffleet push\"?");
	fleet_settle(fleet);
	return 0;
}

int source_load_span(struct invocation *invocation, char *const *files, struct fleet *fleet,
		     struct span *ret)
{
	*ret = (struct span){ 0, NEVER };

	int r = option_times(invocation, &ret->since, &ret->until)
			?: source_load(invocation, files, NULL, fleet);

	if (r < 0)
		return r;
	*ret = (struct span){ MAX(ret->since, fleet->watched.since),
			      MIN(ret->until, fleet->watched.until) };
	if (ret->since > ret->until)
		return error_set(&invocation->error, -ENODATA,
				 "nothing was recorded then; the records run from %s to %s",
				 timestamp_local(fleet->watched.since, "%F %T").text,
				 timestamp_local(fleet->watched.until, "%F %T %Z").text);
	return 0;
}
