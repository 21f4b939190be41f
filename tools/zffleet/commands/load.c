// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/commands/load.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/input.h"
#include "zffleet/analysis/coverage.h"
#include "zffleet/database/database.h"

struct file_reader {
	struct fleet *fleet;
	const struct hostlist *hosts;
	struct map links; /* the index of each, by host and id */
	struct coverage coverage;
	char file_host[sizeof(((struct origin *)NULL)->host)];
	int64_t arrivals;
};

static size_t link_of(struct file_reader *reader, const struct origin *origin)
{
	char id[PORT_ID_SIZE], key[sizeof(*origin)];

	(void)link_id_of(origin_key(origin), id);
	snprintf(key, sizeof(key), "%s\n%s", origin->host, id);

	struct map_entry *index = map_obtain(&reader->links, key);

	if (!index->value) {
		index->value = must_calloc(1, sizeof(size_t));
		*(size_t *)index->value = fleet_add_link(reader->fleet, origin->host, id);
		reader->fleet->links.items[*(size_t *)index->value].lacks_readings = true;
	}
	return *(size_t *)index->value;
}

static void on_loss(void *context, const struct origin *origin, struct loss_run run)
{
	struct file_reader *reader = context;
	size_t index = link_of(reader, origin);

	ARRAY_ADD(reader->fleet->links.items[index].losses, run);
}

static int on_record(const struct record *given, size_t line, void *context, struct error *error)
{
	struct file_reader *reader = context;
	struct record record = *given;
	CLEANUP(free) char *owned = NULL;

	if (!record.origin.host[0])
		memcpy(record.origin.host, reader->file_host, sizeof(reader->file_host));
	if (!record.origin.port[0] || !hostlist_find(reader->hosts, record.origin.host))
		return 0;
	coverage_add(&reader->coverage, &record);
	if (record_is_telemetry(&record))
		return 0;

	struct fact fact = fleet_fact_of(&record, &owned);

	fact.arrival = reader->arrivals++;
	if (fact.kind != FACT_NONE)
		fleet_add_fact(reader->fleet, link_of(reader, &record.origin), fact);
	return 0;
}

/* Records that name no host, such as a replay's, are of the host that the file is named after. */
static void name_file_host(struct file_reader *reader, const char *path)
{
	const char *name = text_equal(path, "-") ? "stdin" : basename(path);

	(void)text_escape(reader->file_host, sizeof(reader->file_host), name,
			  strcspn(name, ".") ?: strlen(name));
}

static int load_files(char *const *files, const struct hostlist *hosts, struct fleet *fleet,
		      struct error *error)
{
	struct file_reader reader = { fleet, hosts, .coverage = { on_loss, .context = &reader } };
	int r = 0;

	for (; r == 0 && *files; files++) {
		name_file_host(&reader, *files);
		r = input_records(*files, "Read", on_record, &reader, error);
	}
	coverage_flush(&reader.coverage);
	MAP_EACH(entry, reader.coverage.ports) {
		const struct port_coverage *port = entry->value;
		size_t index = link_of(&reader, &port->origin);

		fleet->links.items[index].lacks_readings &= !port->has_readings;
		ARRAY_EACH(boot, port->boots)
			ARRAY_ADD(fleet->links.items[index].timeline.heard, boot->heard);
	}
	coverage_clear(&reader.coverage);
	map_clear(&reader.links, free);
	return r;
}

bool has_input(const struct invocation *invocation, char *const *files)
{
	return *files || database_named(invocation);
}

int load_fleet(struct invocation *invocation, char *const *files, const struct hostlist *hosts,
	       struct fleet *fleet)
{
	DATABASE(database, invocation);
	struct error *error = &invocation->error;

	if (*files && invocation->options[OPTION_DB])
		return error_set(error, -EUSAGE, "give files or --db, and not both");
	if (!has_input(invocation, files))
		return error_set(
			error, -EUSAGE,
			"give the files that \"zfctl export\" wrote (- for standard input), "
			"or --db DATABASE");

	int r = *files ? load_files(files, hosts, fleet, error)
		       : database_load(&database, hosts, fleet);

	if (r < 0)
		return r;
	if (!hosts->names.count && !fleet->links.count)
		return error_set(error, -ENODATA, "there is no record of any link in the %s",
				 *files ? "input" : "database; has a host run \"zffleet push\"?");
	fleet_settle(fleet);
	return 0;
}

int load_fleet_period(struct invocation *invocation, char *const *files, struct fleet *fleet,
		      struct period *ret)
{
	*ret = (struct period){ 0, NEVER };

	int r = option_times(invocation, &ret->since, &ret->until)
			?: load_fleet(invocation, files, &(struct hostlist){}, fleet);

	if (r < 0)
		return r;
	*ret = period_clip(*ret, fleet->watched);
	if (ret->since > ret->until)
		return error_set(&invocation->error, -ENODATA,
				 "nothing was recorded then; the records run from %s to %s",
				 timestamp_local(fleet->watched.since, "%F %T").text,
				 timestamp_local(fleet->watched.until, "%F %T %Z").text);
	return 0;
}
