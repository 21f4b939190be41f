// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/description.h"

/* The last description that was recorded, less the link's state, which changes by itself. */
struct last_description {
	json_t *json;
	unsigned arrivals;
};

static void last_clear(void *state)
{
	json_decref(((struct last_description *)state)->json);
}

static const struct state_type last_type = { sizeof(struct last_description), last_clear };

static struct port_record describe(const struct port *port, struct port_record facts)
{
	static const struct transceiver no_optic;

	facts.admin = !port->present ? ADMIN_UNSTATED : port->link.admin_up ? ADMIN_UP : ADMIN_DOWN;
	facts.netns = (maybe_integer){ port->link.netns, port->link.netns != 0 };
	facts.parent = port->parent_id[0] ? port->parent_id : NULL;
	facts.missing = port->absence.missing;
	facts.elsewhere = port->absence.elsewhere;
	facts.ib_state = port->present ? port->link.ib_state : IB_UNSTATED;
	if (!port->present) {
		facts.pcie = NULL;
		facts.stuck_counters = NULL;
		facts.module_note = NULL;
		facts.warnings = NULL;
	}
	if (!port->present || !facts.module)
		facts.module = &no_optic;
	facts.media_lanes = share_lanes(port->share, facts.module->media_lane_count);
	facts.host_lanes = share_lanes(port->share, facts.module->host_lane_count);
	return facts;
}

static json_t *to_json(const struct port *port, struct port_record description)
{
	json_t *object = must(json_object());

	json_put_text(object, "port", port->origin.port);
	codec_encode(&port_schema, &description, object);
	return object;
}

struct port_record port_description(const struct port *port)
{
	struct port_record description = describe(port, port->facts);

	description.link = !port->present ? LINK_ABSENT : port->link.up ? LINK_UP : LINK_DOWN;
	return description;
}

json_t *port_to_json(const struct port *port)
{
	return to_json(port, port_description(port));
}

static enum port_change change_between(const json_t *before, const json_t *after)
{
	static const struct {
		const char *key;
		enum port_change change;
	} changes[] = {
		{ "admin", CHANGE_ADMIN },	 { "netns", CHANGE_MOVED },
		{ "port", CHANGE_RENAMED },	 { "module", CHANGE_OPTIC },
		{ "module_note", CHANGE_OPTIC }, { "warnings", CHANGE_OPTIC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		const json_t *left = json_object_get(before, changes[i].key),
			     *right = json_object_get(after, changes[i].key);

		if (left != right && !json_equal(left, right))
			return changes[i].change;
	}
	return CHANGE_MODE;
}

/* Through JSON, so that the large parts, such as thresholds, are shared and compare at once. */
static void set_facts(struct port *port, const struct port_record *facts)
{
	CLEANUP(json_decref) json_t *json = codec_to_json(&port_schema, facts);

	codec_clear(&port_schema, &port->facts);
	codec_decode(&port_schema, &port->facts, json);
}

static bool record_if_changed(struct port *port, const struct port_record *facts,
			      const struct reading *optic_reading, int64_t boot_us)
{
	struct last_description *last = port_state(port, &last_type);
	CLEANUP(json_decref) json_t *json = to_json(port, describe(port, *facts));
	bool found = !last->json || last->arrivals != port->arrivals;

	if (!found && json_equal(json, last->json))
		return false;
	set_facts(port, facts);

	struct port_record record = port_description(port);

	record.change = found		 ? CHANGE_FOUND
			: !port->present ? CHANGE_REMOVED
					 : change_between(last->json, json);
	if (record.change == CHANGE_OPTIC && optic_reading)
		record.metrics = reading_metrics_to_json(optic_reading);
	PORT_SUBMIT(port, RECORD_PORT, boot_us, .port = record);
	json_decref(record.metrics);
	json_decref(last->json);
	*last = (struct last_description){ TAKE(json), port->arrivals };
	return true;
}

void port_describe(struct port *port, int64_t boot_us)
{
	(void)record_if_changed(port, &port->facts, NULL, boot_us);
}

void port_describe_again(struct port *port, enum port_change change, int64_t boot_us)
{
	struct port_record record = port_description(port);

	record.change = change;
	PORT_SUBMIT(port, RECORD_PORT, boot_us, .port = record);
}

bool port_learn(struct port *port, const struct port_record *facts,
		const struct reading *optic_reading, int64_t boot_us)
{
	port->has_facts = true;
	return record_if_changed(port, facts, optic_reading, boot_us);
}

void port_forget_nic(struct port *port)
{
	port->share = (struct lane_share){};
	set_facts(port, &(struct port_record){ .module = port->facts.module,
					       .module_note = port->facts.module_note,
					       .warnings = port->facts.warnings });
}
