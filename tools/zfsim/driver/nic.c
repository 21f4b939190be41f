// SPDX-License-Identifier: GPL-2.0-only
/* What happens to a NIC and not to its cable, and what its firmware is asked. Much of it takes
 * rtnl, which the firmware process must never wait for, so it is steered through sysfs.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/rtnetlink.h>

#include "zfsim.h"

#define TRAINING_MS	200

static unsigned int command_us;
module_param(command_us, uint, 0644);
MODULE_PARM_DESC(command_us, "How long each of mlx5's firmware commands takes");

/* A request that takes mlx5 so many firmware commands. */
int zfsim_nic_ask(struct zfsim_port *port, unsigned int commands)
{
	unsigned long us = READ_ONCE(command_us) * commands;
	struct zfsim_cage *cage = port->cage;

	if (cage->personality == ZFSIM_MLX5) {
		atomic_add(commands, port->vf ? &cage->vf_commands : &cage->commands);
		if (us)
			usleep_range(us, us);
	}
	return port->vf || READ_ONCE(cage->failing) ? -EINVAL : 0;
}

static void set_resetting(struct zfsim_cage *cage, bool resetting)
{
	spin_lock_bh(&zfsim_state_lock);
	cage->resetting = resetting;
	zfsim_cable_update(cage);
	spin_unlock_bh(&zfsim_state_lock);
}

/* As mlx5 does for a firmware reset: the port stays administratively up, and nobody is told. */
static void detach(struct zfsim_port *port)
{
	rtnl_lock();
	set_resetting(port->cage, true);
	netif_device_detach(port->dev);
	rtnl_unlock();
}

/* It opens the port again before the link has trained, which moves both carrier counters. */
static void attach(struct zfsim_port *port)
{
	rtnl_lock();
	WRITE_ONCE(port->link_down_events, 0);
#ifndef ZFSIM_LINUX_5_10
	netif_carrier_event(port->dev);
#endif
	netif_device_attach(port->dev);
	rtnl_unlock();
	msleep(TRAINING_MS);
	set_resetting(port->cage, false);
}

static int obey(struct zfsim_cage *cage, const char *word)
{
	struct zfsim_port *port = cage->ports[0];

	if (!port)
		return -ENODEV;

	if (sysfs_streq(word, "detach")) {
		detach(port);
	} else if (sysfs_streq(word, "attach")) {
		attach(port);
	} else if (sysfs_streq(word, "rebuild")) {
		rtnl_lock();
		zfsim_port_bounce(port);
		rtnl_unlock();
	} else if (sysfs_streq(word, "blink")) {
		spin_lock_bh(&zfsim_state_lock);
		port->link_down_events++;
		spin_unlock_bh(&zfsim_state_lock);
	} else if (sysfs_streq(word, "fail") || sysfs_streq(word, "answer")) {
		WRITE_ONCE(cage->failing, sysfs_streq(word, "fail"));
	} else if (sysfs_streq(word, "unknown-fec")) {
		WRITE_ONCE(cage->unknown_fec, true);
	} else if (sysfs_streq(word, "wide")) {
		WRITE_ONCE(cage->wide, true);
	} else {
		return sysfs_streq(word, "add-vf") ? zfsim_cage_add_vf(cage) : -EINVAL;
	}
	return 0;
}

static ssize_t nic_store(struct device *parent, struct device_attribute *attribute,
			 const char *word, size_t size)
{
	return obey(dev_get_drvdata(parent), word) ?: size;
}

static ssize_t nic_show(struct device *parent, struct device_attribute *attribute, char *text)
{
	struct zfsim_cage *cage = dev_get_drvdata(parent);

	return sysfs_emit(text, "{\"commands\": %d, \"vf_commands\": %d, \"dcb_requests\": %d}\n",
			  atomic_read(&cage->commands), atomic_read(&cage->vf_commands),
			  atomic_read(&cage->dcb_requests));
}

static DEVICE_ATTR_RW(nic);

static struct attribute *attributes[] = { &dev_attr_nic.attr, NULL };

const struct attribute_group zfsim_nic_group = { .attrs = attributes };
