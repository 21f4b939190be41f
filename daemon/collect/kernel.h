/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel worker's sockets. Every request on them can block for as long as rtnl is held. */
#pragma once

#include "collect/netlink.h"

struct family {
	uint16_t id;	/* 0 if it is not there */
	uint32_t group; /* its first multicast group */
};

struct kernel {
	struct netlink *generic, *route;
	struct nl_sock *libnl;
	struct family ethtool, devlink;
};

int kernel_open(struct kernel **ret);
void kernel_free(struct kernel *kernel);

/* Sets `ethtool` and `devlink` too. Unlike a lookup by name, it never makes the kernel load a
 * module. */
int kernel_find_families(struct kernel *kernel, struct family *ret_zeroflap);

/* A port as rtnetlink, the module or sysfs describes it at one moment. */
struct link_info {
	char name[72], bus[16], device[64], phys_name[16];
	uint32_t number;
	uint32_t ifindex;   /* 0 for a native InfiniBand port */
	uint32_t netns;	    /* 0 for our own */
	uint32_t module_id; /* 0 unless the module watches it */
	uint32_t mtu;	    /* 0 if unknown */
	uint32_t downs;
	bool admin_up, up;
	bool physical;
};
