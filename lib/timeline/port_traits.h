/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a port's description says of how fast it can be, and of its RDMA device. */
#pragma once

#include "model/record.h"

/* A NIC's PCIe link, and the most that the NIC and its slot can do. What is not known is 0. */
struct pcie_facts {
	double width, max_width, slot_width, speed_gts, max_speed_gts, slot_speed_gts;
};

struct pcie_facts pcie_facts_of(const struct pcie_link *pcie);
/* What such a link can carry. */
double pcie_mbps(double lanes_times_gts);
/* With the width and speed that it should have trained to. A slot that offers less than the NIC can
 * use is the host's design, unless the port needs more. */
struct pcie_facts pcie_goal(struct pcie_facts pcie, int64_t speed_mbps);

/* What is not known is 0, or empty. */
struct port_traits {
	int64_t speed_mbps, lanes;
	/* As the PCIe link runs, and its pcie_goal(). */
	int64_t pcie_width, pcie_best_width;
	double pcie_gts, pcie_best_gts;
	char rdma[PORT_NAME_SIZE];
};

struct port_traits port_traits_of(const struct port_record *port);

/* For the fleet's database: the members in their order, with spaces between, as in
 * "400000 4 16 16 32 32 mlx5_3". To be freed. */
char *port_traits_format(const struct port_record *port);
/* `text` may be NULL. */
struct port_traits port_traits_parse(const char *text);
