/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel worker's sockets. Every request on them can block for as long as rtnl is held. */
#pragma once

#include "base/array.h"
#include "kernel/netlink.h"
#include "model/codes.h"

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

/* What each kind can do is in ports/kind.c. */
enum port_kind {
	PORT_NETDEV,
	PORT_INFINIBAND, /* a native port, which has no network device */
	PORT_KIND_COUNT,
};

/* As far as the kernel module tells. */
enum link_role {
	ROLE_PORT,
	ROLE_FUNCTION,	  /* a virtual function or a subfunction */
	ROLE_REPRESENTOR, /* the switch's side of a function, on the PF's device */
};

/* A port as rtnetlink, the kernel module or sysfs describes it at one moment. */
struct link_info {
	enum port_kind kind;
	char name[72], bus[16], device[64], phys_name[16];
	uint32_t number;
	uint32_t ifindex;
	uint32_t netns;	  /* 0 for our own */
	uint32_t kmod_id; /* 0 unless the kernel module watches it */
	uint32_t mtu;	  /* 0 if unknown */
	uint32_t downs;
	bool admin_up, up;
	bool physical;
	enum link_role role;
	enum ib_condition ib_state;
};

struct link_list {
	struct link_info *items;
	size_t count;
};
