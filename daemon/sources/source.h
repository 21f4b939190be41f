/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A source of samples. Each round the sampler visits every port, takes a partial reading from each
 * source that applies to it, and merges those into one sample.
 *
 * A source that asks the kernel does so in `read`. One that is slow, such as a command, has no
 * `read`: its `finish` starts the work and returns, and hands over the result in a later visit. It
 * raises the port's `holds` meanwhile. */
#pragma once

#include "kernel/kmod.h"
#include "optics/in_band.h"
#include "ports/port.h"

/* What the schedule grants to one visit. */
struct turn {
	struct port *port;
	bool for_snapshot;	/* it takes the evidence of a down, and makes no sample */
	bool within_budget;	/* the optic may be read */
	bool may_count;		/* the NIC may be asked for its counters */
	bool sparing;		/* the port is healthy, so ask only for what would show otherwise */
	int64_t reuse_since_us; /* another port's reading of the optic from then on will do */
};

/* Only one is under way at a time. A `read` must not follow the pointers to the loop's objects. */
struct visit {
	struct turn turn;
	struct optic *optic;
	struct loop *loop;
	struct far_ends *far_ends;
	struct worker *worker;
	struct kernel *kernel; /* during `read` */

	struct link_info link;
	struct kmod_port kmod; /* the id is 0 without the kernel module */
	struct port_config settings;
	bool refresh;  /* the link has come up or been reconfigured since the last visit */
	bool thorough; /* it is time to ask for what changes seldom or costs much */
	int64_t in_band_interval_us; /* how often the optic should ask its partner */

	int64_t started_us, finished_us;
	int64_t sample_us;   /* the sample's time */
	int64_t held_us;     /* to be charged to the read budget */
	int64_t counting_us; /* likewise, for the NIC's counters */
	bool detached;	     /* the device is out of service, and must be asked nothing more */
	bool optic_failed;
	struct down_evidence evidence; /* for a snapshot */
	struct in_band_news in_band;
	struct reading *far; /* borrowed; NULL if the sample has none */
	struct far_stamp far_stamp;
};

/* What one source found in one visit. Counters are as the hardware has them. */
struct partial {
	struct reading reading;
	/* If set, the source's earlier flags no longer hold, nor the metrics that it picks. */
	bool (*outdates)(enum metric metric);
};

/* Each function may be NULL. `state` is the source's own struct for the port. */
struct sample_source {
	const char *name;
	unsigned needs; /* capabilities of the port */
	bool in_snapshots;
	bool asks_nic; /* its `read` is timed for the budget, and left out when that is spent */
	struct state_type state;
	/* The width at which its counters wrap, and that of any metric that differs. */
	uint8_t counter_bits, bits_of[METRIC_COUNT];

	/* In this order: on the loop, on the kernel worker, and on the loop again. */
	void (*prepare)(struct visit *visit, void *state);
	void (*read)(struct visit *visit, void *state, struct partial *partial);
	void (*finish)(struct visit *visit, void *state, struct partial *partial);
	/* After every visit, on the loop: set what it knows of the port. `facts` only borrows. */
	void (*describe)(const struct visit *visit, const void *state, struct port_record *facts);

	/* For a kind of port that the kernel does not announce, on the worker. In each round the
	 * first adds them all to `found`, and asks them nothing. The second then reads the state of
	 * each that is about to be watched. */
	void (*discover)(struct link_list *found);
	void (*probe)(struct link_info *link);
};

extern const struct sample_source netdev_source, infiniband_source, rdma_source, pcie_source,
	optic_source, firmware_source, far_end_source, neighbour_source;
/* Ends with NULL. */
extern const struct sample_source *const source_table[];
