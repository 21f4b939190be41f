// SPDX-License-Identifier: GPL-2.0-or-later
/* Methods about the past. Their parameters are checked on the loop, and the store's worker then
 * answers them, letting commits in as it goes. */
#include "api/call.h"
#include "base/text.h"
#include "store/query.h"

/* A client that hangs up leaves its question behind, so the number of clients is no limit. */
#define MAX_OPEN_QUESTIONS 256

struct question {
	struct call *call;
	const json_t *parameters; /* the call's, which nothing changes */
	int (*answer)(struct question *question, struct store *store);
	void (*deliver)(struct call *call, json_t *stolen); /* NULL for call_reply() */

	char port_id[PORT_ID_SIZE]; /* empty for all ports */
	bool port_known;
	struct query query;
	bool metrics[METRIC_COUNT];
	int64_t now_seq, now;
	json_t *watched;

	int result;
	json_t *reply;
	struct error error;
	struct store_trouble trouble; /* a query may be what finds damage */
};

static int attempt(struct store *store, void *context)
{
	struct question *question = context;
	const char *name = json_get_text(question->parameters, "port");

	json_decref(TAKE(question->reply));
	/* A port that is gone, or that came with an import, is known only to the store. */
	if (name && !question->port_known)
		question->port_known = query_port(store, name, question->port_id);
	question->query.port_id = name ? question->port_id : NULL;
	return !name || question->port_known ? question->answer(question, store) : 0;
}

static void question_run(void *job, void *store)
{
	struct question *question = job;
	bool overtaken;

	question->result = store_ask(store, attempt, question, &overtaken);
	TEXT_COPY(question->trouble.why.message, store_trouble(store));
	question->trouble.with_ledger = !store_takes_events(store);
	if (question->result == -EBADMSG) {
		error_describe(&question->error,
			       "the ledger is damaged, and could not be repaired");
		json_decref(TAKE(question->reply));
	}
	/* What was published meanwhile is not in this page, so there has to be another. */
	if (overtaken && question->deliver && question->reply)
		json_put_flag(question->reply, "more", true);
}

/* The host's name may be among what the store has lost. In an export, a gap without it would be
 * taken for another host's, and the link would seem to have been watched. */
static void name_host_of_gaps(const json_t *records, const char *host)
{
	JSON_EACH(record, records)
		if (text_equal(json_get_text(record, "type"), "gap") &&
		    json_get_text(record, "why_code") && !json_get_text(record, "host"))
			json_put_text(record, "host", host);
}

static void question_done(void *job)
{
	struct question *question = job;

	name_host_of_gaps(json_object_get(question->reply, "records"),
			  question->call->api->ports->recorder->host.host);
	question->call->api->open_questions--;
	recorder_note_trouble(question->call->api->ports->recorder, &question->trouble);
	recorder_skip_to(question->call->api->ports->recorder, question->now_seq);
	if (question->result < 0)
		call_fail(question->call, question->result, "%s", question->error.message);
	else if (question->reply)
		(question->deliver ?: call_reply)(question->call, question->reply);
	else
		call_fail_port(question->call, json_get_text(question->parameters, "port"));
	json_decref(question->watched);
}

static void ask(struct call *call, struct question prepared,
		int (*answer)(struct question *question, struct store *store))
{
	const char *name = json_get_text(call->parameters, "port");
	const struct port *port = name ? port_by_name(call->api->ports, name) : NULL;

	/* This refuses a name that several namespaces have. */
	if (port && !call_get_port(call)) {
		json_decref(prepared.watched);
		return;
	}
	if (call->api->open_questions >= MAX_OPEN_QUESTIONS) {
		json_decref(prepared.watched);
		call_fail(call, -EBUSY, "%d queries are waiting already; try again",
			  MAX_OPEN_QUESTIONS);
		return;
	}
	call->api->open_questions++;

	struct question *question = must_calloc(1, sizeof(*question));

	*question = prepared;
	question->call = call;
	question->parameters = call->parameters;
	question->answer = answer;
	question->port_known = port;
	if (port)
		TEXT_COPY(question->port_id, port->origin.port_id);
	worker_submit(call->api->store_worker, question_run, question_done, question);
}

static int answer_show(struct question *question, struct store *store)
{
	json_t *port = query_port_at(store, question->port_id, question->query.span.until);

	if (!port)
		return error_set(&question->error, -ENODATA,
				 "nothing is recorded about %s that early",
				 json_get_text(question->parameters, "port"));
	question->reply = json_pack("{so}", "port", port);
	return 0;
}

void method_show_past(struct call *call)
{
	struct question question = {};

	if (call_get_time(call, "at", &question.query.span.until))
		ask(call, question, answer_show);
}

static bool get_span(struct call *call, struct span *span)
{
	*span = SPAN_ALL;
	return call_get_time(call, "since", &span->since) &&
	       call_get_time(call, "until", &span->until);
}

static int answer_records(struct question *question, struct store *store)
{
	question->reply = query_records(store, &question->query);
	return 0;
}

