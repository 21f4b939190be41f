// SPDX-License-Identifier: GPL-2.0-or-later
/* Was it the network? What the links did in a span of time, and how much of it nobody saw. */
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "store/internal.h"
#include "store/maintenance.h"
#include "store/query.h"

#define MAX_GAPS 20
/* The last sample of a port that is no longer watched speaks for this long. */
#define SAMPLE_LIFE MINUTE

struct review {
	struct store *store;
	const char *port_id;
	struct span span;
	json_t *maintenance, *gaps, *port;

	int64_t flaps, planned, down_us, first_down;
	int64_t down_since; /* NEVER unless a fault has the link down */
};

static void add_gap(struct review *review, int64_t since, int64_t until, const char *why)
{
	if (since >= review->span.until || until <= review->span.since || since > until ||
	    json_array_size(review->gaps) == MAX_GAPS)
		return;

	json_t *gap = must(json_object());

	json_put_time(gap, "since", MAX(since, review->span.since));
	json_put_time(gap, "until", MIN(until, review->span.until));
	json_put_text(gap, "why", why);
	json_array_append_new(review->gaps, gap);
}

static void end_outage(struct review *review, int64_t wall)
{
	int64_t since = MAX(review->down_since, review->span.since);

	if (MIN(wall, review->span.until) > since) {
		review->down_us += MIN(wall, review->span.until) - since;
		review->first_down = MIN(review->first_down, review->down_since);
	}
	review->down_since = NEVER;
}

static void on_down(struct review *review, const struct record *record)
{
	const char *excuse = maintenance_reason(review->maintenance, record->at.wall);
	int64_t wall = record->at.wall, earliest = json_get_time(record->body, "since", wall);
	bool planned = excuse || json_get_flag(record->body, "planned");
	bool within = earliest >= review->span.since && wall <= review->span.until;

	if (!planned)
		review->down_since = MIN(review->down_since, wall);
	if (within && planned) {
		review->planned += record_count(record);
		json_put_text(review->port, "maintenance_reason", excuse);
	} else if (within) {
		review->flaps += record_count(record);
		review->first_down = MIN(review->first_down, wall);
	} else if (!planned) {
		add_gap(review, earliest, wall, "the link went down at a time that is not known");
	}
}

static void on_reconfigure(struct review *review, const struct record *record)
{
	int64_t count = MIN(record_count(record), review->flaps);

	review->flaps -= count;
	review->planned += count;
	review->down_since = NEVER;
	if (count && !review->flaps && review->first_down >= review->span.since) {
		review->down_us = 0;
		review->first_down = NEVER;
	}
}

static int rank_of(const char *state)
{
	return text_equal(state, "critical") ? 2 : text_equal(state, "warning");
}

static void on_health(struct review *review, const struct record *record)
{
	const char *state = json_get_text(record->body, "state");

	if (json_get_flag(record->body, "unused")) {
		end_outage(review, record->at.wall);
	} else if (rank_of(state) > rank_of(json_get_text(review->port, "worst_state"))) {
		json_put_text(review->port, "worst_state", state);
		json_put(review->port, "reasons",
			 json_incref(json_object_get(record->body, "reasons")));
	}
}

/* A port that is found with no gap before it has a past from an import, and nothing in between. */
static void on_found(struct review *review, const struct record *record)
{
	sqlite3 *db = review->store->db;
	int64_t wall = record->at.wall;
	CLEANUP(record_free)
	struct record *before =
		query_latest(review->store, review->port_id, "port", NULL, wall - 1);

	if (!before || text_equal(json_get_text(before->body, "link"), "absent") ||
	    sql_integer(db, 0,
			"SELECT count(*) FROM events WHERE port_id = ? AND type = 'gap' AND wall "
			"BETWEEN ? AND ?",
			"sii", review->port_id, wall - SECOND, wall + SECOND))
		return;
	add_gap(review,
		sql_integer(db, 0,
			    "SELECT max(wall) FROM (SELECT wall FROM events WHERE port_id = ?1 AND "
			    "seq < ?2 UNION ALL SELECT max_wall FROM blocks WHERE port_id = ?1 AND "
			    "last_seq < ?2)",
			    "si", review->port_id, record->seq),
		wall, "the port was not watched");
}

static void on_record(struct review *review, const struct record *record)
{
	const char *lost = json_get_text(record->body, "lost");
	const char *link = json_get_text(record->body, "link");

	if (record->type == RECORD_LINK_DOWN)
		on_down(review, record);
	else if (record->type == RECORD_LINK_UP || text_equal(link, "up"))
		end_outage(review, record->at.wall);
	else if (record->type == RECORD_RECONFIGURE)
		on_reconfigure(review, record);
	else if (record->type == RECORD_HEALTH)
		on_health(review, record);
	/* Downs and counters are still known when only readings or exact times were lost. */
	else if (record->type == RECORD_GAP && !text_equal(lost, "samples") &&
		 !text_equal(lost, "exact link times"))
		add_gap(review, json_get_time(record->body, "since", record->at.wall),
			record->at.wall, json_get_text(record->body, "why"));

	if (record->type == RECORD_PORT && record->at.wall >= review->span.since &&
	    text_equal(json_get_text(record->body, "change"), "found"))
		on_found(review, record);
}

/* The events of the span, the last of each kind before it, and later ones that reach back. */
static void walk_events(struct review *review)
{
	CLEANUP(source_free)
	struct source *events = ledger_select(sql_prepare(
		review->store->db,
		"SELECT " EVENT_COLUMNS " FROM events WHERE port_id = ?1 AND type IN ('link-down', "
		"'link-up', 'reconfigure', 'health', 'port', 'gap') AND (wall BETWEEN ?2 AND ?3"
		" OR seq IN (SELECT max(seq) FROM events WHERE port_id = ?1 AND wall < ?2 GROUP BY "
		"type) OR wall > ?3 AND (type IN ('gap', 'port') OR type = 'link-down' AND "
		"instr(record, '\"since\"'))) ORDER BY seq",
		"sii", review->port_id, review->span.since, review->span.until));

	for (struct record *record; (record = source_take(events)); record_free(record))
		on_record(review, record);
	end_outage(review, review->span.until);
}

