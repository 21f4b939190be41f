/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The RDMA queue pairs whose traffic each link carries. */
#pragma once

#include "base/map.h"
#include "kernel/topology.h"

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
