// SPDX-License-Identifier: GPL-2.0-or-later
/* The transport counters of the RDMA port that runs over a port. */
#include "kernel/device.h"
#include "kernel/ib_port.h"
#include "kernel/named_counters.h"
#include "sources/backoff.h"
#include "sources/source.h"

#define LONGEST_REST (10 * MINUTE)

struct rdma_port {
	char folder[RDMA_FOLDER_SIZE]; /* empty if there is none */
	struct link_info link;
	struct backoff backoff, below;
};

/* A device for IP over InfiniBand shows the counters of the port below it. */
static bool read_port_below(const char *folder, struct reading *reading)
{
	for (int counter = 0; counter < IB_COUNTERS; counter++) {
		int64_t count = ib_port_read_counter(folder, counter);

		if (count == -EIO)
			return false;
		if (count >= 0)
			reading_set(reading, ib_counters[counter].metric, 0, (double)count);
	}
	return true;
}

static void rdma_read(struct visit *visit, void *state, struct partial *partial)
{
	struct rdma_port *rdma = state;

	if (visit->thorough)
		device_find_rdma(&visit->link, rdma->folder);
	if (visit->thorough && rdma->folder[0])
		device_describe_rdma(rdma->folder, &rdma->link);
	if (!rdma->folder[0] || visit->detached)
		return;
	if (visit->refresh || visit->started_us >= rdma->backoff.until_us)
		backoff_note(&rdma->backoff,
			     named_counters_read_rdma(rdma->folder, &partial->reading),
			     visit->started_us, LONGEST_REST);
	if (!link_can(&visit->link, PORT_HAS_IB_COUNTERS) && device_is_infiniband(rdma->folder) &&
	    visit->started_us >= rdma->below.until_us)
		backoff_note(&rdma->below, read_port_below(rdma->folder, &partial->reading),
			     visit->started_us, LONGEST_REST);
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
