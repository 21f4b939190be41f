// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/source.h"

/* Where two have the same metric, the earlier one counts. */
/* clang-format off */
const struct sample_source *const source_table[] = {
	&netdev_source,
	&infiniband_source,
	&rdma_source,
	&pcie_source,
	&optic_source,
	&firmware_source,
	&far_end_source,
	&neighbour_source,
	NULL,
};
/* clang-format on */
