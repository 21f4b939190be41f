// SPDX-License-Identifier: GPL-2.0-only
/* Cages as devlink instances. As with mlxsw, a split destroys the port's netdev and makes new ones
 * that are down and unconfigured.
 */
#include <linux/module.h>
#include <linux/platform_device.h>

#include "zfsim.h"

static int halves_only = -1;
module_param(halves_only, int, 0644);
MODULE_PARM_DESC(halves_only, "The number of a device that refuses to split into 4");

static int zfsim_split(struct devlink *devlink, struct devlink_port *devlink_port,
		       unsigned int count, struct netlink_ext_ack *extack);
static int zfsim_unsplit(struct devlink *devlink, struct devlink_port *devlink_port,
			 struct netlink_ext_ack *extack);

/* Linux 5.10 and 6.1 have neither this macro nor operations for each port. */
#ifdef SET_NETDEV_DEVLINK_PORT
static const struct devlink_ops zfsim_devlink_ops = {};

static const struct devlink_port_ops zfsim_port_ops = {
	.port_split = zfsim_split,
	.port_unsplit = zfsim_unsplit,
};

#define register_devlink_port(devlink, port, index) \
	devl_port_register_with_ops(devlink, port, index, &zfsim_port_ops)

static int register_port_netdev(struct zfsim_port *port)
{
	SET_NETDEV_DEVLINK_PORT(port->dev, &port->devlink_port);
	return register_netdev(port->dev);
}

static void unregister_port_netdev(struct zfsim_port *port)
{
	unregister_netdev(port->dev);
}
#else
#ifdef ZFSIM_LINUX_5_10
/* Here devlink takes its own lock, and names a port by its index. */
#define devl_lock(devlink)
#define devl_unlock(devlink)
#define devl_port_register devlink_port_register
#define devl_port_unregister devlink_port_unregister
#define devlink_alloc(ops, size, ...) devlink_alloc(ops, size)
#define devlink_register(devlink) devlink_register(devlink, &parent->dev)

static int split_index(struct devlink *devlink, unsigned int index, unsigned int count,
		       struct netlink_ext_ack *extack)
{
	return zfsim_split(devlink, NULL, count, extack);
}

static int unsplit_index(struct devlink *devlink, unsigned int index,
			 struct netlink_ext_ack *extack)
{
	struct zfsim_cage *cage = devlink_priv(devlink);

	return zfsim_unsplit(devlink, &cage->ports[0]->devlink_port, extack);
}

static const struct devlink_ops zfsim_devlink_ops = {
	.port_split = split_index,
	.port_unsplit = unsplit_index,
};
#else
static const struct devlink_ops zfsim_devlink_ops = {
	.port_split = zfsim_split,
	.port_unsplit = zfsim_unsplit,
};
#endif

#define register_devlink_port devl_port_register

static int register_port_netdev(struct zfsim_port *port)
{
	int err = register_netdev(port->dev);

	if (!err)
		devlink_port_type_eth_set(&port->devlink_port, port->dev);
	return err;
}

static void unregister_port_netdev(struct zfsim_port *port)
{
	devlink_port_type_clear(&port->devlink_port);
	unregister_netdev(port->dev);
}
#endif

static bool splits_live(const struct zfsim_cage *cage)
{
	return cage->personality == ZFSIM_FULL || cage->personality == ZFSIM_LOCKED;
}

static void set_port(struct zfsim_cage *cage, unsigned int number, struct zfsim_port *port)
{
	spin_lock_bh(&zfsim_state_lock);
	cage->ports[number] = port;
	zfsim_cable_update(cage);
	spin_unlock_bh(&zfsim_state_lock);
}

