// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/query.h"

#include "base/text.h"
#include "model/infiniband.h"
#include "store/internal.h"
#include "store/minute.h"

/* A budget can stretch the time between two readings of an optic to minutes. */
#define READING_LIFE (5 * MINUTE)

/* The port that was heard of last, among those that are that RDMA port or carried it. */
static bool find_by_rdma(struct store *store, const char *name, char port_id[PORT_ID_SIZE])
{
	STATEMENT row =
		sql_prepare(store->db, "SELECT port_id, name FROM ports ORDER BY seq DESC", "");

	while (sql_next(row)) {
		CLEANUP(record_free)
		struct record *latest = query_latest(store, sql_text(row, 0), "port", NULL, NEVER);

		if (rdma_name_matches(name, sql_text(row, 1)) ||
		    (latest && latest->type == RECORD_PORT &&
		     rdma_name_matches(name, latest->port.rdma))) {
			text_copy(port_id, PORT_ID_SIZE, sql_text(row, 0));
			return true;
		}
	}
	return false;
}

bool query_port(struct store *store, const char *name, char port_id[PORT_ID_SIZE])
{
	STATEMENT row = sql_prepare(store->db,
				    "SELECT port_id FROM ports WHERE ?1 IN (port_id, name) ORDER "
				    "BY port_id = ?1 DESC, seq DESC LIMIT 1",
				    "s", name);
	bool found = sql_next(row);

	text_copy(port_id, PORT_ID_SIZE, found ? sql_text(row, 0) : name);
	return found || store_ring(store, name) || find_by_rdma(store, name, port_id);
}

static void add_telemetry(struct store *store, const struct query *query, const char *port_id,
			  struct cursor *merge)
{
	const struct ring *ring = store_ring(store, port_id);
	struct span minutes = query->span;

	/* A page of an export should not open the rings of ports that went long before it. */
	if (ring && ring->fd < 0 &&
	    MAX(ring_latest(ring).last_seq, ring->minutes.last.last_seq) <= query->span.after)
		ring = NULL;
	if (query->samples) {
		if (ring)
			merge_add(merge, ring_samples(ring, query->span));
		merge_add(merge,
			  ledger_blocks(store->db, port_id, RECORD_SAMPLE, query->span, false));
	}
	if (!query->minutes)
		return;

	if (query->samples && ring)
		minutes.before = MIN(minutes.before, ring_oldest_sample(ring));
	if (ring)
		merge_add(merge, ring_minutes(ring, minutes));
	merge_add(merge, ledger_blocks(store->db, port_id, RECORD_MINUTE, query->span, false));
	if (!query->samples)
		merge_add(merge, minutes_of(ledger_blocks(store->db, port_id, RECORD_SAMPLE,
							  query->span, true),
					    query->span, true));
}

struct cursor *query_cursor(struct store *store, const struct query *query)
{
	struct cursor *merge = merge_new();

	if (query->events || query->type)
		merge_add(merge,
			  ledger_events(store->db, query->port_id, query->type, query->span));
	if (query->type || (!query->samples && !query->minutes))
		return merge;
	if (query->port_id) {
		add_telemetry(store, query, query->port_id, merge);
		return merge;
	}

	STATEMENT ports = sql_prepare(store->db, "SELECT port_id FROM ports", "");

	while (sql_next(ports))
		if (!store_ring(store, sql_text(ports, 0)))
			add_telemetry(store, query, sql_text(ports, 0), merge);
	MAP_EACH(slot, store->slots)
		if (store_ring(store, slot->key))
			add_telemetry(store, query, slot->key, merge);
	return merge;
}

/* The events of a query. Only with a port can SQLite use the index that has all these columns. */
static sqlite3_stmt *select_in(struct store *store, const struct query *query, const char *columns,
			       const char *rest, int64_t argument)
{
	const struct span *span = &query->span;
	CLEANUP(free)
	char *sql =
		must_format("SELECT %s FROM events WHERE %s AND seq > ?2 AND wall BETWEEN ?3 AND"
			    " ?4 AND (?5 IS NULL OR type = ?5) %s",
			    columns, query->port_id ? "port_id = ?1" : "?1 IS NULL", rest);

	return sql_prepare(store->db, sql, "siiisi", query->port_id, span->after, span->since,
			   span->until, query->type, argument);
}

static json_t *count_up_to(struct store *store, const struct query *query, int64_t seq)
{
	STATEMENT rows = select_in(store, query, "type, count(*)", "AND seq <= ?6 GROUP BY 1", seq);
	json_t *counts = must(json_object());

	while (sql_next(rows))
		json_put_integer(counts, sql_text(rows, 0), sqlite3_column_int64(rows, 1));
	return counts;
}

json_t *query_records(struct store *store, const struct query *asked)
{
	STATEMENT start = asked->last
				  ? select_in(store, asked, "seq",
					      "ORDER BY seq DESC LIMIT 1 OFFSET ?6", asked->last)
				  : NULL;
	struct query query = *asked;
	const struct span *span = &query.span;

	if (sql_next(start))
		query.span.after = sqlite3_column_int64(start, 0);

	json_t *earlier =
		asked->last && asked->count ? count_up_to(store, asked, span->after) : NULL;
	CLEANUP(cursor_free) struct cursor *cursor = query_cursor(store, &query);
	json_t *records = must(json_array());
	int64_t last_seq = span->after;
	const struct record *next;

	/* A page never ends between two records that share a seq. */
	while ((next = cursor_peek(cursor)) &&
	       (json_array_size(records) < QUERY_PAGE || next->seq == last_seq)) {
		last_seq = next->seq;
		json_array_append_new(records, record_to_json(next));
		record_free(cursor_take(cursor));
	}
	return json_pack("{so sI sb so*}", "records", records, "cursor", (json_int_t)last_seq,
			 "more", next != NULL, "earlier", earlier);
}

