// SPDX-License-Identifier: GPL-2.0-or-later
#include "actions/transaction.h"

#include "base/text.h"

static const char *const step_names[STEP_COUNT] = { "far-end",	 "switch",	"configure",
						    "addresses", "await-links", "held" };
static const struct code_set step_codes = { step_names, STEP_COUNT, STEP_COUNT };

const char *transaction_step_name(const struct transaction *txn)
{
	return step_names[txn->step];
}

/* Copies members to or from the keys of an object, so that one list serves both ways. */
struct stored_object {
	json_t *json;
	bool loading;
};

static void copy_text(struct stored_object object, const char *key, char *text, size_t size)
{
	if (object.loading)
		text_copy(text, size, json_get_text(object.json, key));
	else
		json_put_text(object.json, key, text);
}
#define COPY_TEXT(object, key, array) copy_text(object, key, array, sizeof(array))

static void copy_number(struct stored_object object, const char *key, uint32_t *number)
{
	if (object.loading)
		*number = json_get_integer(object.json, key, 0);
	else
		json_put_integer(object.json, key, *number);
}

static void copy_flag(struct stored_object object, const char *key, bool *flag)
{
	if (object.loading)
		*flag = json_get_flag(object.json, key);
	else
		json_put_flag(object.json, key, *flag);
}

static void copy_members(struct stored_object object, struct transaction *txn)
{
	struct stored_object setup = { json_object_get(object.json, "setup"), object.loading };
	struct saved_config *saved = &txn->saved;

	COPY_TEXT(object, "port", txn->origin.port);
	COPY_TEXT(object, "first_name", txn->first_name);
	COPY_TEXT(object, "boot_id", txn->origin.boot_id);
	COPY_TEXT(object, "id", txn->id);
	COPY_TEXT(object, "why", txn->why.message);
	COPY_TEXT(object, "rollback_trouble", txn->rollback_trouble.message);
	copy_flag(object, "restoring", &txn->restoring);
	copy_flag(object, "rolling_back", &txn->rolling_back);
	copy_flag(object, "switched", &txn->switched);
	copy_flag(object, "half_back", &txn->half_back);
	copy_flag(object, "far_end_only", &txn->far_end_only);
	copy_flag(object, "unsettled", &txn->unsettled);
	copy_flag(object, "has_children", &txn->has_children);
	copy_flag(object, "by_rule", &txn->by_rule);
	copy_flag(object, "force", &txn->waivers.force);
	copy_flag(object, "ignore_rdma", &txn->waivers.ignore_rdma);
	copy_number(object, "first_ifindex", &txn->first_ifindex);

	COPY_TEXT(setup, "name", saved->link.name);
	COPY_TEXT(setup, "bus", saved->link.bus);
	COPY_TEXT(setup, "device", saved->link.device);
	COPY_TEXT(setup, "phys_name", saved->link.phys_name);
	COPY_TEXT(setup, "mac", saved->mac);
	COPY_TEXT(setup, "bond", saved->bond);
	COPY_TEXT(setup, "bond_mac", saved->bond_mac);
	COPY_TEXT(setup, "advertised", saved->advertised);
	copy_number(setup, "number", &saved->link.number);
	copy_number(setup, "ifindex", &saved->link.ifindex);
	copy_number(setup, "mtu", &saved->link.mtu);
	copy_number(setup, "closed_children", &saved->closed_children);
	copy_flag(setup, "up", &saved->link.up);
	copy_flag(setup, "autoneg", &saved->autoneg);
}

json_t *transaction_to_json(const struct transaction *txn)
{
	json_t *object = must(json_pack("{s{}}", "setup"));
	struct transaction members = *txn;

	copy_members((struct stored_object){ object, false }, &members);
	json_put(object, "breakout", breakout_to_json(&txn->breakout));
	json_put(object, "context", json_deep_copy(txn->context));
	json_put_text(object, "step", transaction_step_name(txn));
	return object;
}

bool transaction_from_json(json_t *object, struct transaction *txn)
{
	copy_members((struct stored_object){ object, true }, txn);
	txn->context = json_deep_copy(json_object_get(object, "context"));
	txn->step = code_by_name(&step_codes, json_get_text(object, "step") ?: "");
	return txn->step < STEP_COUNT && txn->origin.port[0] &&
	       breakout_from_json(json_object_get(object, "breakout"), &txn->breakout);
}

static bool is_used(const struct transaction *txn, const struct link_layout *layout, unsigned link)
{
	return layout->whole || saved_config_opens(&txn->saved, &txn->breakout, link);
}

bool transaction_has_arrived(const struct transaction *txn, const struct link_layout *layout,
			     struct error *error)
{
	const struct breakout *breakout = &txn->breakout;
	bool degraded = transaction_degrades(txn);
	uint32_t mbps = layout->links[0].mbps;
	char down[160] = "";

