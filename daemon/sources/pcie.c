// SPDX-License-Identifier: GPL-2.0-or-later
/* The errors of the NIC's PCIe link. */
#include "kernel/device.h"
#include "sources/source.h"

static void pcie_read(struct visit *visit, void *state, struct partial *partial)
{
	bool *has_aer = state;

	if (*has_aer || visit->thorough)
		device_read_aer(&visit->link, &partial->reading);
	*has_aer = partial->reading.length[METRIC_PCIE_CORRECTED];
}

const struct sample_source pcie_source = {
	.name = "pcie",
	.state.size = sizeof(bool),
	.counter_bits = 64,
	.read = pcie_read,
};
