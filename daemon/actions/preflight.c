// SPDX-License-Identifier: GPL-2.0-or-later
#include "actions/preflight.h"

#include "base/text.h"
#include "kernel/device.h"
#include "kernel/queue_pairs.h"
#include "ports/description.h"

void preflight_cleanup(struct preflight *preflight)
{
	topology_cleanup(&preflight->topology);
	topology_cleanup(&preflight->natives);
	devlink_ports_cleanup(&preflight->devlink);
}

int preflight_take_guards(struct preflight *preflight, struct kernel *kernel, struct map *memory)
{
	int r = topology_read(kernel, &preflight->topology)
			?: topology_read_routes(kernel, &preflight->topology);
	int64_t start = clock_boot();

	ARRAY_EACH(link, preflight->topology)
		link->ignored = preflight->watched &&
				!topology_find(preflight->watched, link->info.ifindex);
	if (r == 0)
		rdma_count_queue_pairs(&preflight->topology, &preflight->natives, memory);
	/* Their routes are those of their devices for IP. */
	ARRAY_EACH(native, preflight->natives)
		ARRAY_EACH(link, preflight->topology)
			native->default_route |= link->default_route && link->info.physical &&
						 link->info.number == native->info.number &&
						 text_equal(link->info.device, native->info.device);
	preflight->asked_us = clock_boot() - start;
	return r;
}

int preflight_take(struct preflight *preflight, struct kernel *kernel, struct map *memory)
{
	int r = preflight_take_guards(preflight, kernel, memory);
	int64_t start = clock_boot();

	/* Without it, no port is split. */
	preflight->has_devlink = r == 0 && devlink_list(kernel, &preflight->devlink) == 0;
	preflight->asked_us += clock_boot() - start;
	return r;
}

const struct host_link *preflight_find(const struct preflight *preflight,
				       const struct link_info *link)
{
	return link_can(link, PORT_HAS_NETDEV)
		       ? topology_find(&preflight->topology, link->ifindex)
		       : topology_find_name(&preflight->natives, link->name);
}

bool preflight_admit(const struct preflight *preflight, const struct link_info *link,
		     struct waivers waivers, struct error *error)
{
	const struct host_link *found = preflight_find(preflight, link);
	bool minds_rdma = !waivers.force && !waivers.ignore_rdma;

	/* The index may have passed to another device since the request was made. */
	if (!found || !text_equal(found->info.name, link->name))
		error_describe(error, NO_NETDEV_HERE);
	else if (!found->info.admin_up)
		error_describe(error, "the port is already down");
	else if (found->default_route && !waivers.force)
		error_describe(error, "the port has the default route");
	else if (minds_rdma && found->queue_pairs < 0)
		error_describe(error, "the port's RDMA queue pairs cannot be counted");
	else if (minds_rdma && found->queue_pairs)
		error_describe(error, "%lld RDMA queue pair%s active",
			       (long long)found->queue_pairs,
			       found->queue_pairs == 1 ? " is" : "s are");
	else
		return true;
	return false;
}

/* Only a bond is carried over: several children in one bridge would make a loop. */
static const char *split_loses(const struct topology *topology, const struct host_link *link)
{
	const struct host_link *master = topology_find(topology, link->master);

	if (master && !master->is_bond)
		return "place in a bridge or VRF";
	ARRAY_EACH(upper, *topology)
		if (upper->lower == link->info.ifindex)
			return "VLANs and other upper devices";
	return NULL;
}

unsigned preflight_splittable_lanes(const struct preflight *preflight, const struct port *port)
{
	const struct host_link *link = topology_find(&preflight->topology, port->link.ifindex);
	const struct devlink_port *devlink = devlink_find(&preflight->devlink, port->link.ifindex);

	/* The children are found by the port's name on the panel. */
	return link && devlink && devlink->splittable && device_panel_name(&link->info).port >= 0
		       ? devlink->lanes
		       : 0;
}

int preflight_choose(const struct preflight *preflight, const struct port *port, lane_set bad_lanes,
		     const struct breakout *refused, struct breakout *ret, struct error *error)
{
	const struct host_link *link = topology_find(&preflight->topology, port->link.ifindex);
	struct port_config settings = port_settings(port);
	struct port_record description = port_description(port);
	struct breakout_capabilities capabilities = { .port = &description, .settings = &settings };

	if (!link || port->link.netns)
		return error_set(error, -ENODEV, NO_NETDEV_HERE);
	capabilities.splittable_lanes = preflight_splittable_lanes(preflight, port);
	capabilities.split_loses = split_loses(&preflight->topology, link);
	capabilities.routed = link->routed;
	return breakout_choose(&capabilities, bad_lanes, refused, ret, error);
}
