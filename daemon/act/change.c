// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/change.h"

#include "base/text.h"

static const char *const step_names[STEP_COUNT] = { "far-end",	 "switch",	"configure",
						    "addresses", "await-links", "held" };

const char *change_step_name(const struct change *change)
{
	return step_names[change->step];
}

static json_t *setup_to_json(const struct setup *setup)
{
	json_t *object = must(json_object());

	json_put_text(object, "name", setup->link.name);
	json_put_text(object, "bus", setup->link.bus);
	json_put_text(object, "device", setup->link.device);
	json_put_text(object, "phys_name", setup->link.phys_name);
	json_put_integer(object, "number", setup->link.number);
	json_put_integer(object, "ifindex", setup->link.ifindex);
	json_put_integer(object, "closed_children", setup->closed_children);
	json_put_integer(object, "mtu", setup->link.mtu);
	json_put_flag(object, "up", setup->link.up);
	json_put_text(object, "mac", setup->mac);
	json_put_text(object, "bond", setup->bond);
	json_put_text(object, "bond_mac", setup->bond_mac);
	json_put_flag(object, "autoneg", setup->autoneg);
	return object;
}

static struct setup setup_from_json(const json_t *object)
{
	struct setup setup = { .link = { .number = json_get_integer(object, "number", 0),
					 .mtu = json_get_integer(object, "mtu", 0),
					 .up = json_get_flag(object, "up") },
			       .autoneg = json_get_flag(object, "autoneg") };

	setup.link.ifindex = json_get_integer(object, "ifindex", 0);
	setup.closed_children = json_get_integer(object, "closed_children", 0);
	TEXT_COPY(setup.link.name, json_get_text(object, "name"));
	TEXT_COPY(setup.link.bus, json_get_text(object, "bus"));
	TEXT_COPY(setup.link.device, json_get_text(object, "device"));
	TEXT_COPY(setup.link.phys_name, json_get_text(object, "phys_name"));
	TEXT_COPY(setup.mac, json_get_text(object, "mac"));
	TEXT_COPY(setup.bond, json_get_text(object, "bond"));
	TEXT_COPY(setup.bond_mac, json_get_text(object, "bond_mac"));
	return setup;
}

json_t *change_to_json(const struct change *change)
{
	json_t *object = must(json_object());

	json_put_text(object, "port", change->origin.port);
	json_put_text(object, "first_name", change->first_name);
	json_put_text(object, "boot_id", change->origin.boot_id);
	json_put_text(object, "id", change->id);
	json_put(object, "breakout", breakout_to_json(&change->breakout));
	json_put(object, "setup", setup_to_json(&change->setup));
	json_put(object, "context", json_deep_copy(change->context));
	json_put_text(object, "step", step_names[change->step]);
	json_put_flag(object, "restoring", change->restoring);
	json_put_flag(object, "rolling_back", change->rolling_back);
	json_put_flag(object, "switched", change->switched);
	json_put_flag(object, "half_back", change->half_back);
	json_put_flag(object, "far_end_only", change->far_end_only);
	json_put_flag(object, "unsettled", change->unsettled);
	json_put_flag(object, "by_rule", change->by_rule);
	json_put_flag(object, "force", change->force);
	json_put_flag(object, "ignore_rdma", change->ignore_rdma);
	json_put_integer(object, "first_ifindex", change->first_ifindex);
	json_put_flag(object, "has_children", change->has_children);
	json_put_text(object, "why", change->why.message);
	json_put_text(object, "rollback_trouble", change->rollback_trouble.message);
	return object;
}

bool change_from_json(const json_t *object, struct change *change)
{
	TEXT_COPY(change->origin.port, json_get_text(object, "port"));
	TEXT_COPY(change->first_name, json_get_text(object, "first_name"));
	TEXT_COPY(change->origin.boot_id, json_get_text(object, "boot_id"));
	TEXT_COPY(change->id, json_get_text(object, "id"));
	change->setup = setup_from_json(json_object_get(object, "setup"));
	change->context = json_deep_copy(json_object_get(object, "context"));
	change->restoring = json_get_flag(object, "restoring");
	change->rolling_back = json_get_flag(object, "rolling_back");
	change->switched = json_get_flag(object, "switched");
	change->half_back = json_get_flag(object, "half_back");
	change->far_end_only = json_get_flag(object, "far_end_only");
	change->unsettled = json_get_flag(object, "unsettled");
	change->by_rule = json_get_flag(object, "by_rule");
	change->force = json_get_flag(object, "force");
	change->ignore_rdma = json_get_flag(object, "ignore_rdma");
	change->first_ifindex = json_get_integer(object, "first_ifindex", 0);
	change->has_children = json_get_flag(object, "has_children");
	TEXT_COPY(change->why.message, json_get_text(object, "why"));
	TEXT_COPY(change->rollback_trouble.message, json_get_text(object, "rollback_trouble"));

	change->step = 0;
	while (change->step < STEP_COUNT &&
	       !text_equal(step_names[change->step], json_get_text(object, "step")))
		change->step++;
	return change->step < STEP_COUNT && change->origin.port[0] &&
	       breakout_from_json(json_object_get(object, "breakout"), &change->breakout);
}

