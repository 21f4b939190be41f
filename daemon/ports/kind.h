/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kinds of port. Code asks what a port can do, and not which kind it is. */
#pragma once

#include "kernel/kernel.h"
#include "model/codes.h"

enum port_capability {
	PORT_HAS_NETDEV = 1 << 0, /* ethtool, routes, admin-down and degrade apply to it */
	PORT_NOTIFIES = 1 << 1, /* the kernel announces its changes; otherwise a source polls it */
	PORT_READS_OPTIC = 1 << 2,
	PORT_HAS_IB_COUNTERS = 1 << 3,
};

struct port_kind_info {
	unsigned capabilities;
	enum link_layer layer;
};

extern const struct port_kind_info port_kinds[PORT_KIND_COUNT];

static inline bool link_can(const struct link_info *link, unsigned capabilities)
{
	return (port_kinds[link->kind].capabilities & capabilities) == capabilities;
}