void method_records(struct call *call)
{
	const json_t *kinds = json_object_get(call->parameters, "kinds");
	struct question question = {};
	struct query *query = &question.query;

	if (!get_span(call, &query->span))
		return;
	query->span.after = MIN(json_get_integer(call->parameters, "after", 0), SEQ_LIMIT);
	query->last = json_get_integer(call->parameters, "last", 0);
	query->count = json_get_flag(call->parameters, "count");
	query->type = json_get_text(call->parameters, "type");
	query->events = query->samples = query->minutes = !json_array_size(kinds);
	for (size_t i = 0; i < json_array_size(kinds); i++) {
		const char *kind = json_string_value(json_array_get(kinds, i));
		bool *wanted = text_equal(kind, "events")    ? &query->events
			       : text_equal(kind, "samples") ? &query->samples
			       : text_equal(kind, "minutes") ? &query->minutes
							     : NULL;

		if (!wanted) {
			call_fail_parameter(call, "kinds");
			return;
		}
		*wanted = true;
	}
	ask(call, question, answer_records);
}

/* The store's jobs come back in the order in which they ran. So a record is either in the last
 * page or published after it: none is lost, and none comes twice. */
static void deliver_page(struct call *call, json_t *stolen)
{
	CLEANUP(json_decref) json_t *page = stolen;
	json_t *records = json_object_get(page, "records");

	if (!call->client) {
		call_reply(call, json_object());
		return;
	}
	for (size_t i = 0; i < json_array_size(records); i++)
		call_continue(call, json_pack("{sO}", "record", json_array_get(records, i)));
	call->cursor = json_get_integer(page, "cursor", 0);
	if (json_get_flag(page, "more"))
		call->on_drained = monitor_catch_up;
	else
		monitor_follow(call);
}

void monitor_catch_up(struct call *call)
{
	struct question question = { .deliver = deliver_page, .query.span = SPAN_ALL };

	question.query.events = true;
	question.query.samples = json_get_flag(call->parameters, "samples");
	question.query.span.after = call->cursor;
	ask(call, question, answer_records);
}

static int answer_series(struct question *question, struct store *store)
{
	question->reply =
		query_series(store, question->port_id, question->metrics, question->query.span,
			     json_get_integer(question->parameters, "steps", 1));
	return 0;
}

void method_series(struct call *call)
{
	const json_t *names = json_object_get(call->parameters, "metrics");
	int64_t steps = json_get_integer(call->parameters, "steps", 0);
	struct question question = {};
	const char *bad = steps < 1 || steps > SERIES_MAX_STEPS ? "steps" : NULL;

	if (!get_span(call, &question.query.span))
		return;
	if (question.query.span.until <= question.query.span.since)
		bad = "until";
	for (size_t i = 0; i < json_array_size(names); i++) {
		int metric = metric_by_name(json_string_value(json_array_get(names, i)));

		if (metric < 0)
			bad = "metrics";
		else
			question.metrics[metric] = true;
	}
	if (bad)
		call_fail_parameter(call, bad);
	else
		ask(call, question, answer_series);
}

static int answer_incident(struct question *question, struct store *store)
{
	return query_incident(store, json_get_text(question->parameters, "id"), &question->reply,
			      &question->error);
}

void method_incident(struct call *call)
{
	ask(call, (struct question){}, answer_incident);
}

static int answer_incidents(struct question *question, struct store *store)
{
	question->reply = query_incidents(store, &question->query,
					  json_get_text(question->parameters, "serial"));
	return 0;
}

void method_incidents(struct call *call)
{
	struct question question = { .query.last = json_get_integer(call->parameters, "last", 0) };

	if (get_span(call, &question.query.span))
		ask(call, question, answer_incidents);
}

static int answer_review(struct question *question, struct store *store)
{
	question->reply = query_review(store, &question->query, question->watched, question->now);
	json_put_time(question->reply, "since", question->query.span.since);
	json_put_time(question->reply, "until", question->query.span.until);
	return 0;
}

void method_review(struct call *call)
{
	struct question question = { .now = clock_now().wall };
	struct span *span = &question.query.span;

	if (!get_span(call, span))
		return;
	span->until = MIN(span->until, question.now);
	if (span->since >= span->until) {
		call_fail_parameter(call, "since");
		return;
	}
	question.watched = must(json_object());
	PORTS_EACH(port, call->api->ports)
		json_put_flag(question.watched, port->origin.port_id, true);
	ask(call, question, answer_review);
}

static int answer_optics(struct question *question, struct store *store)
{
	question->reply = query_optics(store, json_get_text(question->parameters, "serial"));
	return 0;
}

void method_optics(struct call *call)
{
	ask(call, (struct question){}, answer_optics);
}

static int answer_import(struct question *question, struct store *store)
{
	return query_import(store, json_object_get(question->parameters, "records"),
			    json_get_flag(question->parameters, "check"), &question->now_seq,
			    &question->reply, &question->error);
}

void method_import(struct call *call)
{
	ask(call, (struct question){ .now_seq = recorder_next_seq(call->api->ports->recorder) },
	    answer_import);
}
