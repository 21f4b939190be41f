/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cap on tainted nodes. There are so many slots, each a Lease with a fixed name, and the API
 * server lets only one node create it. A node takes a slot before it taints anything, and gives it
 * back after its last taint is gone. */
#pragma once

#include "cluster.h"

/* Takes a slot or renews its own, for `duration`. Returns whether the node may bear taints, or
 * -EAGAIN if another node was quicker. */
int slot_hold(struct cluster *cluster, const json_t *node, size_t slots, int64_t duration);
int slot_release(struct cluster *cluster, const char *node);
