/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The links of our namespace, how they are stacked, and what is routed over them. */
#pragma once

#include "kernel/rtnl.h"

struct host_link {
	struct link_info info;
	uint32_t master, lower; /* indexes, or 0 */
	char mac[MAC_TEXT_SIZE];
	bool is_bond;
	bool marked;
	bool ignored; /* nobody asks for its queue pairs */

	/* From topology_read_routes(). */
	bool default_route; /* of the main table, on this link or one above it */
	bool routed;	    /* this link itself has an address or route that is not link-local */

	/* From rdma_count_queue_pairs(); -1 if they could not be counted. */
	int64_t queue_pairs;
};

struct topology {
	struct host_link *items;
	size_t count;
};

static inline void topology_cleanup(struct topology *topology)
{
	free(topology->items);
}

int topology_read(struct kernel *kernel, struct topology *topology);
int topology_read_routes(struct kernel *kernel, struct topology *topology);

/* NULL if there is none. */
struct host_link *topology_find(const struct topology *topology, uint32_t ifindex);
struct host_link *topology_find_name(const struct topology *topology, const char *name);

/* Set `marked` on a link, which may be NULL, and on all that carry its traffic. */
void topology_mark(struct topology *topology, struct host_link *link);

/* Put the link's "addresses" and "routes" into `object`, except those that the kernel makes. */
int topology_describe_routing(struct kernel *kernel, uint32_t ifindex, json_t *object);
