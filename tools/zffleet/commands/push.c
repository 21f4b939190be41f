// SPDX-License-Identifier: GPL-2.0-or-later
/* The cursor is in the database, and moves in the same transaction as the records. So the host
 * keeps no state, and either side may die at any moment. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/client.h"
#include "cli/incident.h"
#include "zffleet/analysis/fleet.h"
#include "zffleet/commands/command.h"
#include "zffleet/database/database.h"
#include "zffleet/database/strain_rows.h"

#define BATCH 500
/* Of a long incident, only the start is sent. */
#define WINDOW_LONGEST (10 * MINUTE)
/* Minutes are read again from this far back, since a loss shows only against the one before. */
#define OVERLAP (3 * MINUTE)

struct push {
	struct client *client;
	struct database *database;
	struct error *error;
	char host[sizeof(((struct origin *)NULL)->host)];
	int64_t now; /* by the daemon's clock */

	int64_t seq, digest; /* of the last event */
	int64_t heard;	     /* the telemetry has been read up to this time */
	int64_t gap_since;   /* the earliest start of a gap that is sent now, or NEVER */
	struct coverage coverage;
	json_t *batch, *observed; /* rows to be sent */
	struct map ports;	  /* by id, the time from which their samples tell something new */
	int64_t added, windows;
};

static int64_t number_at(const PGresult *result, int column)
{
	return strtoll(PQgetvalue(result, 0, column), NULL, 10);
}

static json_t *row_of(const struct origin *origin)
{
	json_t *row = must(json_object());
	char id[PORT_ID_SIZE];

	(void)link_id_of(origin_key(origin), id);
	json_put_text(row, "host", origin->host);
	json_put_text(row, "port_id", id);
	return row;
}

static json_t *add_observed(struct push *push, const struct origin *origin, json_t *id,
			    struct period period)
{
	json_t *row = row_of(origin);

	json_put(row, "boot_id", id);
	json_put_integer(row, "since", period.since);
	json_put_integer(row, "until", period.until);
	json_array_append_new(push->observed, row);
	return row;
}

static int flush(struct push *push)
{
	RESULT result = NULL;

	MAP_EACH(entry, push->coverage.ports) {
		struct port_coverage *port = entry->value;

		/* The first takes all of the strain. Schema 1 passes over that key. */
		ARRAY_EACH(boot, port->boots)
			json_put(add_observed(push, &port->origin,
					      json_from_format("%s", boot->boot_id), boot->heard),
				 "strain", strain_take_runs(&port->strain));
	}

	CLEANUP(free) char *events = database_json(push->batch);
	CLEANUP(free) char *heard = database_json(push->observed);
	int r = database_run(push->database, "SELECT zeroflap.append($1, $2, $3, $4, $5, $6)",
			     (const char *const[]){ push->host, database_digits(push->seq).text,
						    database_digits(push->digest).text,
						    database_digits(push->heard).text, events,
						    heard, NULL },
			     &result);

	json_array_clear(push->batch);
	json_array_clear(push->observed);
	push->added += r == 0 ? number_at(result, 0) : 0;
	return r;
}

static void add_to_batch(struct push *push, const struct record *record, struct fact fact)
{
	json_t *row = row_of(&record->origin), *texts = must(json_array());

	for (int i = 0; i < FACT_TEXT_COUNT; i++)
		json_array_append_new(texts, json_string(fact.texts[i]) ?: json_null());
	json_put_integer(row, "place", (int64_t)json_array_size(push->batch));
	json_put_integer(row, "seq", fact.seq);
	json_put_integer(row, "digest", fact.digest);
	json_put_integer(row, "time", fact.time);
	json_put_integer(row, "earlier", fact.time - fact.other_time);
	json_put_integer(row, "count", fact.count);
	json_put_integer(row, "kind", fact.kind);
	json_put_integer(row, "flags", fact.flags);
	json_put_integer(row, "member", fact.member);
	json_put(row, "texts", texts);
	json_put(row, "record", record_to_json(record));
	json_array_append_new(push->batch, row);
}

/* The record of its minute is for other programs, and for release 0.1.0. */
static void on_loss(void *context, const struct origin *origin, struct loss_run run)
{
	const struct loss *loss = &run.loss;
	CLEANUP(json_decref) json_t *type = json_pack("{ss}", "type", "loss");
	struct record minute = { .origin = *origin, .at.wall = loss_minute(loss), .extra = type };
	struct fact fact = fleet_fact_of(&minute, NULL);

	(void)add_observed(context, origin,
			   json_from_format(LOSS_RUN_ID, loss->member, loss->by_minute,
					    loss->after_reset, (long long)run.step,
					    (long long)loss->period.since),
			   loss->period);
	fact.flags = IS_SUPERSEDED;
	if (!loss->after_reset)
		add_to_batch(context, &minute, fact);
}