static bool is_used(const struct change *change, const struct shape *shape, unsigned link)
{
	return shape->whole || setup_opens(&change->setup, &change->breakout, link);
}

bool change_has_arrived(const struct change *change, const struct shape *shape, struct error *error)
{
	const struct breakout *breakout = &change->breakout;
	bool degraded = change_degrades(change);
	uint32_t mbps = shape->links[0].mbps;
	char down[160] = "";

	if (shape->whole ? degraded && breakout->way == WAY_SPLIT
			 : !degraded || shape->count != breakout->parts) {
		error_describe(error, "the port did not become %s",
			       breakout_mode(breakout, degraded).text);
		return false;
	}
	/* Somebody has closed it, and that stands. */
	if (shape->whole && !shape->links[0].host.info.admin_up &&
	    (change->restoring || change->rolling_back))
		return true;
	for (unsigned i = 0; i < shape->count; i++)
		if (is_used(change, shape, i) && !shape->links[i].host.info.up)
			TEXT_APPEND(down, "%s%s", down[0] ? ", " : "",
				    shape->links[i].host.info.name);
	if (down[0]) {
		error_describe(error, "%s did not come up as %s", down,
			       breakout_mode(breakout, degraded).text);
		return false;
	}
	if (shape->whole && breakout->way != WAY_SPLIT &&
	    (!mbps || (mbps < breakout->full_mbps) != degraded)) {
		error_describe(error, "the link's speed did not change");
		return false;
	}
	return true;
}

static json_t *describe_children(const struct change *change, const struct shape *shape)
{
	const struct breakout *breakout = &change->breakout;
	json_t *children = must(json_array());

	for (unsigned part = 0; part < breakout->parts; part++) {
		json_t *child = must(json_object());

		if (shape && !shape->whole && part < shape->count) {
			json_put_text(child, "port", shape->links[part].host.info.name);
			json_put(child, "port_id",
				 json_from_format("%ss%u", change->origin.port_id, part));
		}
		json_put(child, "lanes",
			 json_from_lanes(
				 breakout_mask(breakout->media_lanes, breakout->parts, part)));
		json_put_text(child, "admin", breakout_uses(breakout, part) ? "up" : "down");
		json_array_append_new(children, child);
	}
	return children;
}

json_t *change_describe_for_hook(const struct change *change, const struct shape *shape)
{
	const struct breakout *breakout = &change->breakout;
	bool degraded = change_degrades(change);
	unsigned parts = degraded ? breakout->parts : 1;
	json_t *input = must(json_object());

	json_put_text(input, "action", degraded ? "degrade" : "restore");
	json_put_flag(input, "rollback", change->rolling_back);
	json_put_text(input, "id", change->id);
	json_put_text(input, "host", change->origin.host);
	json_put_text(input, "port", change->origin.port);
	json_put_text(input, "port_id", change->origin.port_id);
	json_put_text(input, "way", breakout_way_name(breakout));
	json_put_text(input, "mode", breakout_mode(breakout, degraded).text);
	json_put_integer(input, "speed_mbps", breakout->full_mbps / parts);
	json_put_integer(input, "host_lane_count", breakout->host_lanes / parts);
	json_put_flag(input, "autoneg", !degraded && change->setup.autoneg);
	json_put(input, "bad_lanes", json_from_lanes(breakout->bad_lanes));
	if (degraded && breakout->way != WAY_SLOWER_LINK)
		json_put(input, "children", describe_children(change, shape));
	json_put_integer(input, "mtu", change->setup.link.mtu);
	json_put_text(input, "bond", change->setup.bond);
	json_object_update_new(input, json_deep_copy(change->context));

	if (shape) {
		json_t *links = must(json_array());

		for (unsigned i = 0; i < shape->count; i++)
			if (is_used(change, shape, i))
				json_add_text(links, "%s", shape->links[i].host.info.name);
		json_put(input, "links", links);
	}
	return input;
}

void change_describe_result(const struct change *change, const struct shape *shape, json_t *outcome)
{
	const struct breakout *breakout = &change->breakout;
	CLEANUP(json_decref) json_t *domains = must(json_array());
	uint32_t capacity = 0;

	for (unsigned i = 0; i < shape->count; i++) {
		uint32_t mbps = shape->links[i].mbps ?: breakout->full_mbps / shape->count;
		unsigned parts =
			CLAMP(breakout->full_mbps / MAX(mbps, 1), 1, breakout->media_lanes);

		capacity += shape->links[i].host.info.up ? mbps : 0;
		json_array_append_new(domains, json_from_lanes(breakout_mask(
						       breakout->media_lanes,
						       shape->whole ? parts : shape->count, i)));
	}
	/* A site's command may have made one slower link out of the mode that it was given. */
	json_put(
		outcome, "mode",
		shape->whole && !change->restoring
			? json_from_format("1x%g", capacity / 1000.0)
			: json_from_format("%s", breakout_mode(breakout, !change->restoring).text));
	json_put_integer(outcome, "capacity_mbps", capacity);
	json_put_integer(outcome, "full_mbps", breakout->full_mbps);
	if (change->restoring)
		return;
	json_put_text(outcome, "way", breakout_way_name(breakout));
	if (!shape->whole)
		json_put(outcome, "children", describe_children(change, shape));
	json_put(outcome, "fault_domains", TAKE(domains));
}