struct record *query_latest(struct store *store, const char *port_id, const char *type,
			    const char *other_type, int64_t wall)
{
	CLEANUP(cursor_free)
	struct cursor *cursor = ledger_select(sql_prepare(
		store->db,
		"SELECT " EVENT_COLUMNS
		" FROM events WHERE port_id = ?1 AND type IN (?2, ?3) AND wall"
		" = (SELECT max(wall) FROM events WHERE port_id = ?1 AND type IN (?2, ?3) AND"
		" wall <= ?4) ORDER BY seq DESC, rowid DESC LIMIT 1",
		"sssi", port_id, type, other_type, wall));

	return cursor_take(cursor);
}

/* With its age as of that time. */
static json_t *far_of(const struct record *record, int64_t wall)
{
	json_t *far = codec_to_json(&far_stamp_schema, &record->far);

	reading_to_json(record->parts[PART_FAR], far);
	json_put_number(far, "age_s",
			json_get_number(far, "age_s") + (double)(wall - record->at.wall) / SECOND);
	return far;
}

/* Add "metrics", "flags", "far" and "sampled" to `port`, as they were then. */
static void add_readings(struct store *store, const char *port_id, int64_t wall, json_t *port)
{
	struct query query = { .port_id = port_id,
			       .samples = true,
			       .minutes = true,
			       .span = { 0, NEVER, wall - READING_LIFE, wall } };
	CLEANUP(cursor_free) struct cursor *cursor = query_cursor(store, &query);
	CLEANUP(free) struct reading *latest = must_calloc(1, sizeof(*latest));

	for (struct record *record; (record = cursor_take(cursor)); record_free(record)) {
		if (!record_is_telemetry(record))
			continue;
		reading_overlay(latest, record->parts[PART_LOCAL]);
		if (record->parts[PART_FAR])
			json_put(port, "far", far_of(record, wall));
		if (!json_object_get(port, "sampled") ||
		    reading_has_optic(record->parts[PART_LOCAL]) || !reading_has_optic(latest)) {
			json_put_time(port, "sampled", record->at.wall);
			json_put_text(port, "resolution", record_type_name(record));
		}
	}
	reading_to_json(latest, port);
}

/* Samples that were lost after they were stored had been judged by then. */
static bool gap_hides_health(const struct record *gap)
{
	return gap->gap.lost != LOST_DETAILS &&
	       (gap->gap.lost != LOST_SAMPLES || !gap_is_of_storage(gap));
}

json_t *query_port_at(struct store *store, const char *port_id, int64_t wall)
{
	CLEANUP(record_free)
	struct record *description = query_latest(store, port_id, "port", NULL, wall);
	CLEANUP(record_free)
	struct record *link = query_latest(store, port_id, "link-up", "link-down", wall);
	CLEANUP(record_free)
	struct record *health = query_latest(store, port_id, "health", NULL, wall);
	CLEANUP(record_free)
	struct record *jobs = query_latest(store, port_id, "jobs", NULL, wall);

	if (!description || description->type != RECORD_PORT)
		return NULL;

	json_t *port = codec_to_json(&port_schema, &description->port);

	json_object_del(port, "change");
	json_put(port, "neighbour", codec_to_json(&neighbour_schema, description->neighbour));
	json_put_text(port, "port", description->origin.port);
	json_put_text(port, "port_id", port_id);
	json_put_time(port, "at", wall);
	if (link && link->seq > description->seq)
		json_put_text(port, "link", link->type == RECORD_LINK_UP ? "up" : "down");
	/* A row that is damaged reads as a gap. */
	if (health && health->type != RECORD_HEALTH)
		record_free(TAKE(health));
	json_put_text(port, "state",
		      code_name(&health_codes, health ? health->health.state : HEALTH_UNKNOWN));
	json_put(port, "reasons", health ? json_incref(health->health.reasons) : json_array());
	if (jobs && jobs->type == RECORD_JOBS && json_array_size(jobs->jobs.jobs))
		json_put(port, "jobs", json_incref(jobs->jobs.jobs));
	add_readings(store, port_id, wall, port);

	/* Silence is not health: what was true before a gap need not have been true within it. */
	CLEANUP(cursor_free)
	struct cursor *gaps = ledger_events(store->db, port_id, "gap",
					    (struct span){ 0, NEVER, wall + 1, NEVER });

	for (struct record *gap; (gap = cursor_take(gaps)); record_free(gap)) {
		if (record_since(gap) >= wall || !gap_hides_health(gap))
			continue;
		json_put_text(port, "state", "unknown");
		json_put(port, "reasons",
			 json_pack("[o]", json_from_format("nothing was recorded then: %s",
							   gap->gap.why ?: "a gap")));
	}
	return port;
}