static int add_port(struct zfsim_cage *cage, unsigned int number, unsigned int count)
{
	struct zfsim_port *port = zfsim_port_alloc(cage, number, count);
	struct devlink_port_attrs attrs = {
		.flavour = DEVLINK_PORT_FLAVOUR_PHYSICAL,
		.lanes = cage->lanes / count,
		.split = count > 1,
		.splittable = count == 1 && splits_live(cage),
		.phys.split_subport_number = number,
	};
	int err;

	if (!port)
		return -ENOMEM;

	devlink_port_attrs_set(&port->devlink_port, &attrs);
	err = register_devlink_port(priv_to_devlink(cage), &port->devlink_port, number);
	if (err)
		goto err_free;
	err = register_port_netdev(port);
	if (err)
		goto err_unregister;
	set_port(cage, number, port);
	return 0;

err_unregister:
	devl_port_unregister(&port->devlink_port);
err_free:
	free_netdev(port->dev);
	return err;
}

static void remove_ports(struct zfsim_cage *cage)
{
	unsigned int number;

	for (number = 0; number < ZFSIM_MAX_SPLIT; number++) {
		struct zfsim_port *port = cage->ports[number];

		if (!port)
			continue;
		/* Unregistering then waits for the senders at both ends. */
		set_port(cage, number, NULL);
		RCU_INIT_POINTER(port->peer, NULL);
		unregister_port_netdev(port);
		devl_port_unregister(&port->devlink_port);
		free_netdev(port->dev);
	}
}

static int replace_ports(struct zfsim_cage *cage, unsigned int count)
{
	unsigned int number;
	int err = 0;

	remove_ports(cage);
	for (number = 0; !err && number < count; number++)
		err = add_port(cage, number, count);
	if (err && count > 1) {
		remove_ports(cage);
		add_port(cage, 0, 1);
	}
	return err;
}

static int zfsim_split(struct devlink *devlink, struct devlink_port *devlink_port,
		       unsigned int count, struct netlink_ext_ack *extack)
{
	struct zfsim_cage *cage = devlink_priv(devlink);

	if (count > (cage->index == READ_ONCE(halves_only) ? 2 : ZFSIM_MAX_SPLIT)) {
		NL_SET_ERR_MSG_MOD(extack, "The port has no room for so many children");
		return -EINVAL;
	}
	return replace_ports(cage, count);
}

static int zfsim_unsplit(struct devlink *devlink, struct devlink_port *devlink_port,
			 struct netlink_ext_ack *extack)
{
	if (!devlink_port->attrs.split) {
		NL_SET_ERR_MSG_MOD(extack, "The port is not split");
		return -EINVAL;
	}
	return replace_ports(devlink_priv(devlink), 1);
}

struct zfsim_cage *zfsim_cage_create(const struct zfsim_cable *cable, unsigned int end)
{
	u32 index = 2 * cable->cable + end;
	struct platform_device *parent;
	struct zfsim_cage *cage;
	struct devlink *devlink;
	int err;

	parent = platform_device_register_simple("zfsim", index, NULL, 0);
	if (IS_ERR(parent))
		return ERR_CAST(parent);
	devlink = devlink_alloc(&zfsim_devlink_ops, sizeof(*cage), &parent->dev);
	if (!devlink) {
		platform_device_unregister(parent);
		return ERR_PTR(-ENOMEM);
	}

	cage = devlink_priv(devlink);
	cage->parent = parent;
	cage->index = index;
	cage->lanes = cable->lanes;
	cage->personality = cable->personality;
	memcpy(cage->name, cable->names[end], IFNAMSIZ - 1);
	devlink_register(devlink);

	devl_lock(devlink);
	err = add_port(cage, 0, 1);
	devl_unlock(devlink);
	if (err) {
		zfsim_cage_destroy(cage);
		return ERR_PTR(err);
	}
	return cage;
}

void zfsim_cage_destroy(struct zfsim_cage *cage)
{
	struct devlink *devlink = priv_to_devlink(cage);
	struct platform_device *parent = cage->parent;

	devl_lock(devlink);
	remove_ports(cage);
	devl_unlock(devlink);

	spin_lock_bh(&zfsim_state_lock);
	if (cage->far)
		cage->far->far = NULL;
	spin_unlock_bh(&zfsim_state_lock);

	devlink_unregister(devlink);
	devlink_free(devlink);
	platform_device_unregister(parent);
}
