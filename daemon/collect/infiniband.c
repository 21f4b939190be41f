// SPDX-License-Identifier: GPL-2.0-or-later
#include "collect/infiniband.h"

#include <math.h>

#include "base/text.h"
#include "clock.h"
#include "collect/link.h"
#include "collect/named_counters.h"
#include "collect/sysfs.h"
#include "recorder.h"

#define PHYS_DISABLED 3
#define PHYS_LINK_UP 5

struct polled_port {
	struct link_info link;
	int64_t gbps;
	struct reading reading;
};

struct poll {
	struct job job;
	struct polled_port *ports;
	size_t count;
	int64_t boot_us;
};

static void poll_port(struct poll *poll, const char *folder)
{
	char layer[32];

	if (!sysfs_text(layer, sizeof(layer), "%s/link_layer", folder) ||
	    !text_equal(layer, "InfiniBand"))
		return;
	poll->ports = must_resize(poll->ports, poll->count + 1, sizeof(*poll->ports));

	struct polled_port *port = &poll->ports[poll->count++];

	*port = (struct polled_port){ .gbps = sysfs_number("%s/rate", folder) };
	device_describe_rdma(folder, &port->link);

	/* The state must be the one that goes with the counter, or a down is counted twice. */
	int64_t state = sysfs_number("%s/phys_state", folder), before = -1;

	for (int tries = 0; tries < 3 && (!tries || state != before); tries++) {
		before = state;
		port->reading = (struct reading){};
		named_counters_read_rdma(folder, &port->reading);
		state = sysfs_number("%s/phys_state", folder);
	}
	device_read_aer(&port->link, &port->reading);

	port->link.admin_up = state != PHYS_DISABLED;
	port->link.up = state == PHYS_LINK_UP;
}

static void poll_run(struct job *job)
{
	CLEANUP(globfree) glob_t folders = sysfs_glob(RDMA_PORTS);
	struct poll *poll = (struct poll *)job;

	poll->boot_us = clock_boot() / MILLISECOND * MILLISECOND;
	for (size_t i = 0; i < folders.gl_pathc; i++)
		poll_port(poll, folders.gl_pathv[i]);
}

static void take_port(struct manager *manager, struct polled_port *polled, int64_t boot_us)
{
	struct link_info *link = &polled->link;
	double downed = reading_get(&polled->reading, METRIC_DOWN_EVENTS, 0);

	link->downs = isnan(downed) ? 0 : (uint32_t)MIN(downed, UINT32_MAX);

	struct port *port = port_obtain(manager, link, false);

	if (!port)
		return;
	/* The counter has 8 bits and sticks at its end, so fabric managers reset it. */
	if (isnan(downed))
		link->downs = port->link.downs;
	else if (link->downs < port->link.downs)
		port->link.downs = 0;
	link_on_state(manager, port, link, boot_us, false);

	if (!port->nic_facts)
		port->nic_facts =
			json_pack("{ss ss}", "rdma", port->origin.port, "layer", "infiniband");
	if (link->up && polled->gbps > 0)
		json_put_integer(port->nic_facts, "speed_mbps",
				 MIN(polled->gbps, INT32_MAX) * 1000);
	port_describe(manager, port, boot_us);

	struct record *sample = port_record(port, RECORD_SAMPLE, boot_us);

	totals_apply(&port->sampler.nic.totals, &polled->reading);
	*record_part(sample, PART_LOCAL) = port->latest = polled->reading;
	port->sampled_us = boot_us;
	recorder_submit(manager, sample);
}

static void poll_done(struct job *job)
{
	struct poll *poll = (struct poll *)job;
	struct manager *manager = job->manager;

	/* First, so that a port that was renamed finds its id free. */
	for (size_t i = 0; i < manager->port_count; i++) {
		struct port *port = manager->ports[i];
		bool found = false;

		for (size_t polled = 0; polled < poll->count; polled++)
			found |= text_equal(poll->ports[polled].link.name, port->link.name);
		if (port->present && !port->link.ifindex && !found)
			port_remove(manager, port, poll->boot_us);
	}
	for (size_t i = 0; i < poll->count; i++)
		take_port(manager, &poll->ports[i], poll->boot_us);

	manager->polling_infiniband = false;
	free(poll->ports);
	free(poll);
}

void infiniband_poll(struct manager *manager)
{
	if (manager->polling_infiniband)
		return;

	struct poll *poll = must_calloc(1, sizeof(*poll));

	poll->job = (struct job){ .run = poll_run, .done = poll_done, .manager = manager };
	manager->polling_infiniband = true;
	worker_submit(manager->kernel_worker, &poll->job);
}
