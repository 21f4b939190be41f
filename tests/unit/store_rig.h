/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A host of an engine and a store, wired as in the daemon but on a clock of its own. Times are
 * counted from START. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/timestamp.h"
#include "engine/engine.h"
#include "store/internal.h"
#include "support.h"

#define TEST(name) cmocka_unit_test_setup_teardown(name, folder_setup, folder_teardown)

struct host {
	const char *folder;
	struct store_limits limits;
	struct store *store;
	struct engine *engine;
	struct record_list batch;
	int64_t seq;
};

static inline void host_number(void *context, struct record *record)
{
	struct host *host = context;

	record->seq = host->seq = MAX(host->seq + 1, record->at.wall);
	record_list_add(&host->batch, record);
}

static inline void host_recall(void *context, const struct record *record)
{
	engine_recall(context, record);
}

static inline void host_cleanup(struct host *host)
{
	engine_free(TAKE(host->engine));
	store_free(TAKE(host->store));
}

/* Or restart. */
static inline void host_start(struct host *host)
{
	struct policy policy = policy_default();
	struct error error;

	host_cleanup(host);
	policy.grace_us = 0;
	if (!host->limits.ring_bytes)
		host->limits = (struct store_limits){ 3 * MIB, 512 * MIB, 396 * DAY, 0 };
	if (store_open(host->folder, host->limits, &host->store, &error) < 0)
		fail_msg("%s", error.message);
	host->engine = engine_new(&policy, host_number, host);
	store_recall(host->store, policy_memory(&policy), host_recall, host->engine);
	host->seq = store_last_seq(host->store);
}

static inline void host_submit(struct host *host, int64_t at, const char *type, const char *port,
			       const char *keys)
{
	CLEANUP(json_decref) json_t *state = json_object();
	struct record *record = record_of("{'type':'%s','time':'%s','port':'%s','port_id':'%s','"
					  "boot_id':'b','boot_us':%ld,%s}",
					  type, timestamp_format(START + at).text, port, port,
					  (long)(HOUR + at), keys);

	engine_reach(host->engine, record);
	host_number(host, record);
	(void)engine_feed(host->engine, record);
	store_commit(host->store, &host->batch, state);
	record_list_clear(&host->batch);
}

static inline void host_find(struct host *host, int64_t at, const char *port)
{
	host_submit(
		host, at, "port", port,
		"'change':'found','admin':'up','link':'up','module':{'serial':'S1','part':'P'}");
}

/* With a snapshot of so many bytes. */
static inline void host_flap(struct host *host, int64_t at, const char *port, int64_t length,
			     int bytes)
{
	CLEANUP(free) char *snapshot = must_format("'error':'%0*d'", bytes, 0);

	host_submit(host, at, "link-down", port, "'timing':'edge','provisional':true");
	host_submit(host, at + MILLISECOND, "snapshot", port, snapshot);
	host_submit(host, at + length, "link-up", port, "'timing':'edge'");
}

static inline json_t *host_status(struct host *host, const char *port)
{
	struct origin origin = {};
	json_t *status = json_object();

	TEXT_COPY(origin.port_id, port);
	engine_describe(host->engine, &origin, status);
	return status;
}

static inline bool host_drains(struct host *host, const char *port)
{
	CLEANUP(json_decref) json_t *status = host_status(host, port);

	return text_equal(json_get_text(status, "state"), "critical");
}

struct asking {
	struct query query;
	struct record_list records;
	json_t *reply;
};

static inline int answer_with_records(struct store *store, void *context)
{
	struct asking *asking = context;
	CLEANUP(cursor_free) struct cursor *cursor = query_cursor(store, &asking->query);

	record_list_clear(&asking->records);
	for (struct record *record; (record = cursor_take(cursor));)
		record_list_add(&asking->records, record);
	return 0;
}

static inline struct record_list stored(struct store *store, struct query query)
{
	struct asking asking = { .query = query };
	bool overtaken;

	assert_int_equal(store_ask(store, answer_with_records, &asking, &overtaken), 0);
	return asking.records;
}

/* Of link events, with the edges that each stands for. */
static inline int64_t host_count(struct host *host, const char *port, const char *type)
{
	CLEANUP(record_list)
	struct record_list records =
		stored(host->store, (struct query){ port, type, .span = SPAN_ALL });
	int64_t count = 0;

	ARRAY_EACH(record, records)
		count += strncmp(type, "link-", 5) ? 1 : record_count(*record);
	return count;
}

static inline int answer_with_review(struct store *store, void *context)
{
	struct asking *asking = context;
	CLEANUP(json_decref) json_t *watched = json_pack("{sb}", asking->query.port_id, true);

	json_decref(asking->reply);
	asking->reply = query_review(store, &asking->query, watched, START + 30 * DAY);
	return 0;
}

static inline json_t *review_of(struct store *store, const char *port, int64_t since, int64_t until)
{
	struct asking asking = { .query = { port,
					    .span = { 0, NEVER, START + since, START + until } } };
	bool overtaken;

	assert_int_equal(store_ask(store, answer_with_review, &asking, &overtaken), 0);
	return asking.reply;
}

static inline bool answers(struct store *store, const char *port, int64_t since, int64_t until,
			   const char *answer)
{
	CLEANUP(json_decref) json_t *review = review_of(store, port, since, until);

	return text_equal(json_get_text(review, "answer"), answer);
}

static inline void limit_file_size(rlim_t bytes)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN(bytes, limit.rlim_max);
	setrlimit(RLIMIT_FSIZE, &limit);
}
