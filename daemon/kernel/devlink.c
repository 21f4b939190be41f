// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/devlink.h"

#include <linux/devlink.h>

#include "base/text.h"
#include "kernel/device.h"

static void on_port(const struct nlmsghdr *message, void *context)
{
	struct attributes attributes = attributes_of_generic(message);
	struct devlink_ports *ports = context;
	struct devlink_port port = {
		.index = attribute_number(attributes.of[DEVLINK_ATTR_PORT_INDEX], 0),
		.ifindex = attribute_number(attributes.of[DEVLINK_ATTR_PORT_NETDEV_IFINDEX], 0),
		.number = attribute_number(attributes.of[DEVLINK_ATTR_PORT_NUMBER], 0),
		.lanes = attribute_number(attributes.of[DEVLINK_ATTR_PORT_LANES], 0),
		.splittable = attribute_number(attributes.of[DEVLINK_ATTR_PORT_SPLITTABLE], 0),
		.is_child = attributes.of[DEVLINK_ATTR_PORT_SPLIT_GROUP],
	};

	if (attribute_number(attributes.of[DEVLINK_ATTR_PORT_FLAVOUR], -1) !=
	    DEVLINK_PORT_FLAVOUR_PHYSICAL)
		return;
	ATTRIBUTE_STRING(port.bus, attributes.of[DEVLINK_ATTR_BUS_NAME]);
	ATTRIBUTE_STRING(port.device, attributes.of[DEVLINK_ATTR_DEV_NAME]);
	ARRAY_ADD(*ports, port);
}

int devlink_list(struct kernel *kernel, struct devlink_ports *ports)
{
	if (!kernel->devlink.id)
		return 0;
	netlink_begin_generic(kernel->generic, kernel->devlink.id, DEVLINK_CMD_PORT_GET,
			      NLM_F_DUMP);
	return netlink_talk(kernel->generic, on_port, ports);
}

const struct devlink_port *devlink_find(const struct devlink_ports *ports, uint32_t ifindex)
{
	ARRAY_EACH(port, *ports)
		if (port->ifindex == ifindex)
			return port;
	return NULL;
}

/* The driver splits under devlink's lock, so a list has all the children or none. */
unsigned devlink_count_siblings(struct kernel *kernel, const struct link_info *child)
{
	CLEANUP(devlink_ports) struct devlink_ports ports = {};
	unsigned count = 0;

	if (devlink_list(kernel, &ports) < 0)
		return 0;
	ARRAY_EACH(port, ports)
		count += port->is_child && (int)port->number == device_panel_name(child).port &&
			 text_equal(port->device, child->device);
	return count;
}

int devlink_split(struct kernel *kernel, const struct devlink_port *port, unsigned count)
{
	struct nlmsghdr *message = netlink_begin_generic(
		kernel->generic, kernel->devlink.id,
		count > 1 ? DEVLINK_CMD_PORT_SPLIT : DEVLINK_CMD_PORT_UNSPLIT, 0);

	mnl_attr_put_strz(message, DEVLINK_ATTR_BUS_NAME, port->bus);
	mnl_attr_put_strz(message, DEVLINK_ATTR_DEV_NAME, port->device);
	mnl_attr_put_u32(message, DEVLINK_ATTR_PORT_INDEX, port->index);
	if (count > 1)
		mnl_attr_put_u32(message, DEVLINK_ATTR_PORT_SPLIT_COUNT, count);
	return netlink_talk(kernel->generic, NULL, NULL);
}
