// SPDX-License-Identifier: GPL-2.0-or-later
/* What a port is, as its "port" records say it. */
#include "base/text.h"
#include "collect/port.h"
#include "recorder.h"

/* The children of a split take equal parts of the optic's lanes, in order. */
static void put_own_lanes(const struct port *port, const char *key, const char *count_key,
			  json_t *description)
{
	int64_t all = json_get_integer(json_object_get(description, "module"), count_key, 0);
	int64_t split = json_get_integer(description, "split", 0);
	int child = device_panel_name(&port->link).child;

	if (child >= 0 && child < split && all >= split && all <= MAX_LANES && all % split == 0)
		json_put(description, key,
			 json_from_lanes(lanes_first(all / split) << child * (all / split)));
}

static json_t *lasting_description(const struct port *port)
{
	json_t *description = must(json_object());

	json_put_text(description, "port", port->origin.port);
	json_put_text(description, "admin",
		      !port->present	    ? NULL
		      : port->link.admin_up ? "up"
					    : "down");
	if (port->link.netns)
		json_put_integer(description, "netns", port->link.netns);
	json_object_update_new(description, json_deep_copy(port->nic_facts));
	json_put(description, "module", json_object());
	if (port->present)
		json_object_update_new(description, json_deep_copy(port->optic_facts));
	json_put_text(description, "parent", port->parent_id);
	put_own_lanes(port, "media_lanes", "media_lane_count", description);
	put_own_lanes(port, "host_lanes", "host_lane_count", description);
	return description;
}

json_t *port_to_json(const struct port *port)
{
	json_t *object = lasting_description(port);

	json_put_text(object, "link", !port->present ? "absent" : port->link.up ? "up" : "down");
	return object;
}

static const char *change_between(const json_t *before, const json_t *after)
{
	static const char *const changes[][2] = {
		{ "admin", "admin" },  { "netns", "moved" },	   { "port", "renamed" },
		{ "module", "optic" }, { "module_note", "optic" }, { "warnings", "optic" },
	};

	if (!before)
		return "found";
	if (!json_object_get(after, "admin"))
		return "removed";
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		const json_t *left = json_object_get(before, changes[i][0]),
			     *right = json_object_get(after, changes[i][0]);

		if (left != right && !json_equal(left, right))
			return changes[i][1];
	}
	return "mode";
}

void port_describe(struct manager *manager, struct port *port, int64_t boot_us)
{
	CLEANUP(json_decref) json_t *description = lasting_description(port);

	if (json_equal(description, port->description))
		return;

	struct record *record = port_record(port, RECORD_PORT, boot_us);
	const char *change = change_between(port->description, description);

	json_put_text(record->body, "change", change);
	json_object_update_new(record->body, port_to_json(port));
	json_object_del(record->body, "port");
	/* An optic's first readings are what all its later ones are compared with. */
	if (text_equal(change, "optic") && reading_has_optic(&port->latest))
		json_put(record->body, "metrics", reading_metrics_to_json(&port->latest));

	json_decref(port->description);
	port->description = TAKE(description);
	port_save(manager, port);
	recorder_submit(manager, record);
}
