/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The RDMA queue pairs whose traffic each link carries. */
#pragma once

#include "base/map.h"
#include "kernel/device.h"
#include "kernel/topology.h"

/* NULL on a host without RDMA. */
struct netlink *rdma_netlink_open(void);
struct nlmsghdr *rdma_begin_dump(struct netlink *netlink, int command);

struct rdma_port {
	struct link_info link;
	char netdev[RDMA_NETDEV_SIZE]; /* that it sends through, or empty */
	char function[64];	       /* the physical one, if its own is virtual */
};

/* From its folder in sysfs. */
struct rdma_port rdma_port_in(const char *folder);
/* Whether the link is the same port of the same NIC. */
bool rdma_shares_wire(const struct rdma_port *rdma, const struct link_info *link);
/* Marks the links that carry its traffic. Returns whether any of them is not ignored. */
bool rdma_mark_carriers(struct topology *topology, const struct rdma_port *rdma);

/* What the kernel lists of one device. It starts zeroed. */
struct rdma_users {
	int64_t active, idle; /* queue pairs, other than the kernel's for management */
	bool has_program;     /* some process has a protection domain */
};

/* Takes one message of a list of queue pairs or of protection domains. */
void rdma_users_add(const struct nlmsghdr *message, void *users);
/* The kernel does not list the queue pairs of DEVX and DC, so a program counts as at least one. */
int64_t rdma_users_count(struct rdma_users users);

/* Sets `queue_pairs` of each link, and of each native RDMA port in `natives`: those that can
 * receive, other than the management ones, also of its virtual functions and of a bond above it.
 *
 * Listing them costs a firmware command for each. With `memory`, a map that the caller keeps and
 * clears with free(), a device is listed again only if it may have become busy or idle. */
void rdma_count_queue_pairs(struct topology *topology, struct topology *natives,
			    struct map *memory);
