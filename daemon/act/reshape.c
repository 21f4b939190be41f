// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/reshape.h"

#include "base/text.h"
#include "collect/device.h"
#include "collect/devlink.h"
#include "collect/ethtool.h"
#include "collect/sysfs.h"

struct setup setup_of(struct kernel *kernel, const struct topology *topology,
		      const struct host_link *link)
{
	const struct host_link *master = topology_find(topology, link->master);
	struct setup setup = { .link = link->info };
	struct link_mode mode = {};

	TEXT_COPY(setup.mac, link->mac);
	if (master && master->is_bond) {
		TEXT_COPY(setup.bond, master->info.name);
		TEXT_COPY(setup.bond_mac, master->mac);
	}
	(void)ethtool_read_mode(kernel, link->info.ifindex, &mode);
	setup.autoneg = mode.autoneg;
	return setup;
}

bool setup_opens(const struct setup *setup, const struct breakout *breakout, unsigned child)
{
	return breakout_uses(breakout, child) && !(setup->closed_children >> child & 1);
}

static bool on_same_device(const struct link_info *a, const struct link_info *b)
{
	return text_equal(a->bus, b->bus) && text_equal(a->device, b->device);
}

/* Some drivers give all their ports the same number, and then only the name is left to go by. */
static const struct host_link *find_whole(const struct topology *topology,
					  const struct link_info *port)
{
	const struct host_link *found = NULL;
	unsigned matches = 0;

	for (size_t i = 0; i < topology->count; i++) {
		const struct link_info *link = &topology->links[i].info;

		if (!on_same_device(link, port) || link->number != port->number ||
		    !text_equal(link->phys_name, port->phys_name))
			continue;
		found = &topology->links[i];
		if (text_equal(link->name, port->name))
			return found;
		matches++;
	}
	return matches == 1 && port->bus[0] ? found : NULL;
}

static const struct host_link *find_child(const struct topology *topology,
					  const struct link_info *port, unsigned child)
{
	for (size_t i = 0; i < topology->count; i++) {
		struct panel_name name = device_panel_name(&topology->links[i].info);

		if (name.child == (int)child && name.port == device_panel_name(port).port &&
		    on_same_device(&topology->links[i].info, port))
			return &topology->links[i];
	}
	return NULL;
}

static void add_link(struct kernel *kernel, const struct host_link *link, struct shape *shape)
{
	struct link_mode mode = {};

	if (link->info.up)
		(void)ethtool_read_mode(kernel, link->info.ifindex, &mode);
	shape->links[shape->count++] = (struct shape_link){ *link, mode.speed_mbps };
}

static int read_topology(struct kernel *kernel, struct topology *topology, struct error *error)
{
	int r = topology_read(kernel, topology);

	return r < 0 ? error_set(error, r, "cannot list the links: %s", strerror(-r)) : 0;
}

int reshape_look(struct kernel *kernel, const struct setup *setup, struct shape *ret,
		 struct error *error)
{
	CLEANUP(topology) struct topology topology = {};
	int r = read_topology(kernel, &topology, error);

	if (r < 0)
		return r;

	const struct host_link *link = find_whole(&topology, &setup->link);
	const struct host_link *bond = topology_find_name(&topology, setup->bond);

	*ret = (struct shape){ .whole = link };
	TEXT_COPY(ret->bond_mac, bond ? bond->mac : "");
	if (link)
		add_link(kernel, link, ret);
	while (!ret->whole && ret->count < MAX_CHILDREN &&
	       (link = find_child(&topology, &setup->link, ret->count)))
		add_link(kernel, link, ret);
	return 0;
}

static int split_into(struct kernel *kernel, const struct shape *shape, unsigned count)
{
	CLEANUP(devlink_ports) struct devlink_ports ports = {};
	bool done = shape->whole == (count == 1);
	int r = done ? 0 : devlink_list(kernel, &ports);
	const struct devlink_port *port = devlink_find(&ports, shape->links[0].host.info.ifindex);

	if (r < 0 || done)
		return r;
	return port ? devlink_split(kernel, port, count) : -ENODEV;
}

