/* SPDX-License-Identifier: GPL-2.0-only */
/* Every difference between the supported kernels. Kbuild includes this ahead of each file. */
#ifndef _ZEROFLAP_COMPAT_H
#define _ZEROFLAP_COMPAT_H

#include "zeroflap_features.h"

#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <linux/slab.h>
#include <net/devlink.h>
#include <net/genetlink.h>

#ifndef HAVE_GROUP_FLAGS
#error "This kernel cannot keep unprivileged users out of a multicast group: use 5.10.204 or later."
#endif

#ifndef GENL_MCAST_CAP_NET_ADMIN
/* Older kernels look for a command's flag here. The newer flag's value would let anybody join. */
#define GENL_MCAST_CAP_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif

#ifndef NL_REQ_ATTR_CHECK
#define NL_REQ_ATTR_CHECK zeroflap_attr_missing

static inline bool zeroflap_attr_missing(struct netlink_ext_ack *extack, const struct nlattr *nest,
					 struct nlattr **tb, int type)
{
	if (!tb[type])
		NL_SET_ERR_MSG_ATTR(extack, nest, "a required attribute is missing");
	return !tb[type];
}
#endif

#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, type) zeroflap_request_lacks(info, type)

static inline bool zeroflap_request_lacks(struct genl_info *info, int type)
{
	return NL_REQ_ATTR_CHECK(info->extack, NULL, info->attrs, type);
}
#endif

#ifndef HAVE_NLA_STRSCPY
#define nla_strscpy nla_strlcpy
#endif

#ifndef HAVE_PAGE_READ
/* No driver takes this, so every read goes to the flat interface. */
struct ethtool_module_eeprom {
	u32 offset;
	u32 length;
	u8 page;
	u8 bank;
	u8 i2c_address;
	u8 *data;
};
#endif

#ifndef HAVE_SPLIT_OPS
/* The generated table fits the old type as long as no command has both a do and a dump. */
#define genl_split_ops genl_ops
#define split_ops ops
#define n_split_ops n_ops
#endif

#ifndef kzalloc_obj
#define kzalloc_obj(object, flags) kzalloc(sizeof(object), flags)
#endif

#ifndef HAVE_INFO_DUMP
#define genl_info_dump(cb) genl_dumpit_info(cb)
#endif

#ifdef HAVE_OPS_LOCK
#include <net/netdev_lock.h>
#else
static inline void netdev_lock_ops(struct net_device *dev) { }
static inline void netdev_unlock_ops(struct net_device *dev) { }
#endif

/* The rest stands in for device.h, whose fields a macro cannot supply. */
#define _ZEROFLAP_DEVICE_H

static inline bool zeroflap_dev_ops_locked(struct net_device *dev)
{
#ifdef HAVE_OPS_LOCK
	return netdev_need_ops_lock(dev) && mutex_is_locked(&dev->lock);
#else
	return false;
#endif
}

static inline bool zeroflap_dev_flashing(struct net_device *dev)
{
#ifdef HAVE_FLASH_FLAG
	return dev->ethtool->module_fw_flash_in_progress;
#else
	return false;
#endif
}

static inline u64 zeroflap_dev_link_down_events(struct net_device *dev)
{
#ifdef HAVE_LINK_EXT_STATS
	struct ethtool_link_ext_stats stats = { .link_down_events = ETHTOOL_STAT_NOT_SET };

	if (dev->ethtool_ops->get_link_ext_stats)
		dev->ethtool_ops->get_link_ext_stats(dev, &stats);
	return stats.link_down_events;
#else
	return ETHTOOL_STAT_NOT_SET;
#endif
}

static inline struct devlink_port *zeroflap_dev_devlink_port(struct net_device *dev)
{
#ifdef HAVE_DEVLINK_PORT
	return dev->devlink_port;
#else
	const struct net_device_ops *ops = dev->netdev_ops;

	return ops->ndo_get_devlink_port ? ops->ndo_get_devlink_port(dev) : NULL;
#endif
}

static inline bool zeroflap_dev_on_linecard(const struct devlink_port *port)
{
#ifdef HAVE_LINECARD
	return port->linecard;
#else
	return false;
#endif
}

static inline int zeroflap_dev_read_page(struct net_device *dev,
					 const struct ethtool_module_eeprom *page,
					 struct netlink_ext_ack *extack)
{
#ifdef HAVE_PAGE_READ
	if (dev->ethtool_ops->get_module_eeprom_by_page)
		return dev->ethtool_ops->get_module_eeprom_by_page(dev, page, extack);
#endif
	return -EOPNOTSUPP;
}

static inline int zeroflap_dev_write_page(struct net_device *dev,
					  const struct ethtool_module_eeprom *page,
					  struct netlink_ext_ack *extack)
{
#ifdef HAVE_PAGE_WRITE
	if (dev->ethtool_ops->set_module_eeprom_by_page)
		return dev->ethtool_ops->set_module_eeprom_by_page(dev, page, extack);
#endif
	return -EOPNOTSUPP;
}

#endif /* _ZEROFLAP_COMPAT_H */
