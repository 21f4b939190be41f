// SPDX-License-Identifier: GPL-2.0-or-later
/* The transport counters of the RDMA port that runs over a port. */
#include "kernel/device.h"
#include "kernel/named_counters.h"
#include "sources/source.h"

struct rdma_port {
	char folder[RDMA_FOLDER_SIZE]; /* empty if there is none */
	struct link_info link;
};

static void rdma_read(struct visit *visit, void *state, struct partial *partial)
{
	struct rdma_port *rdma = state;

	if (visit->thorough)
		device_find_rdma(&visit->link, rdma->folder);
	if (!rdma->folder[0] || visit->detached)
		return;
	if (visit->thorough)
		device_describe_rdma(rdma->folder, &rdma->link);
	named_counters_read_rdma(rdma->folder, RDMA_HW, &partial->reading);
	/* A device for IP over InfiniBand shows the counters of the port below it. */
	if (!link_can(&visit->link, PORT_HAS_IB_COUNTERS) && device_is_infiniband(rdma->folder))
		named_counters_read_rdma(rdma->folder, RDMA_IB, &partial->reading);
}

static void rdma_describe(const struct visit *visit, const void *state, struct port_record *facts)
{
	const struct rdma_port *rdma = state;

	facts->rdma = rdma->folder[0] ? rdma->link.name : NULL;
}

const struct sample_source rdma_source = {
	.name = "rdma",
	.asks_nic = true,
	.state.size = sizeof(struct rdma_port),
	.counter_bits = 32,
	.read = rdma_read,
	.describe = rdma_describe,
};
