/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The links, routes and queue pairs of the host at one moment, and the actions that they allow. */
#pragma once

#include "config/breakout.h"
#include "kernel/devlink.h"
#include "kernel/topology.h"
#include "ports/port.h"

#define NO_NETDEV_HERE "the port has no network device here"

#define NO_ADMIN_HOOK "the port has no network device to close, and no admin_hook is set"
#define NO_SPLIT "a native RDMA port cannot be split or slowed from the host"

struct preflight {
	struct topology topology;
	const struct topology *watched; /* if set, only these links' queue pairs are counted */
	struct topology natives;	/* ports without a network device; the caller lists them */
	struct devlink_ports devlink;
	bool has_devlink;
	int64_t asked_us; /* how long the NICs took to answer */
};

/* The guards that a request sets aside. */
struct waivers {
	bool force, ignore_rdma;
};

void preflight_cleanup(struct preflight *preflight);

/* NULL if it was not found. */
const struct host_link *preflight_find(const struct preflight *preflight,
				       const struct link_info *link);

/* On the kernel worker. See rdma_count_queue_pairs() for `memory`. */
int preflight_take(struct preflight *preflight, struct kernel *kernel, struct map *memory);
/* The same without devlink's ports: enough for preflight_admit(). */
int preflight_take_guards(struct preflight *preflight, struct kernel *kernel, struct map *memory);
/* Whether the link may be taken away. If not, `error` says why. */
bool preflight_admit(const struct preflight *preflight, const struct link_info *link,
		     struct waivers waivers, struct error *error);
/* How to degrade the port; see breakout_choose(). */
int preflight_choose(const struct preflight *preflight, const struct port *port, lane_set bad_lanes,
		     const struct breakout *refused, struct breakout *ret, struct error *error);
/* 0 unless devlink offers a split. */
unsigned preflight_splittable_lanes(const struct preflight *preflight, const struct port *port);
