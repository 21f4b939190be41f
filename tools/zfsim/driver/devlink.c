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

/* To list its ports, mlx5 asks the firmware about each function. */
static int zfsim_get_function_address(struct devlink_port *devlink_port, u8 *address, int *length,
				      struct netlink_ext_ack *extack)
{
	zfsim_nic_ask(container_of(devlink_port, struct zfsim_port, devlink_port), 1);
	return -EOPNOTSUPP;
}

static const struct devlink_port_ops zfsim_representor_ops = {
	.port_fn_hw_addr_get = zfsim_get_function_address,
};

static int register_devlink_port(struct devlink *devlink, struct devlink_port *port,
				 unsigned int index)
{
	bool represents = port->attrs.flavour == DEVLINK_PORT_FLAVOUR_PCI_VF;

	return devl_port_register_with_ops(devlink, port, index,
					   represents ? &zfsim_representor_ops : &zfsim_port_ops);
}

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

/* It frees the port if it fails. */
static int register_port(struct zfsim_port *port, unsigned int index)
{
	int err = register_devlink_port(priv_to_devlink(port->cage), &port->devlink_port, index);

	if (err)
		goto err_free;
	err = register_port_netdev(port);
	if (err)
		goto err_unregister;
	return 0;

err_unregister:
	devl_port_unregister(&port->devlink_port);
err_free:
	free_netdev(port->dev);
	return err;
}

static void unregister_port(struct zfsim_port *port)
{
	struct platform_device *vf = port->vf;

	unregister_port_netdev(port);
	devl_port_unregister(&port->devlink_port);
	free_netdev(port->dev);
	platform_device_unregister(vf);
}

static int add_port(struct zfsim_cage *cage, unsigned int number, unsigned int count)
{
	struct zfsim_port *port = zfsim_port_alloc(cage, number, count);
	struct devlink_port_attrs attrs = {
		.flavour = DEVLINK_PORT_FLAVOUR_PHYSICAL,
		.lanes = cage->lanes / count,
		.split = count > 1 && !cage->twin,
		.splittable = count == 1 && splits_live(cage),
		.phys.port_number = cage->twin ? number : 0,
		.phys.split_subport_number = number,
	};
	int err;

	if (!port)
		return -ENOMEM;

	devlink_port_attrs_set(&port->devlink_port, &attrs);
	err = register_port(port, number);
	if (!err)
		set_port(cage, number, port);
	return err;
}

static void set_function(struct zfsim_cage *cage, unsigned int slot, struct zfsim_port *port)
{
	spin_lock_bh(&zfsim_state_lock);
	cage->functions[slot] = port;
	spin_unlock_bh(&zfsim_state_lock);
}

/* As in mlx5 and ice, a representor is on the PF's device, and only devlink has its name. */
static int add_function(struct zfsim_cage *cage, unsigned int slot, struct platform_device *vf)
{
	struct devlink_port_attrs attrs = { .flavour = DEVLINK_PORT_FLAVOUR_VIRTUAL };
	struct zfsim_port *port;
	char name[IFNAMSIZ];
	int err;

	snprintf(name, IFNAMSIZ, "%.12s%c%u", cage->name, vf ? 'v' : 'r', slot / 2 % ZFSIM_MAX_VFS);
	port = zfsim_function_alloc(cage, name);
	if (!port)
		return -ENOMEM;

	if (vf) {
		port->vf = vf;
		SET_NETDEV_DEV(port->dev, &vf->dev);
		/* It has the PF's operations, and the firmware refuses them. */
		zfsim_ethtool_setup(port);
		devlink_port_attrs_set(&port->devlink_port, &attrs);
	} else {
		devlink_port_attrs_pci_vf_set(&port->devlink_port, 0, 0, slot / 2, false);
	}
	err = register_port(port, ZFSIM_MAX_SPLIT + slot);
	if (!err)
		set_function(cage, slot, port);
	return err;
}

static int add_vf(struct zfsim_cage *cage)
{
	struct platform_device *vf;
	unsigned int slot = 0;
	int err;

	while (cage->functions[slot]) {
		slot += 2;
		if (slot == ARRAY_SIZE(cage->functions))
			return -ENOSPC;
	}

	vf = platform_device_register_simple("zfsim-vf", PLATFORM_DEVID_AUTO, NULL, 0);
	if (IS_ERR(vf))
		return PTR_ERR(vf);
	err = sysfs_create_link(&vf->dev.kobj, &cage->parent->dev.kobj, "physfn") ?:
	      add_function(cage, slot, vf);
	if (err)
		platform_device_unregister(vf);
	return err ?: add_function(cage, slot + 1, NULL);
}

int zfsim_cage_add_vf(struct zfsim_cage *cage)
{
	int err;

	devl_lock(priv_to_devlink(cage));
	err = add_vf(cage);
	devl_unlock(priv_to_devlink(cage));
	return err;
}

static void remove_functions(struct zfsim_cage *cage)
{
	unsigned int slot;

	for (slot = 0; slot < ARRAY_SIZE(cage->functions); slot++) {
		struct zfsim_port *port = cage->functions[slot];

		set_function(cage, slot, NULL);
		if (port)
			unregister_port(port);
	}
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
		unregister_port(port);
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
	cage->twin = cable->twin;
	platform_set_drvdata(parent, cage);
	memcpy(cage->name, cable->names[end], IFNAMSIZ - 1);
	devlink_register(devlink);

	devl_lock(devlink);
	err = replace_ports(cage, cage->twin ? 2 : 1);
	devl_unlock(devlink);
	err = err ?: sysfs_create_group(&parent->dev.kobj, &zfsim_nic_group);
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

	sysfs_remove_group(&parent->dev.kobj, &zfsim_nic_group);
	devl_lock(devlink);
	remove_functions(cage);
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
