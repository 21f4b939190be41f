// SPDX-License-Identifier: GPL-2.0-only
/* Compile probes: each block builds only on a kernel that has the feature. */
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <net/devlink.h>
#include <net/genetlink.h>

#ifdef PROBE_GROUP_FLAGS
static_assert(sizeof_field(struct genl_multicast_group, flags));
#endif

#ifdef PROBE_NLA_STRSCPY
static_assert(sizeof(&nla_strscpy));
#endif

#ifdef PROBE_PAGE_READ
static_assert(sizeof_field(struct ethtool_ops, get_module_eeprom_by_page));
#endif

#ifdef PROBE_LINECARD
static_assert(sizeof_field(struct devlink_port, linecard));
#endif

#ifdef PROBE_SPLIT_OPS
static_assert(sizeof(struct genl_split_ops));
#endif

#ifdef PROBE_INFO_DUMP
static_assert(sizeof(&genl_info_dump));
#endif

#ifdef PROBE_LINK_EXT_STATS
static_assert(sizeof_field(struct ethtool_ops, get_link_ext_stats));
#endif

#ifdef PROBE_PAGE_WRITE
static_assert(sizeof_field(struct ethtool_ops, set_module_eeprom_by_page));
#endif

#ifdef PROBE_FLASH_FLAG
static_assert(sizeof(((struct net_device *)0)->ethtool->module_fw_flash_in_progress + 0));
#endif

#ifdef PROBE_DEVLINK_PORT
static_assert(sizeof_field(struct net_device, devlink_port));
#endif

#ifdef PROBE_FEC_HIST
static_assert(sizeof(struct ethtool_fec_hist));
#endif

/* Last, because the compiler stops at a missing header. */
#ifdef PROBE_OPS_LOCK
#include <net/netdev_lock.h>
static_assert(sizeof(&netdev_lock_ops));
#endif
