// SPDX-License-Identifier: GPL-2.0-or-later
/* Native InfiniBand ports, from sysfs. They have no carrier and send no notice, so each visit reads
 * their state; their link_downed counter shows the downs in between. */
#include "kernel/device.h"
#include "kernel/named_counters.h"
#include "kernel/sysfs.h"
#include "ports/link.h"
#include "sources/merge.h"

#define PHYS_DISABLED 3
#define PHYS_LINK_UP 5

struct infiniband_port {
	struct link_info link;
	bool answered, is_efa;
	int64_t speed_mbps; /* when it was last up */
};

/* False if the port has gone. Without a counter, `downs` stays as it is. */
static bool read_link(const char *folder, struct link_info *link, struct reading *reading)
{
	int64_t state = sysfs_number("%s/phys_state", folder), before = -1;

	/* The state must be the one that goes with the counter, or a down is counted twice. */
	for (int tries = 0; tries < 3 && (!tries || state != before); tries++) {
		before = state;
		*reading = (struct reading){};
		named_counters_read_rdma(folder, RDMA_IB, reading);
		state = sysfs_number("%s/phys_state", folder);
	}
	if (reading->length[METRIC_DOWN_EVENTS])
		link->downs =
			(uint32_t)MIN(reading_get(reading, METRIC_DOWN_EVENTS, 0), UINT32_MAX);
	link->admin_up = state != PHYS_DISABLED;
	link->up = state == PHYS_LINK_UP;
	return state >= 0;
}

static void infiniband_discover(const struct map *known, struct link_list *found)
{
	CLEANUP(globfree) glob_t folders = sysfs_glob(RDMA_PORTS);
	struct reading counters;

	for (size_t i = 0; i < folders.gl_pathc; i++) {
		const char *folder = folders.gl_pathv[i];
		struct link_info link = {};

		if (!device_is_infiniband(folder) && !device_is_efa(folder))
			continue;
		device_describe_rdma(folder, &link);
		if (map_get(known, link.name) || read_link(folder, &link, &counters))
			ARRAY_ADD(*found, link);
	}
}

static void infiniband_read(struct visit *visit, void *state, struct partial *partial)
{
	struct infiniband_port *port = state;
	char folder[RDMA_FOLDER_SIZE];

	device_find_rdma(&visit->link, folder);
	port->link = visit->link;
	if (visit->refresh)
		port->is_efa = device_is_efa(folder);
	port->answered = read_link(folder, &port->link, &partial->reading);
	partial->outdates = every_metric;

	int64_t gbps = port->link.up ? sysfs_number("%s/rate", folder) : 0;

	if (gbps > 0)
		port->speed_mbps = MIN(gbps, INT32_MAX) * 1000;
}

static void infiniband_finish(struct visit *visit, void *state, struct partial *partial)
{
	const struct infiniband_port *port = state;

	if (port->answered)
		link_on_poll(visit->turn.port, &port->link, visit->sample_us);
}

static void infiniband_describe(const struct visit *visit, const void *state,
				struct port_record *facts)
{
	const struct infiniband_port *port = state;

	facts->speed_mbps = port->speed_mbps;
	if (port->is_efa) {
		facts->layer = LAYER_ETHERNET;
		facts->module_note = "an EFA device has no module that can be read";
	}
}

const struct sample_source infiniband_source = {
	.name = "infiniband",
	.needs = PORT_HAS_IB_COUNTERS,
	.state.size = sizeof(struct infiniband_port),
	/* They never wrap. They stick at their end, so fabric managers reset them. */
	.counter_bits = 64,
	.read = infiniband_read,
	.finish = infiniband_finish,
	.describe = infiniband_describe,
	.discover = infiniband_discover,
};