/* Counters are cumulative, so the readings at the two ends tell for all the time between. */
static void add_losses(struct review *review)
{
	static const enum metric losses[] = { METRIC_FEC_LOST, METRIC_CRC_ERRORS,
					      METRIC_RDMA_GAVE_UP };
	CLEANUP(json_decref) json_t *first = must(json_object());
	CLEANUP(json_decref) json_t *last = must(json_object());
	json_t *grown = must(json_object());

	query_readings_at(review->store, review->port_id, review->span.since, first);
	query_readings_at(review->store, review->port_id, review->span.until, last);
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		const char *name = metric_table[losses[i]].name;
		double growth = json_get_number(json_object_get(last, "metrics"), name) -
				json_get_number(json_object_get(first, "metrics"), name);

		if (growth > 0)
			json_put_number(grown, name, growth);
	}
	json_put(review->port, "losses", grown);
	json_put_flag(review->port, "losses_unknown",
		      !json_object_get(first, "sampled") || !json_object_get(last, "sampled"));
}

/* False if the port was not there during any of the span. */
static bool check_watched(struct review *review, bool watched_now, int64_t now)
{
	struct store *store = review->store;
	CLEANUP(record_free)
	struct record *last = query_latest(store, review->port_id, "port", NULL, NEVER);
	const json_t *description = last ? last->body : NULL;
	int64_t first = sql_integer(
		store->db, NEVER, "SELECT wall FROM events WHERE port_id = ? ORDER BY seq LIMIT 1",
		"s", review->port_id);
	int64_t heard =
		watched_now ? now
			    : MAX(store_last_heard(store, review->port_id),
				  sql_integer(store->db, 0,
					      "SELECT max(max_wall) FROM blocks WHERE port_id = ?",
					      "s", review->port_id)) +
				      SAMPLE_LIFE;

	first = MAX(first, now - store->limits.retention_us);
	if (first > review->span.until || heard < review->span.since)
		return false;
	/* The children of a split come and go, and their parent is watched meanwhile. */
	if (!json_get_text(description, "parent") && first > review->span.since)
		add_gap(review, 0, first, "the records begin later");
	if (!json_get_text(description, "parent") &&
	    !text_equal(json_get_text(description, "link"), "absent"))
		add_gap(review, heard, NEVER, "the records end earlier");
	return true;
}

static const char *conclude(struct review *review)
{
	struct query query = { .port_id = review->port_id, .span = review->span };
	json_t *port = review->port;

	/* An outage that began before the span belongs to an incident that did too. */
	query.span.since = MIN(query.span.since, review->first_down);

	CLEANUP(json_decref) json_t *reply = query_incidents(review->store, &query, NULL);
	json_t *incidents = json_object_get(reply, "incidents"), *own = must(json_array());

	for (size_t i = 0; i < json_array_size(incidents); i++) {
		json_t *incident = json_array_get(incidents, i);

		if (text_equal(json_get_text(incident, "port_id")
				       ?: json_get_text(incident, "port"),
			       review->port_id))
			json_array_append(own, incident);
	}
	json_put_integer(port, "flaps", review->flaps);
	json_put_integer(port, "planned_downs", review->planned);
	json_put_number(port, "down_s", (double)review->down_us / SECOND);
	if (review->first_down != NEVER)
		json_put_time(port, "first_down", review->first_down);
	json_put(port, "gaps", json_incref(review->gaps));
	json_put(port, "incidents", own);

	/* A planned down loses frames too. */
	if (review->flaps || review->down_us ||
	    (json_object_size(json_object_get(port, "losses")) && !review->planned))
		return "yes";
	return json_array_size(review->gaps) ? "unknown" : "no";
}

json_t *query_review(struct store *store, const struct query *query, const json_t *watched,
		     int64_t now)
{
	STATEMENT rows =
		sql_prepare(store->db,
			    "SELECT port_id, name FROM ports WHERE ?1 IS NULL OR port_id = "
			    "?1 OR " IS_CHILD_OF("port_id", "?1") " ORDER BY name",
			    "s", query->port_id);
	json_t *ports = must(json_array());
	bool yes = false, unknown = false;

	while (sql_next(rows)) {
		CLEANUP(json_decref)
		json_t *maintenance = maintenance_load(store, sql_text(rows, 0));
		CLEANUP(json_decref) json_t *gaps = must(json_array());
		CLEANUP(json_decref) json_t *port = must(json_object());
		struct review review = { .store = store,
					 .port_id = sql_text(rows, 0),
					 .span = query->span,
					 .maintenance = maintenance,
					 .gaps = gaps,
					 .port = port,
					 .first_down = NEVER,
					 .down_since = NEVER };

		if (!check_watched(&review, json_object_get(watched, review.port_id), now))
			continue;
		json_put_text(port, "port", sql_text(rows, 1));
		json_put_text(port, "port_id", review.port_id);
		walk_events(&review);
		add_losses(&review);

		const char *answer = conclude(&review);

		json_put_text(port, "answer", answer);
		yes |= text_equal(answer, "yes");
		unknown |= text_equal(answer, "unknown");
		json_array_append(ports, port);
	}
	return json_pack("{ss so}", "answer",
			 yes				      ? "yes"
			 : unknown || !json_array_size(ports) ? "unknown"
							      : "no",
			 "ports", ports);
}
