// SPDX-License-Identifier: GPL-2.0-or-later
/* Incidents, each as its latest record tells it. */
#include "base/text.h"
#include "store/stored_timeline.h"

static void timeline_free(void *stored)
{
	stored_timeline_cleanup(stored);
	free(stored);
}

/* `timelines` keeps each port's maintenances from one incident to the next. */
static json_t *incident_to_json(struct store *store, const struct record *incident,
				struct map *timelines)
{
	const char *port_id = origin_key(&incident->origin);
	struct stored_timeline *stored = map_obtain_zeroed(timelines, port_id, sizeof(*stored));
	json_t *object = record_to_json(incident);

	if (!stored->link_id[0])
		stored_timeline_book(stored, store, port_id);

	const struct maintenance *excuse = timeline_excuse_incident(&stored->timeline, incident);

	if (excuse) {
		json_put_flag(object, "planned", true);
		json_put_text(object, "maintenance_reason", excuse->reason);
	}
	return object;
}

/* Imported records can share a seq, and then the one that was added last is the latest. */
int query_incident(struct store *store, const char *prefix, json_t **ret, struct error *error)
{
	CLEANUP(cursor_free)
	struct cursor *matches = ledger_select(sql_prepare(
		store->db,
		"SELECT " EVENT_COLUMNS
		", max(rowid) FROM events WHERE (id, seq) IN (SELECT id, max(seq) FROM events "
		"WHERE id >= ?1 AND id < ?1 || char(1114111) GROUP BY id) GROUP BY id LIMIT 2",
		"s", prefix));
	CLEANUP(record_free) struct record *incident = cursor_take(matches);
	struct map timelines = {};

	if (!incident || incident->type != RECORD_INCIDENT)
		return error_set(error, -ENOENT,
				 "there is no incident %s; \"zfctl incidents\" lists them", prefix);
	if (cursor_peek(matches))
		return error_set(error, -ENOTUNIQ,
				 "more than one incident begins with %s; give more of its id",
				 prefix);
	*ret = json_pack("{so}", "incident", incident_to_json(store, incident, &timelines));
	map_clear(&timelines, timeline_free);
	return 0;
}

static bool is_wanted(const struct record *record, const struct span *span, const char *serial)
{
	const struct incident_record *incident = &record->incident;

	return record->type == RECORD_INCIDENT &&
	       (!serial || (incident->module && incident->module->serial &&
			    strcasecmp(incident->module->serial, serial) == 0)) &&
	       record_since(record) <= span->until &&
	       (!incident->closed || VALUE_OR(incident->until, record->at.wall) >= span->since);
}

/* A port's latest is the one that was last revised: a repair can take an earlier one up again. */
json_t *query_incidents(struct store *store, const struct query *query, const char *serial)
{
	CLEANUP(cursor_free)
	struct cursor *newest_first = ledger_select(sql_prepare(
		store->db,
		"SELECT " EVENT_COLUMNS ", max(events.rowid)"
		" FROM (SELECT id AS incident, min(seq) AS opened, max(seq) AS "
		"revised FROM events WHERE id IS NOT NULL AND (?1 IS NULL OR port_id = ?1 "
		"OR " IS_CHILD_OF("port_id",
				  "?1") ") GROUP BY id) JOIN events ON id = incident AND seq = "
					"revised GROUP BY id ORDER BY CASE WHEN ?2 THEN revised "
					"ELSE opened END DESC",
		"si", query->port_id, (int64_t)(query->port_id && query->last == 1)));
	struct map timelines = {};
	size_t limit = MIN(query->last ?: QUERY_PAGE, QUERY_PAGE);
	json_t *incidents = must(json_array());
	bool more = false;

	for (struct record *record; !more && (record = cursor_take(newest_first));
	     record_free(record)) {
		if (!is_wanted(record, &query->span, serial))
			continue;
		more = json_array_size(incidents) == limit;
		if (!more)
			json_array_insert_new(incidents, 0,
					      incident_to_json(store, record, &timelines));
	}
	map_clear(&timelines, timeline_free);
	return json_pack("{so sb}", "incidents", incidents, "more", more);
}
