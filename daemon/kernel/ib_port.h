/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A native RDMA port, by its folder in sysfs. A read of its state, its rate or a counter takes
 * firmware commands, and the driver logs each one that fails. */
#pragma once

#include <net/if.h>

#include "kernel/kernel.h"
#include "model/infiniband.h"

/* Adds the InfiniBand and EFA ports, with their names and devices. It asks no firmware. */
void ib_port_list(struct link_list *found);

/* IB_UNREADABLE if the device refuses. */
enum ib_condition ib_port_read_state(const char *folder);
struct ib_rate ib_port_read_rate(const char *folder);
/* -ENOENT if the port has no such counter, and -EIO if it refuses. */
int64_t ib_port_read_counter(const char *folder, enum ib_counter counter);

/* The firmware is named as by ethtool, with the board: "28.41.1000 (MT_0000000838)". */
void ib_port_identify(const char *folder, char driver[32], char firmware[64]);
/* The port's own device for IP over InfiniBand, and not one of a partition. False if it has none.
 */
bool ib_port_find_netdev(const char *folder, const struct link_info *link, char name[IF_NAMESIZE]);
/* Whether somebody has unloaded the part of that driver that makes such ports, or is doing so. */
bool ib_driver_is_unloaded(const char *driver);
/* Whether the kernel offers verbs on the port's device. */
bool ib_port_has_verbs(const struct link_info *link);
