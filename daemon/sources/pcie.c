// SPDX-License-Identifier: GPL-2.0-or-later
/* The NIC's PCIe link: its errors, its width and its speed. */
#include "kernel/device.h"
#include "sources/source.h"

struct pcie {
	bool has_aer, has_link;
	struct pcie_link link;
};

static void pcie_read(struct visit *visit, void *state, struct partial *partial)
{
	struct pcie *pcie = state;

	if (pcie->has_aer || visit->thorough)
		device_read_aer(&visit->link, &partial->reading);
	pcie->has_aer = partial->reading.length[METRIC_PCIE_CORRECTED];
	if (visit->thorough)
		pcie->has_link = device_read_pcie(&visit->link, &pcie->link);
}

static void pcie_describe(const struct visit *visit, const void *state, struct port_record *facts)
{
	const struct pcie *pcie = state;

	facts->pcie = pcie->has_link ? &pcie->link : NULL;
}

const struct sample_source pcie_source = {
	.name = "pcie",
	.state.size = sizeof(struct pcie),
	.counter_bits = 64,
	.read = pcie_read,
	.describe = pcie_describe,
};
