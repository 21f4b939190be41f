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
#define ZFSIM_MAX_VFS		64

/* What a NIC has counted. */
struct zfsim_tally {
	struct zfsim_counters counters;
	u64 link_down_events;
	u64 zero;
};

/* One end of a cable: a device with one optic, and one port or the children of its split. */
struct zfsim_cage {
	struct platform_device *parent;
	struct zfsim_cage *far;
	enum zfsim_personality personality;
	char name[IFNAMSIZ];
	u32 index;
	u32 lanes;
	bool twin;

	/* Set through the file "nic". */
	bool failing;		/* every firmware command fails */
	bool unknown_fec;	/* the driver has no name for the active code */
	bool wide;		/* a slower link keeps all lanes, and the driver does not say so */
	atomic_t commands, vf_commands, dcb_requests;

	/* Under zfsim_state_lock. Changing the ports takes the devlink lock as well. */
	struct zfsim_port *ports[ZFSIM_MAX_SPLIT];
	struct zfsim_port *functions[2 * ZFSIM_MAX_VFS];	/* each VF, then its representor */
	bool resetting;
	u8 slices_up;
	struct zfsim_counters counters;
};

struct zfsim_port {
	struct net_device *dev;
	struct zfsim_cage *cage;
	struct devlink_port devlink_port;
	struct ethtool_ops ethtool_ops;
	struct platform_device *vf;	/* of a virtual function */
	u32 rx_ring;
	bool autoneg;
	u8 advertised;			/* a sum of the widths, in slices */

	/* Under zfsim_state_lock. */
	struct zfsim_port __rcu *peer;	/* the far port on the same lanes */
	u8 slices;
	bool open;
	bool stays_lit;			/* closing it leaves the wire up */
	bool wire_up;
	u64 link_down_events;
	struct zfsim_tally cache;	/* for what a driver does not ask its firmware each time */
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
int zfsim_cage_add_vf(struct zfsim_cage *cage);

/* netdev.c */
struct zfsim_port *zfsim_port_alloc(struct zfsim_cage *cage, unsigned int number,
				    unsigned int count);
struct zfsim_port *zfsim_function_alloc(struct zfsim_cage *cage, const char *name);
void zfsim_port_bounce(struct zfsim_port *port);

/* nic.c */
extern const struct attribute_group zfsim_nic_group;
int zfsim_nic_ask(struct zfsim_port *port, unsigned int commands);

/* ethtool.c */
void zfsim_ethtool_setup(struct zfsim_port *port);

/* firmware.c */
int zfsim_firmware_transfer(struct zfsim_transfer *transfer);

#endif /* _ZFSIM_H */
