// SPDX-License-Identifier: GPL-2.0-or-later
/* Incidents, each as its latest record tells it. */
#include "base/text.h"
#include "store/internal.h"
#include "store/maintenance.h"
#include "store/query.h"

/* `spans` keeps each port's maintenance from one incident to the next. */
static json_t *incident_to_json(struct store *store, const struct record *incident, json_t *spans)
{
	const char *key = origin_key(&incident->origin);
	json_t *object = record_to_json(incident);

	if (!json_object_get(spans, key))
		json_put(spans, key, maintenance_load(store, key));

	const json_t *own = json_object_get(spans, key);
	const char *reason =
		maintenance_reason(own, json_get_time(object, "since", incident->at.wall));

	/* One that outlasts the work is a fault that the work left behind. */
	if (reason && maintenance_reason(own, json_get_time(object, "until", incident->at.wall))) {
		json_put_flag(object, "planned", true);
		json_put_text(object, "maintenance_reason", reason);
	}
	return object;
}

/* Imported records can share a seq, and then the one that was added last is the latest. */
int query_incident(struct store *store, const char *prefix, json_t **ret, struct error *error)
{
	CLEANUP(source_free)
	struct source *matches = ledger_select(sql_prepare(
		store->db,
		"SELECT " EVENT_COLUMNS
		", max(rowid) FROM events WHERE (id, seq) IN (SELECT id, max(seq) FROM events "
		"WHERE id >= ?1 AND id < ?1 || char(1114111) GROUP BY id) GROUP BY id LIMIT 2",
		"s", prefix));
	CLEANUP(record_free) struct record *incident = source_take(matches);
	CLEANUP(json_decref) json_t *spans = must(json_object());

	if (!incident)
		return error_set(error, -ENOENT,
				 "there is no incident %s; \"zfctl incidents\" lists them", prefix);
	if (source_peek(matches))
		return error_set(error, -ENOTUNIQ,
				 "more than one incident begins with %s; give more of its id",
				 prefix);
	*ret = json_pack("{so}", "incident", incident_to_json(store, incident, spans));
	return 0;
}

static bool is_wanted(const struct record *incident, const struct span *span, const char *serial)
{
	const json_t *body = incident->body;
	const char *own = json_get_text(json_object_get(body, "module"), "serial");

	return incident->type == RECORD_INCIDENT &&
	       (!serial || (own && strcasecmp(own, serial) == 0)) &&
	       json_get_time(body, "since", incident->at.wall) <= span->until &&
	       (!json_get_flag(body, "closed") ||
		json_get_time(body, "until", incident->at.wall) >= span->since);
}

json_t *query_incidents(struct store *store, const struct query *query, const char *serial)
{
	CLEANUP(source_free)
	struct source *newest_first = ledger_select(sql_prepare(
		store->db,
		"SELECT " EVENT_COLUMNS ", max(events.rowid)"
		" FROM (SELECT id AS incident, min(seq) AS opened, max(seq) AS "
		"revised FROM events WHERE id IS NOT NULL AND (?1 IS NULL OR port_id = ?1 "
		"OR " IS_CHILD_OF("port_id",
				  "?1") ") GROUP BY id) JOIN events ON id = incident AND seq = "
					"revised GROUP BY id ORDER BY opened DESC",
		"s", query->port_id));
	CLEANUP(json_decref) json_t *spans = must(json_object());
	size_t limit = MIN(query->last ?: QUERY_PAGE, QUERY_PAGE);
	json_t *incidents = must(json_array());
	bool more = false;

	for (struct record *record; !more && (record = source_take(newest_first));
	     record_free(record)) {
		if (!is_wanted(record, &query->span, serial))
			continue;
		more = json_array_size(incidents) == limit;
		if (!more)
			json_array_insert_new(incidents, 0, incident_to_json(store, record, spans));
	}
	return json_pack("{so sb}", "incidents", incidents, "more", more);
}
