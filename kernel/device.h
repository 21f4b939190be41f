/* SPDX-License-Identifier: GPL-2.0-only */
/* What this module needs of a device and the core has no exported helper for. */
#ifndef _ZEROFLAP_DEVICE_H
#define _ZEROFLAP_DEVICE_H

#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <net/devlink.h>
#include <net/netdev_lock.h>

static inline bool zeroflap_dev_ops_locked(struct net_device *dev)
{
	return netdev_need_ops_lock(dev) && mutex_is_locked(&dev->lock);
}

static inline bool zeroflap_dev_flashing(struct net_device *dev)
{
	return dev->ethtool->module_fw_flash_in_progress;
}

static inline u64 zeroflap_dev_link_down_events(struct net_device *dev)
{
	struct ethtool_link_ext_stats stats = { .link_down_events = ETHTOOL_STAT_NOT_SET };

	if (dev->ethtool_ops->get_link_ext_stats)
		dev->ethtool_ops->get_link_ext_stats(dev, &stats);
	return stats.link_down_events;
}

static inline struct devlink_port *zeroflap_dev_devlink_port(struct net_device *dev)
{
	return dev->devlink_port;
}

static inline bool zeroflap_dev_on_linecard(const struct devlink_port *port)
{
	return port->linecard;
}

static inline int zeroflap_dev_read_page(struct net_device *dev,
					 const struct ethtool_module_eeprom *page,
					 struct netlink_ext_ack *extack)
{
	if (!dev->ethtool_ops->get_module_eeprom_by_page)
		return -EOPNOTSUPP;
	return dev->ethtool_ops->get_module_eeprom_by_page(dev, page, extack);
}

static inline int zeroflap_dev_write_page(struct net_device *dev,
					  const struct ethtool_module_eeprom *page,
					  struct netlink_ext_ack *extack)
{
	if (!dev->ethtool_ops->set_module_eeprom_by_page)
		return -EOPNOTSUPP;
	return dev->ethtool_ops->set_module_eeprom_by_page(dev, page, extack);
}

#endif /* _ZEROFLAP_DEVICE_H */
