/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What sysfs knows about the device behind a port. */
#pragma once

#include "kernel/kernel.h"
#include "model/contents.h"
#include "model/reading.h"

#define RDMA_CLASS "/sys/class/infiniband/"
#define RDMA_PORTS RDMA_CLASS "*/ports/*"
#define RDMA_FOLDER_SIZE 160
#define RDMA_NETDEV_SIZE 32

/* What a driver's name for a port says, as in "p1" or "p1s3"; -1 for what it does not. */
struct panel_name {
	int port, child;
};

struct panel_name device_panel_name(const struct link_info *link);

/* Fill in the bus and the device from sysfs, if the link has them. */
void device_find_parent(struct link_info *link);
bool device_is_representor(const struct link_info *link);
/* By the name of its driver, which may be NULL. */
bool device_is_mlx5(const char *driver);
/* Whether the port has a cable of its own: not a virtual function, a representor or a radio. */
bool device_has_cable(const struct link_info *link);

/* Whether it is such a port, of a PCI function that mlx5 drives. */
bool device_is_mlx5_port(const struct link_info *link);

/* Whether the device is on its bus, and bound to a driver. */
bool device_has_driver(const struct link_info *link);
/* Whether that driver has also made a port of that kind, in whichever namespace. */
bool device_has_ports(const struct link_info *link);

/* Its virtual functions' addresses; NULL if it has none. */
json_t *device_list_vfs(const struct link_info *link);
/* The errors of its PCIe link, as seen from both ends. */
void device_read_aer(const struct link_info *link, struct reading *reading);

/* False if nothing is known of the width and speed of its PCIe link. */
bool device_read_pcie(const struct link_info *link, struct pcie_link *ret);

bool device_is_infiniband(const char *folder);
/* An RDMA port that names no link layer and has no network device, as on Amazon's EFA. */
bool device_is_efa(const char *folder);
/* The folder of the RDMA port that it is, or that runs over it; otherwise an empty text. */
void device_find_rdma(const struct link_info *link, char folder[RDMA_FOLDER_SIZE]);
/* The link that the RDMA port in that folder sends through, or an empty text. */
void device_rdma_netdev(const char *folder, char netdev[RDMA_NETDEV_SIZE]);
/* Describe the RDMA port in that folder: "mlx5_0/1" and its device. */
void device_describe_rdma(const char *folder, struct link_info *link);
