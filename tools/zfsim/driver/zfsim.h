/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ZFSIM_H
#define _ZFSIM_H

#include <linux/ethtool.h>
#include <linux/netdevice.h>

#include "zfsim_ioctl.h"

struct zfsim_port {
	struct net_device *dev;
	struct platform_device *parent;
	struct zfsim_port *peer;
	struct ethtool_ops ethtool_ops;
	enum zfsim_personality personality;
	u32 index;
	u32 lanes;
	u32 rx_ring;

	/* Under zfsim_state_lock. */
	bool open;
	bool wire_up;
	u64 link_down_events;
	struct zfsim_counters counters;
};

extern spinlock_t zfsim_state_lock;

/* netdev.c */
int zfsim_cable_create(const struct zfsim_cable *cable);
int zfsim_cable_set_wire(struct zfsim_wire *wire);
int zfsim_port_set_counters(struct zfsim_counters *counters);
void zfsim_port_bounce(struct zfsim_port *port);
void zfsim_cables_destroy(void);

/* ethtool.c */
void zfsim_ethtool_setup(struct zfsim_port *port);

/* firmware.c */
int zfsim_firmware_transfer(struct zfsim_transfer *transfer);

#endif /* _ZFSIM_H */