int reshape_switch(struct kernel *kernel, const struct setup *setup,
		   const struct breakout *breakout, bool degraded, struct error *error)
{
	unsigned parts = degraded ? breakout->parts : 1;
	struct link_mode mode = { .speed_mbps = breakout->full_mbps / parts,
				  .lanes = breakout->host_lanes / parts,
				  .autoneg = !degraded && setup->autoneg };
	struct shape shape;
	int r = reshape_look(kernel, setup, &shape, error);

	if (r < 0)
		return r;
	if (!shape.count)
		return error_set(error, -ENODEV, "the port is gone");
	r = breakout->way == WAY_SPLIT
		    ? split_into(kernel, &shape, parts)
		    : ethtool_set_mode(kernel, shape.links[0].host.info.ifindex, &mode);
	if (r < 0)
		return error_set(error, r, "the driver refused %s: %s",
				 breakout_mode(breakout, degraded).text,
				 kernel->generic->complaint[0] ? kernel->generic->complaint
							       : rtnl_explain(r));
	return 0;
}

static bool has_members(const struct topology *topology, const struct host_link *bond)
{
	for (size_t i = 0; i < topology->count; i++)
		if (topology->links[i].master == bond->info.ifindex)
			return true;
	return false;
}

static int configure_link(struct kernel *kernel, const struct setup *setup,
			  const struct host_link *link, const struct host_link *bond, bool whole,
			  bool used)
{
	struct link_change change = { .mtu = setup->link.mtu };
	bool joins = used && bond && link->master != bond->info.ifindex;
	/* A bond takes a link only while that is closed, and opens it. */
	int r = link->info.admin_up && (joins || !used) ? rtnl_set_admin(kernel, &link->info, false)
							: 0;

	if (whole && !bond && !link->info.admin_up && !text_equal(link->mac, setup->mac))
		change.mac = setup->mac;
	if (link->info.mtu == change.mtu || link->master)
		change.mtu = 0;
	if (joins)
		change.master = bond->info.ifindex;
	r = r ?: rtnl_change(kernel, &link->info, &change);
	return r < 0 || !used ? r : rtnl_set_admin(kernel, &link->info, true);
}

int reshape_configure(struct kernel *kernel, const struct setup *setup,
		      const struct breakout *breakout, const struct shape *shape,
		      struct error *error)
{
	CLEANUP(topology) struct topology topology = {};
	int r = read_topology(kernel, &topology, error);

	if (r < 0)
		return r;

	/* If somebody has deleted the bond since, there is nothing to join. */
	const struct host_link *bond = topology_find_name(&topology, setup->bond);

	/* A bond that loses its last member takes a random address, which no neighbour knows. */
	if (bond && !has_members(&topology, bond) && !text_equal(bond->mac, setup->bond_mac))
		r = rtnl_change(kernel, &bond->info,
				&(struct link_change){ .mac = setup->bond_mac });
	if (r < 0)
		return error_set(error, r, "cannot set the address of %s: %s", setup->bond,
				 rtnl_explain(r));

	for (unsigned i = 0; i < shape->count; i++) {
		const struct host_link *link = &shape->links[i].host;

		r = configure_link(kernel, setup, link, bond, shape->whole,
				   shape->whole || setup_opens(setup, breakout, i));
		if (r < 0)
			return error_set(error, r, "cannot set up %s: %s", link->info.name,
					 rtnl_explain(r));
	}
	return 0;
}

bool reshape_awaits_udev(const struct shape *shape)
{
	for (unsigned i = 0; i < shape->count && sysfs_exists("/run/udev/control"); i++)
		if (!sysfs_exists("/run/udev/data/n%u", shape->links[i].host.info.ifindex))
			return true;
	return false;
}
