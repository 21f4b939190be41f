// SPDX-License-Identifier: GPL-2.0-or-later
#include "actions/apply.h"

#include "base/text.h"
#include "kernel/device.h"
#include "kernel/ethtool.h"
#include "kernel/sysfs.h"

static struct saved_config save_config(struct kernel *kernel, const struct topology *topology,
				       const struct host_link *link)
{
	const struct host_link *master = topology_find(topology, link->master);
	struct saved_config saved = { .link = link->info };
	struct link_mode mode = {};

	TEXT_COPY(saved.mac, link->mac);
	if (master && master->is_bond) {
		TEXT_COPY(saved.bond, master->info.name);
		TEXT_COPY(saved.bond_mac, master->mac);
	}
	(void)ethtool_read_mode(kernel, link->info.ifindex, &mode);
	saved.autoneg = mode.autoneg;
	TEXT_COPY(saved.advertised, mode.advertised);
	return saved;
}

bool saved_config_opens(const struct saved_config *saved, const struct breakout *breakout,
			unsigned child)
{
	return breakout_uses(breakout, child) && !(saved->closed_children >> child & 1);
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

	ARRAY_EACH(each, *topology) {
		const struct link_info *link = &each->info;

		if (!on_same_device(link, port) || link->number != port->number ||
		    !text_equal(link->phys_name, port->phys_name))
			continue;
		found = each;
		if (text_equal(link->name, port->name))
			return found;
		matches++;
	}
	return matches == 1 && port->bus[0] ? found : NULL;
}

static const struct host_link *find_child(const struct topology *topology,
					  const struct link_info *port, unsigned child)
{
	ARRAY_EACH(each, *topology) {
		struct panel_name name = device_panel_name(&each->info);

		if (name.child == (int)child && name.port == device_panel_name(port).port &&
		    on_same_device(&each->info, port))
			return each;
	}
	return NULL;
}

static void add_link(struct kernel *kernel, const struct host_link *link,
		     struct link_layout *layout)
{
	struct link_mode mode = {};

	if (link->info.up)
		(void)ethtool_read_mode(kernel, link->info.ifindex, &mode);
	layout->links[layout->count++] = (struct layout_link){ *link, mode.speed_mbps };
}

static int read_topology(struct kernel *kernel, struct topology *topology, struct error *error)
{
	int r = topology_read(kernel, topology);

	return r < 0 ? error_set(error, r, "cannot list the links: %s", strerror(-r)) : 0;
}

static int read_layout(struct kernel *kernel, const struct saved_config *saved,
		       struct link_layout *ret, struct error *error)
{
	CLEANUP(topology) struct topology topology = {};
	int r = read_topology(kernel, &topology, error);

	if (r < 0)
		return r;

	const struct host_link *link = find_whole(&topology, &saved->link);
	const struct host_link *bond = topology_find_name(&topology, saved->bond);

	*ret = (struct link_layout){ .whole = link };
	TEXT_COPY(ret->bond_mac, bond ? bond->mac : "");
	if (link)
		add_link(kernel, link, ret);
	while (!ret->whole && ret->count < MAX_CHILDREN &&
	       (link = find_child(&topology, &saved->link, ret->count)))
		add_link(kernel, link, ret);
	return 0;
}

static int split_into(struct kernel *kernel, const struct link_layout *layout, unsigned count)
{
	CLEANUP(devlink_ports) struct devlink_ports ports = {};
	bool done = layout->whole == (count == 1);
	int r = done ? 0 : devlink_list(kernel, &ports);
	const struct devlink_port *port = devlink_find(&ports, layout->links[0].host.info.ifindex);

	if (r < 0 || done)
		return r;
	return port ? devlink_split(kernel, port, count) : -ENODEV;
}

static int switch_mode(struct kernel *kernel, const struct saved_config *saved,
		       const struct breakout *breakout, bool degraded, struct error *error)
{
	unsigned parts = degraded ? breakout->parts : 1;
	struct link_mode mode = { .speed_mbps = breakout->full_mbps / parts,
				  .lanes = breakout->host_lanes / parts,
				  .autoneg = !degraded && saved->autoneg };
	struct link_layout layout;
	int r = read_layout(kernel, saved, &layout, error);

	if (r < 0)
		return r;
	if (!layout.count)
		return error_set(error, -ENODEV, "the port is gone");
	TEXT_COPY(mode.advertised, saved->advertised);
	r = breakout->way == WAY_SPLIT
		    ? split_into(kernel, &layout, parts)
		    : ethtool_set_mode(kernel, layout.links[0].host.info.ifindex, &mode);
	if (r < 0)
		return error_set(error, r, "the driver refused %s: %s",
				 breakout_mode(breakout, degraded).text,
				 kernel->generic->complaint[0] ? kernel->generic->complaint
							       : rtnl_explain(r));
	return 0;
}

