/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ZFSIM_H
#define _ZFSIM_H

#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <net/devlink.h>

#include "zfsim_ioctl.h"

/* The oldest kernel has no lanes, standard counters or reads by page, and an older devlink. */
#ifndef HAVE_PAGE_READ
#define ZFSIM_LINUX_5_10
#endif

#define ZFSIM_SPEED		800000
#define ZFSIM_MAX_SPLIT		4

/* One end of a cable: a device with one optic, and one port or the children of its split. */
struct zfsim_cage {
	struct platform_device *parent;
	struct zfsim_cage *far;
	enum zfsim_personality personality;
	char name[IFNAMSIZ];
	u32 index;
	u32 lanes;

	/* Under zfsim_state_lock. Changing the ports takes the devlink lock as well. */
	struct zfsim_port *ports[ZFSIM_MAX_SPLIT];
	u8 slices_up;
	struct zfsim_counters counters;
};

struct zfsim_port {
	struct net_device *dev;
	struct zfsim_cage *cage;
	struct devlink_port devlink_port;
	struct ethtool_ops ethtool_ops;
	u32 rx_ring;

	/* Under zfsim_state_lock. */
	struct zfsim_port __rcu *peer;	/* the far port on the same lanes */
	u8 slices;
	bool open;
	bool stays_lit;			/* closing it leaves the wire up */
	u64 link_down_events;
};

extern spinlock_t zfsim_state_lock;

static inline u32 zfsim_port_lanes(const struct zfsim_port *port)
{
	return port->cage->lanes * hweight8(port->slices) / ZFSIM_SLICES;
}

/* cable.c */
int zfsim_cable_create(const struct zfsim_cable *cable);
int zfsim_cable_set_wire(struct zfsim_wire *wire);
void zfsim_cable_update(struct zfsim_cage *cage);
void zfsim_cables_destroy(void);
int zfsim_cage_set_counters(struct zfsim_counters *counters);

/* devlink.c */
struct zfsim_cage *zfsim_cage_create(const struct zfsim_cable *cable, unsigned int end);
void zfsim_cage_destroy(struct zfsim_cage *cage);

/* netdev.c */
struct zfsim_port *zfsim_port_alloc(struct zfsim_cage *cage, unsigned int number,
				    unsigned int count);
void zfsim_port_bounce(struct zfsim_port *port);

/* ethtool.c */
void zfsim_ethtool_setup(struct zfsim_port *port);

/* firmware.c */
int zfsim_firmware_transfer(struct zfsim_transfer *transfer);

#endif /* _ZFSIM_H */
