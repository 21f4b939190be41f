// SPDX-License-Identifier: GPL-2.0-or-later
/* Native InfiniBand and EFA ports, which have no network device. Each visit reads their state and
 * their counters from sysfs. */
#include "base/text.h"
#include "kernel/device.h"
#include "kernel/ib_port.h"
#include "ports/ib_link.h"
#include "sources/ib_counts.h"
#include "sources/ib_events.h"
#include "sources/merge.h"

#define LONGEST_REST MINUTE

struct infiniband_port {
	unsigned arrivals;
	bool is_new, is_efa;
	char driver[32], firmware[64];
	struct ib_rate rate; /* when it last had a wire */
	struct ib_count counts[IB_COUNTERS];
	json_t *stuck;
	struct ib_events events;
	struct backoff backoff;
	struct ib_poll poll;
};

static void infiniband_clear(void *state)
{
	struct infiniband_port *port = state;

	ib_events_clear(&port->events);
	json_decref(port->stuck);
}

/* The state must be the one that goes with the count, or a down is recorded twice. */
static void infiniband_probe(struct link_info *link)
{
	enum ib_condition before = IB_UNSTATED;
	char folder[RDMA_FOLDER_SIZE];

	device_find_rdma(link, folder);
	link->ib_state = ib_port_read_state(folder);
	for (int tries = 0;
	     tries < 3 && link->ib_state != before && link->ib_state != IB_UNREADABLE; tries++) {
		int64_t downs = ib_port_read_counter(folder, IB_DOWNS);

		before = link->ib_state;
		link->downs = (uint32_t)CLAMP(downs, 0, INT32_MAX);
		link->ib_state = ib_port_read_state(folder);
	}
	link->up = link->ib_state == IB_ACTIVE;
}

static void infiniband_prepare(struct visit *visit, void *state)
{
	struct infiniband_port *port = state;

	if (port->arrivals != visit->turn.port->arrivals) {
		port->arrivals = visit->turn.port->arrivals;
		port->is_new = true;
		port->backoff = port->events.backoff = (struct backoff){};
	}
	ib_events_prepare(&port->events);
}

static void read_counts(struct infiniband_port *port, const char *folder, struct visit *visit,
			struct reading *reading)
{
	const struct ib_count *downs = &port->counts[IB_DOWNS];
	uint64_t before = ib_count_total(downs), raw = downs->narrow.raw;
	bool was_known = (downs->narrow.known || downs->wide.known) && !port->is_new;
	struct ib_poll *poll = &port->poll;

	ib_counts_read(port->counts, folder, visit, reading);
	poll->new_downs = was_known ? (uint32_t)MIN(ib_count_total(downs) - before, INT32_MAX) : 0;
	poll->downs = (uint32_t)MIN(downs->narrow.raw, INT32_MAX);
	poll->has_counted = ib_count_total(downs);
	/* A reset may have hidden a down. */
	poll->counts = reading->length[METRIC_DOWN_EVENTS] && downs->narrow.raw >= raw &&
		       !ib_count_is_stuck(downs, IB_DOWNS);
	/* The latest of them may have come after the state was read. */
	if (poll->new_downs)
		poll->state = ib_port_read_state(folder);
}

static void infiniband_read(struct visit *visit, void *state, struct partial *partial)
{
	struct infiniband_port *port = state;
	struct ib_poll *poll = &port->poll;
	char folder[RDMA_FOLDER_SIZE];

	device_find_rdma(&visit->link, folder);
	if (port->is_new) {
		port->is_efa = device_is_efa(folder);
		ib_port_identify(folder, port->driver, port->firmware);
	}
	*poll = (struct ib_poll){ IB_UNREADABLE, .downs = visit->link.downs };
	if (visit->started_us >= port->backoff.until_us) {
		poll->state = ib_port_read_state(folder);
		backoff_note(&port->backoff, poll->state != IB_UNREADABLE, visit->started_us,
			     LONGEST_REST);
	}
	visit->detached = poll->state == IB_UNREADABLE;
	if (!port->is_efa)
		ib_events_read(&port->events, visit);
	if (visit->detached)
		return;

	read_counts(port, folder, visit, &partial->reading);
	partial->outdates = visit->thorough ? every_metric : NULL;
	/* A rate changes only as the link trains. */
	if (ib_has_wire(poll->state) && (port->is_new || visit->thorough || poll->new_downs ||
					 poll->state != visit->link.ib_state)) {
		struct ib_rate rate = ib_port_read_rate(folder);

		/* A port that has just lost its wire claims some old rate. */
		if (rate.mbps &&
		    (rate.mbps == port->rate.mbps || ib_has_wire(ib_port_read_state(folder))))
			port->rate = rate;
	}
	port->is_new = false;
}

static void infiniband_finish(struct visit *visit, void *state, struct partial *partial)
{
	struct infiniband_port *port = state;
	bool is_hitch =
		port->poll.state == IB_UNREADABLE && port->backoff.refusals < LASTING_REFUSALS;

	ib_events_finish(&port->events, visit);
	if (!is_hitch || port->poll.new_downs)
		ib_link_on_poll(visit->turn.port, port->poll, visit->sample_us);

	json_decref(TAKE(port->stuck));
	for (int counter = 0; counter < IB_COUNTERS; counter++)
		if (ib_count_is_stuck(&port->counts[counter], counter)) {
			port->stuck = port->stuck ?: must(json_array());
			json_add_text(port->stuck, "%s",
				      metric_table[ib_counters[counter].metric].name);
		}
}

static void infiniband_describe(const struct visit *visit, const void *state,
				struct port_record *facts)
{
	const struct infiniband_port *port = state;

	facts->speed_mbps = port->rate.mbps;
	facts->lane_count = port->is_efa ? 0 : port->rate.lanes;
	facts->driver = port->driver[0] ? port->driver : NULL;
	facts->nic_firmware = port->firmware[0] ? port->firmware : NULL;
	facts->stuck_counters = port->stuck;
	if (port->is_efa) {
		facts->layer = LAYER_ETHERNET;
		facts->module_note = "an EFA device has no module that can be read";
	}
}

const struct sample_source infiniband_source = {
	.name = "infiniband",
	.needs = PORT_HAS_IB_COUNTERS,
	.state = { sizeof(struct infiniband_port), infiniband_clear },
	.counter_bits = 64,
	.prepare = infiniband_prepare,
	.read = infiniband_read,
	.finish = infiniband_finish,
	.describe = infiniband_describe,
	.discover = ib_port_list,
	.probe = infiniband_probe,
};