static bool has_members(const struct topology *topology, const struct host_link *bond)
{
	ARRAY_EACH(each, *topology)
		if (each->master == bond->info.ifindex)
			return true;
	return false;
}

static int configure_link(struct kernel *kernel, const struct saved_config *saved,
			  const struct host_link *link, const struct host_link *bond, bool whole,
			  bool used)
{
	struct link_change change = { .mtu = saved->link.mtu };
	bool joins = used && bond && link->master != bond->info.ifindex;
	/* A bond takes a link only while that is closed, and opens it. */
	int r = link->info.admin_up && (joins || !used) ? rtnl_set_admin(kernel, &link->info, false)
							: 0;

	if (whole && !bond && !link->info.admin_up && !text_equal(link->mac, saved->mac))
		change.mac = saved->mac;
	if (link->info.mtu == change.mtu || link->master)
		change.mtu = 0;
	if (joins)
		change.master = bond->info.ifindex;
	r = r ?: rtnl_change(kernel, &link->info, &change);
	return r < 0 || !used ? r : rtnl_set_admin(kernel, &link->info, true);
}

static int configure_links(struct kernel *kernel, const struct saved_config *saved,
			   const struct breakout *breakout, const struct link_layout *layout,
			   struct error *error)
{
	CLEANUP(topology) struct topology topology = {};
	int r = read_topology(kernel, &topology, error);

	if (r < 0)
		return r;

	/* If somebody has deleted the bond since, there is nothing to join. */
	const struct host_link *bond = topology_find_name(&topology, saved->bond);

	/* A bond that loses its last member takes a random address, which no neighbour knows. */
	if (bond && !has_members(&topology, bond) && !text_equal(bond->mac, saved->bond_mac))
		r = rtnl_change(kernel, &bond->info,
				&(struct link_change){ .mac = saved->bond_mac });
	if (r < 0)
		return error_set(error, r, "cannot set the address of %s: %s", saved->bond,
				 rtnl_explain(r));

	for (unsigned i = 0; i < layout->count; i++) {
		const struct host_link *link = &layout->links[i].host;

		r = configure_link(kernel, saved, link, bond, layout->whole,
				   layout->whole || saved_config_opens(saved, breakout, i));
		if (r < 0)
			return error_set(error, r, "cannot set up %s: %s", link->info.name,
					 rtnl_explain(r));
	}
	return 0;
}

static bool awaits_udev(const struct link_layout *layout)
{
	for (unsigned i = 0; i < layout->count && sysfs_exists("/run/udev/control"); i++)
		if (!sysfs_exists("/run/udev/data/n%u", layout->links[i].host.info.ifindex))
			return true;
	return false;
}

/* Of the first data path of a CMIS optic, whose lanes have one application and one number. */
static unsigned count_optic_lanes(struct kernel *kernel, uint32_t ifindex)
{
	struct transfer head = { .range = RANGE(0, 0, 3) },
			active = { .range = RANGE(0x11, 206, 8) };
	CLEANUP(image) struct image image = {};
	struct plan plan = {};
	bool has_page = false;
	unsigned lanes = 0;

	ethtool_read_page(kernel, ifindex, &head);
	if (head.error)
		return 0;
	image_put(&image, head.range, head.data);
	optic_plan(&image, PLAN_MONITORS, &plan);
	for (size_t i = 0; i < plan.count; i++)
		has_page |= range_same_half(plan.ranges[i], active.range);
	if (!has_page)
		return 0;
	ethtool_read_page(kernel, ifindex, &active);
	for (size_t i = 0; !active.error && active.data[0] >> 4 && i < active.range.length; i++)
		lanes += active.data[i] >> 1 == active.data[0] >> 1;
	return lanes;
}

static unsigned count_lanes(struct kernel *kernel, uint32_t ifindex, bool may_read_optic)
{
	struct link_mode mode = {};

	(void)ethtool_read_mode(kernel, ifindex, &mode);
	return mode.lanes ?: may_read_optic ? count_optic_lanes(kernel, ifindex) : 0;
}

const struct host_ops netlink_host_ops = { preflight_take,  save_config, read_layout, switch_mode,
					   configure_links, awaits_udev, count_lanes };
