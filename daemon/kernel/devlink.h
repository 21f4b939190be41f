/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Front-panel ports as devlink knows them, and splitting them. */
#pragma once

#include "kernel/kernel.h"

struct devlink_port {
	char bus[16], device[64];
	uint32_t index;
	uint32_t ifindex; /* 0 if it has no device in our namespace */
	uint32_t number, lanes;
	bool splittable, is_child;
};

struct devlink_ports {
	struct devlink_port *items;
	size_t count;
};

static inline void devlink_ports_cleanup(struct devlink_ports *ports)
{
	free(ports->items);
}

/* Empty on a kernel without devlink. */
int devlink_list(struct kernel *kernel, struct devlink_ports *ports);
/* NULL if the device is no front-panel port. */
const struct devlink_port *devlink_find(const struct devlink_ports *ports, uint32_t ifindex);
/* How many children the split has that this link is a child of; 0 if unknown. */
unsigned devlink_count_siblings(struct kernel *kernel, const struct link_info *child);

/* A count of 1 joins the children again; `port` is then any of them. */
int devlink_split(struct kernel *kernel, const struct devlink_port *port, unsigned count);
