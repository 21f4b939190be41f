/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This host's side of a degrade. */
#pragma once

#include "actions/preflight.h"
#include "kernel/ethtool.h"

#define MAX_CHILDREN 8

/* The port as it was before, since a split destroys the device that had these settings. */
struct saved_config {
	struct link_info link; /* its name, place and MTU, and whether it was up */
	char mac[MAC_TEXT_SIZE];
	char bond[16], bond_mac[MAC_TEXT_SIZE];
	bool autoneg;
	char advertised[MODES_TEXT_SIZE];
	uint32_t closed_children; /* a mask of those that were found closed at a restore */
};

/* What stands in the port's place now: itself, or else its children in order, or else nothing. */
struct link_layout {
	bool whole;
	unsigned count;
	struct layout_link {
		struct host_link host;
		uint32_t mbps; /* 0 if unknown */
	} links[MAX_CHILDREN];
	char bond_mac[MAC_TEXT_SIZE];
};

/* All that a degrade does to the host, on the kernel worker. Each goes by what it finds, so any of
 * them can be repeated after a crash. */
struct host_ops {
	int (*preflight)(struct preflight *preflight, struct kernel *kernel, struct map *memory);
	struct saved_config (*save_config)(struct kernel *kernel, const struct topology *topology,
					   const struct host_link *link);
	int (*read_layout)(struct kernel *kernel, const struct saved_config *saved,
			   struct link_layout *ret, struct error *error);
	/* Split or join the port, or set its speed. */
	int (*switch_mode)(struct kernel *kernel, const struct saved_config *saved,
			   const struct breakout *breakout, bool degraded, struct error *error);
	/* Give the links the port's MTU and bond, and open those that are to be used. */
	int (*configure_links)(struct kernel *kernel, const struct saved_config *saved,
			       const struct breakout *breakout, const struct link_layout *layout,
			       struct error *error);
	/* Whether udev has yet to name one of the links, which it cannot do once that is open. */
	bool (*awaits_udev)(const struct link_layout *layout);
	/* The electrical lanes that a link runs on; 0 if unknown. */
	unsigned (*count_lanes)(struct kernel *kernel, uint32_t ifindex, bool may_read_optic);
};

extern const struct host_ops netlink_host_ops;

/* Whether that child is to be opened. */
bool saved_config_opens(const struct saved_config *saved, const struct breakout *breakout,
			unsigned child);
