// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/commands/load.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "zffleet/analysis/coverage.h"
#include "zffleet/database/reader.h"

struct file_reader {
	struct fleet *fleet;
	const struct fleet_scope *scope;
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

static int add_switch_work(struct fleet *fleet, const struct record *record, struct error *error)
{
	const char *name = json_get_text(record->extra, "switch");
	struct period period = { json_get_time(record->extra, "since", record->at.wall),
				 json_get_time(record->extra, "until", 0) };
	bool is_end = json_get_flag(record->extra, "end");

	if (!name || (!is_end && period.until <= period.since))
		return error_set(error, -EINVAL,
				 "a " SWITCH_MAINTENANCE
				 " needs a \"switch\", and an \"until\" after "
				 "its \"since\"");
	fleet_add_switch_work(fleet, name, record->at.wall, is_end ? (struct period){} : period,
			      json_get_text(record->extra, "reason"));
	return 0;
}

static int on_record(const struct record *given, size_t line, void *context, struct error *error)
{
	struct file_reader *reader = context;
	struct record record = *given;
	CLEANUP(free) char *owned = NULL;

	if (record.type == RECORD_OTHER && text_equal(record_type_name(given), SWITCH_MAINTENANCE))
		return add_switch_work(reader->fleet, given, error);
	if (!record.origin.host[0])
		memcpy(record.origin.host, reader->file_host, sizeof(reader->file_host));
	if (!record.origin.port[0] || !scope_has_host(reader->scope, record.origin.host))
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

static int load_files(char *const *files, const struct fleet_scope *scope, struct fleet *fleet,
		      struct error *error)
{
	struct file_reader reader = { fleet, scope, .coverage = { on_loss, .context = &reader } };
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
		ARRAY_EACH(minute, port->strain)
			ARRAY_ADD(fleet->links.items[index].strain.minutes, *minute);
	}
	coverage_clear(&reader.coverage);
	map_clear(&reader.links, free);
	if (r == 0)
		fleet_settle_whole(fleet);
	return r;
}

bool has_input(const struct invocation *invocation, char *const *files)
{
	return *files || database_named(invocation);
}

int load_scope(struct invocation *invocation, char *const *files, const struct fleet_scope *scope,
	       struct fleet *fleet)
{
	DATABASE(database, invocation, PATIENCE_OF_QUERY);
	struct error *error = &invocation->error;

	if (*files && invocation->options[OPTION_DB])
		return error_set(error, -EUSAGE, "give files or --db, and not both");
	if (!has_input(invocation, files))
		return error_set(
			error, -EUSAGE,
			"give the files that \"zfctl export\" wrote (- for standard input), "
			"or --db DATABASE");

	int r = *files ? load_files(files, scope, fleet, error)
		       : database_load(&database, scope, fleet);

	if (r < 0)
		return r;
	warn_of_shards(fleet->shards_away);
	if (fleet->watched.since != NEVER ||
	    (scope->hosts && (scope->hosts->names.count || fleet->shards_away)))
		return 0;
	return error_set(error, -ENODATA, "there is no record of any link in the %s",
			 *files		      ? "input"
			 : fleet->shards_away ? "shards that answer"
					      : "database; has a host run \"zffleet push\"?");
}

int load_fleet(struct invocation *invocation, char *const *files, const struct hostlist *hosts,
	       struct period period, struct fleet *fleet)
{
	return load_scope(invocation, files,
			  &(struct fleet_scope){ NEED_PERIOD, period, .hosts = hosts }, fleet);
}

static int load_asked_period(struct invocation *invocation, char *const *files,
			     struct fleet_scope scope, struct fleet *fleet, struct period *ret)
{
	scope.period = ALWAYS;

	int r = option_times(invocation, &scope.period.since, &scope.period.until)
			?: load_scope(invocation, files, &scope, fleet);

	if (r < 0)
		return r;
	*ret = period_clip(scope.period, fleet->watched);
	if (ret->since > ret->until)
		return error_set(&invocation->error, -ENODATA,
				 "nothing was recorded then; the records run from %s to %s",
				 timestamp_local(fleet->watched.since, "%F %T").text,
				 timestamp_local(fleet->watched.until, "%F %T %Z").text);
	return 0;
}

int load_fleet_period(struct invocation *invocation, char *const *files, struct fleet *fleet,
		      struct period *ret)
{
	return load_asked_period(invocation, files, (struct fleet_scope){ .need = NEED_TOTALS },
				 fleet, ret);
}

int load_for_report(struct invocation *invocation, struct fleet *fleet, struct period *ret)
{
	return load_asked_period(invocation, invocation->operands,
				 (struct fleet_scope){ .need = NEED_REPORT }, fleet, ret);
}

void warn_of_shards(const json_t *away)
{
	JSON_EACH(shard, away)
		fprintf(stderr, "zffleet: shard %s is away, so its hosts are left out: %s\n",
			text_at(shard, "shard", "?").text, text_at(shard, "why", "?").text);
}

int load_job(struct invocation *invocation, const char *job, struct fleet *fleet)
{
	return load_scope(invocation, invocation->operands,
			  &(struct fleet_scope){ NEED_JOB, ALWAYS, .job = job }, fleet);
}