static int parse(struct push *push, json_t *object, struct record **ret)
{
	int r = record_from_json(object, ret, push->error);

	if (r == 0 && !(*ret)->origin.host[0])
		TEXT_COPY((*ret)->origin.host, push->host);
	return r;
}

static void note_port(struct push *push, const char *id, int64_t time)
{
	if (!id || !*id)
		return;

	int64_t *latest = map_obtain_zeroed(&push->ports, id, sizeof(*latest));

	*latest = MAX(*latest, time);
}

static json_t *query_of(const char *kind, const char *port, int64_t since)
{
	json_t *parameters = parameters_with("port", port);

	json_put(parameters, "kinds", json_pack("[s]", kind));
	if (since > 0)
		json_put_time(parameters, "since", since);
	return parameters;
}

static int on_record(json_t *object, void *context);

/* A minute cannot tell a loss from the errors of a bounce. Its samples can, while they last. They
 * are read from the last one of the minute before. */
static int read_samples_if_lossy(struct push *push, const struct record *minute)
{
	struct loss_meter before = coverage_port(&push->coverage, &minute->origin)->meter,
			  trial = before;
	struct loss loss;

	if (!loss_meter_read(&trial, minute, &loss))
		return 0;

	CLEANUP(json_decref)
	json_t *samples =
		query_of("samples", origin_key(&minute->origin), before.wall ?: minute->at.wall);

	json_put_integer(samples, "after", MAX(before.seq - 1, 0));
	json_put_time(samples, "until", minute->at.wall + MINUTE - 1);
	return client_records(push->client, samples, on_record, push);
}

static int on_record(json_t *object, void *context)
{
	CLEANUP(record_free) struct record *record = NULL;
	CLEANUP(free) char *owned = NULL;
	struct push *push = context;
	int r = parse(push, object, &record);

	/* A batch never ends between two records that share a seq. */
	if (r == 0 && json_array_size(push->batch) >= BATCH && record->seq != push->seq)
		r = flush(push);
	if (r == 0 && record->type == RECORD_MINUTE)
		r = read_samples_if_lossy(push, record);
	if (r < 0)
		return r;

	coverage_add(&push->coverage, record);
	if (record->type != RECORD_SAMPLE)
		note_port(push, origin_key(&record->origin),
			  record->type == RECORD_MINUTE ? record->at.wall : 0);
	if (record->type == RECORD_GAP)
		push->gap_since = MIN(push->gap_since, record_since(record));
	if (!record_is_telemetry(record)) {
		struct fact fact = fleet_fact_of(record, &owned);

		add_to_batch(push, record, fact);
		push->digest = fact.digest;
		push->seq = record->seq;
	}
	return 0;
}

/* If the daemon lacks the record at the cursor, it has lost its store, and its new records may have
 * any seq. All of them are sent then, and those that are known are skipped. */
static int check_cursor(struct push *push)
{
	json_t *parameters = query_of("events", NULL, 0), *object;
	CLEANUP(json_decref) json_t *page = NULL;
	size_t i;

	json_put_integer(parameters, "after", push->seq - 1);

	int r = client_call(push->client, "Records", parameters, &page);

	json_array_foreach(json_object_get(page, "records"), i, object) {
		CLEANUP(record_free) struct record *record = NULL;
		CLEANUP(free) char *owned = NULL;

		if (parse(push, object, &record) < 0 || record->seq != push->seq)
			break;
		if (fleet_fact_of(record, &owned).digest == push->digest)
			return 0;
	}
	push->seq = push->digest = push->heard = 0;
	return r;
}

static int resume(struct push *push)
{
	RESULT cursor = NULL;
	int r = database_run(push->database, "SELECT * FROM zeroflap.resume($1)",
			     (const char *const[]){ push->host, NULL }, &cursor);

	if (r < 0)
		return r;
	push->seq = number_at(cursor, 0);
	push->digest = number_at(cursor, 1);
	push->heard = MIN(number_at(cursor, 2), push->now);
	return push->seq ? check_cursor(push) : 0;
}

static int send_records(struct push *push)
{
	CLEANUP(json_decref) json_t *events = query_of("events", NULL, 0);

	json_put_integer(events, "after", push->seq);

	int r = client_records(push->client, events, on_record, push);
	/* What was lost during a gap shows only against the reading before it. */
	CLEANUP(json_decref)
	json_t *minutes = query_of("minutes", NULL, MIN(push->heard, push->gap_since) - OVERLAP);

	r = r ?: client_records(push->client, minutes, on_record, push);
	MAP_EACH(port, push->ports) {
		CLEANUP(json_decref)
		json_t *samples = query_of("samples", port->key,
					   *(int64_t *)port->value ?: push->now - OVERLAP);

		r = r ?: client_records(push->client, samples, on_record, push);
	}
	coverage_flush(&push->coverage);
	/* Once more, so that no event is missing from the time that the samples cover. */
	r = r ?: client_records(push->client, events, on_record, push);
	push->heard = push->now;
	return r;
}

