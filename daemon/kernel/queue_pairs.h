/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The RDMA queue pairs whose traffic each link carries. */
#pragma once

#include "base/map.h"
#include "kernel/topology.h"

/* Sets `queue_pairs` of each link: those that can receive, other than the management ones, also of
 * its virtual functions and of a bond above it.
 *
 * Listing them costs a firmware command for each. With `memory`, a map that the caller keeps and
 * clears with free(), a busy device is listed again only when its total has changed. */
void rdma_count_queue_pairs(struct topology *topology, struct map *memory);
