// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/maintenance.h"

#include "base/text.h"
#include "store/internal.h"

static void apply(json_t *spans, const struct record *command)
{
	const json_t *body = command->body;

	if (!json_get_flag(body, "end")) {
		json_array_append_new(
			spans, json_pack("{sI sI ss}", "since",
					 (json_int_t)json_get_time(body, "since", command->at.wall),
					 "until", (json_int_t)json_get_time(body, "until", 0),
					 "reason", json_get_text(body, "reason") ?: ""));
		return;
	}
	for (size_t i = 0; i < json_array_size(spans); i++)
		if (json_get_integer(json_array_get(spans, i), "until", 0) > command->at.wall)
			json_put_integer(json_array_get(spans, i), "until", command->at.wall);
}

json_t *maintenance_load(struct store *store, const char *port_id)
{
	CLEANUP(source_free)
	struct source *commands = ledger_select(
		sql_prepare(store->db,
			    "SELECT " EVENT_COLUMNS
			    " FROM events WHERE type = 'command' AND port_id IN (SELECT "
			    "port_id FROM ports WHERE ?1 = port_id OR " IS_CHILD_OF(
				    "?1", "port_id") ") ORDER BY seq",
			    "s", port_id));
	json_t *spans = must(json_array());

	for (struct record *record; (record = source_take(commands)); record_free(record))
		if (text_equal(json_get_text(record->body, "command"), "maintenance"))
			apply(spans, record);
	return spans;
}

const char *maintenance_reason(const json_t *spans, int64_t wall)
{
	for (size_t i = 0; i < json_array_size(spans); i++) {
		const json_t *span = json_array_get(spans, i);

		if (wall >= json_get_integer(span, "since", 0) &&
		    wall <= json_get_integer(span, "until", 0))
			return json_get_text(span, "reason");
	}
	return NULL;
}