static int print_sample(json_t *record, void *context)
{
	json_print_line(record, context);
	return 0;
}

static int send_window(struct push *push, const char *host, const json_t *incident)
{
	int64_t since = incident_since(incident);
	int64_t until = since + WINDOW_LONGEST;

	if (json_get_flag(incident, "closed"))
		until = MIN(until, incident_until(incident) + WINDOW_AFTER);
	if (until > push->now)
		return 0;

	CLEANUP(json_decref)
	json_t *parameters = query_of("samples", incident_port(incident), since - WINDOW_BEFORE);
	CLEANUP(free) char *lines = NULL;
	size_t size;
	FILE *out = must(open_memstream(&lines, &size));

	json_put_time(parameters, "until", until);

	int r = client_records(push->client, parameters, print_sample, out);

	(void)fclose(out);
	/* A port that the daemon no longer knows leaves the window empty. */
	if (r < 0 && r != -ENOENT)
		return r;
	push->windows++;
	return database_run(
		push->database, "SELECT zeroflap.append_window($1, $2, $3)",
		(const char *const[]){ host, json_get_text(incident, "id") ?: "", lines, NULL },
		NULL);
}

static int send_windows(struct push *push)
{
	RESULT wanted = NULL;
	int r = database_run(push->database, "SELECT * FROM zeroflap.windows_wanted($1)",
			     (const char *const[]){ push->host, NULL }, &wanted);

	for (int row = 0; r == 0 && row < PQntuples(wanted); row++) {
		CLEANUP(json_decref)
		json_t *incident = json_loads(PQgetvalue(wanted, row, 1), 0, NULL);

		r = send_window(push, PQgetvalue(wanted, row, 0), incident);
	}
	return r;
}

static int greet(struct push *push)
{
	CLEANUP(json_decref) json_t *status = NULL;
	int r = client_call(push->client, "Status", NULL, &status);
	const json_t *daemon = json_object_get(status, "daemon"),
		     *ports = json_object_get(status, "ports");

	TEXT_COPY(push->host, json_get_text(daemon, "host"));
	push->now = json_get_time(daemon, "time", 0);
	for (size_t i = 0; i < json_array_size(ports); i++)
		note_port(push, json_get_text(json_array_get(ports, i), "port_id"), 0);
	return r;
}

static void print_result(const struct push *push, bool json)
{
	CLEANUP(json_decref) json_t *answer = parameters_with("host", push->host);

	json_put_integer(answer, "added", push->added);
	json_put_integer(answer, "windows", push->windows);
	json_put_integer(answer, "cursor", push->seq);
	if (json)
		json_print_line(answer, stdout);
	else if (push->added || push->windows || isatty(STDOUT_FILENO))
		printf("Pushed %" PRId64 " new record%s and %" PRId64 " incident window%s of %s.\n",
		       push->added, text_plural((double)push->added), push->windows,
		       text_plural((double)push->windows), push->host);
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *batch = must(json_array());
	CLEANUP(json_decref) json_t *observed = must(json_array());
	CLIENT(client, invocation);
	DATABASE(database, invocation, PATIENCE_OF_PUSH);
	struct push push = { .client = &client,
			     .database = &database,
			     .error = &invocation->error,
			     .batch = batch,
			     .observed = observed,
			     .gap_since = NEVER,
			     .coverage = { on_loss, .context = &push } };
	int r = option_number(invocation, OPTION_AFTER, &push.seq) ?: greet(&push);

	r = r ?: database_open(&database, 1);
	if (r == 0 && !invocation->options[OPTION_AFTER])
		r = resume(&push);
	r = r ?: send_records(&push) ?: flush(&push) ?: send_windows(&push);
	coverage_clear(&push.coverage);
	map_clear(&push.ports, free);
	if (r == 0)
		print_result(&push, invocation->json);
	return r;
}

const struct command push_command = {
	.name = "push",
	.synopsis = "[--db DATABASE] [--after SEQ] [--socket PATH]",
	.summary = "Send this host's new events, incident windows and hours observed",
	.help = "It goes on where the last push ended, and stores nothing twice.\n"
		"zffleet-push.timer runs it every minute.\n\n"
		"  --after SEQ     start after this seq instead; use 0 after a \"zfctl import\"\n"
		"  --socket PATH   of zeroflapd (or $ZEROFLAP_SOCKET)\n\n" DATABASE_HELP
		"\nExample: zffleet push --db postgresql://zfhost@db1/zeroflap\n",
	.options = TAKES(SOCKET) | TAKES(AFTER),
	.run = run,
};