	if (layout->whole ? degraded && breakout->way == WAY_SPLIT
			  : !degraded || layout->count != breakout->parts) {
		error_describe(error, "the port did not become %s",
			       breakout_mode(breakout, degraded).text);
		return false;
	}
	/* Somebody has closed it, and that stands. */
	if (layout->whole && !layout->links[0].host.info.admin_up &&
	    (txn->restoring || txn->rolling_back))
		return true;
	for (unsigned i = 0; i < layout->count; i++)
		if (is_used(txn, layout, i) && !layout->links[i].host.info.up)
			TEXT_APPEND(down, "%s%s", down[0] ? ", " : "",
				    layout->links[i].host.info.name);
	if (down[0]) {
		error_describe(error, "%s did not come up as %s", down,
			       breakout_mode(breakout, degraded).text);
		return false;
	}
	if (layout->whole && breakout->way != WAY_SPLIT &&
	    (!mbps || (mbps < breakout->full_mbps) != degraded)) {
		error_describe(error, "the link's speed did not change");
		return false;
	}
	return true;
}

static json_t *describe_children(const struct transaction *txn, const struct link_layout *layout)
{
	const struct breakout *breakout = &txn->breakout;
	json_t *children = must(json_array());

	for (unsigned part = 0; part < breakout->parts; part++) {
		json_t *child = must(json_object());

		if (layout && !layout->whole && part < layout->count) {
			json_put_text(child, "port", layout->links[part].host.info.name);
			json_put(child, "port_id",
				 json_from_format("%ss%u", txn->origin.port_id, part));
		}
		json_put(child, "lanes",
			 json_from_lanes(breakout_lanes(breakout, breakout->parts, part)));
		json_put_text(child, "admin", breakout_uses(breakout, part) ? "up" : "down");
		json_array_append_new(children, child);
	}
	return children;
}

json_t *transaction_describe_for_hook(const struct transaction *txn,
				      const struct link_layout *layout)
{
	const struct breakout *breakout = &txn->breakout;
	bool degraded = transaction_degrades(txn);
	unsigned parts = degraded ? breakout->parts : 1;
	json_t *input = must(json_object());

	json_put_text(input, "action", degraded ? "degrade" : "restore");
	json_put_flag(input, "rollback", txn->rolling_back);
	json_put_text(input, "id", txn->id);
	json_put_text(input, "host", txn->origin.host);
	json_put_text(input, "port", txn->origin.port);
	json_put_text(input, "port_id", txn->origin.port_id);
	json_put_text(input, "way", breakout_way_name(breakout));
	json_put_text(input, "mode", breakout_mode(breakout, degraded).text);
	json_put_integer(input, "speed_mbps", breakout->full_mbps / parts);
	json_put_integer(input, "host_lane_count", breakout->host_lanes / parts);
	json_put_flag(input, "autoneg", !degraded && txn->saved.autoneg);
	json_put(input, "bad_lanes", json_from_lanes(breakout->bad_lanes));
	if (degraded && breakout->way != WAY_SLOWER_LINK)
		json_put(input, "children", describe_children(txn, layout));
	json_put_integer(input, "mtu", txn->saved.link.mtu);
	json_put_text(input, "bond", txn->saved.bond);
	json_object_update_new(input, json_deep_copy(txn->context));

	if (layout) {
		json_t *links = must(json_array());

		for (unsigned i = 0; i < layout->count; i++)
			if (is_used(txn, layout, i))
				json_add_text(links, "%s", layout->links[i].host.info.name);
		json_put(input, "links", links);
	}
	return input;
}

void transaction_describe_result(const struct transaction *txn, const struct link_layout *layout,
				 struct action_record *outcome)
{
	const struct breakout *breakout = &txn->breakout;
	CLEANUP(json_decref) json_t *domains = must(json_array());
	uint32_t capacity = 0;

	for (unsigned i = 0; i < layout->count; i++) {
		uint32_t mbps = layout->links[i].mbps ?: breakout->full_mbps / layout->count;
		unsigned parts =
			CLAMP(breakout->full_mbps / MAX(mbps, 1), 1, breakout->media_lanes);

		capacity += layout->links[i].host.info.up ? mbps : 0;
		json_array_append_new(domains,
				      json_from_lanes(breakout_lanes(
					      breakout, layout->whole ? parts : layout->count, i)));
	}

	struct short_text mode = breakout_mode(breakout, !txn->restoring);
	CLEANUP(json_decref)
	json_t *children = layout->whole ? NULL : describe_children(txn, layout);
	struct action_record result = { .mode = mode.text,
					.capacity_mbps = KNOWN(capacity),
					.full_mbps = KNOWN(breakout->full_mbps) };

	if (!txn->restoring) {
		/* A site's command may have made one slower link out of the mode it was given. */
		if (layout->whole)
			snprintf(mode.text, sizeof(mode.text), "1x%g", capacity / 1000.0);
		result.way = breakout_way_name(breakout);
		result.children = children;
		result.fault_domains = domains;
	}
	codec_copy(&action_schema, outcome, &result);
}
