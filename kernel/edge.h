/* SPDX-License-Identifier: GPL-2.0-only */
/* From sightings of a device's carrier counters to link edges. No locks, no devices. */
#ifndef _ZEROFLAP_EDGE_H
#define _ZEROFLAP_EDGE_H

#include <linux/types.h>
#include <uapi/linux/zeroflap.h>

#define ZEROFLAP_SIGHTINGS	256	/* a power of two */
#define ZEROFLAP_MAX_EDGES	3	/* that one sighting can yield */

struct zeroflap_sighting {
	u64 boot_ns;
	u32 downs;
	u32 ups;
	bool running;
	bool probed;		/* by the probe, and not by the notifier */
	bool resizing;		/* in the task that changes the MTU */
	bool config_locked;	/* somebody else could be reconfiguring the device */
	bool overwrote;		/* other sightings, in a full ring */
};

struct zeroflap_ring {
	struct zeroflap_sighting slots[ZEROFLAP_SIGHTINGS];
	unsigned int head;
	unsigned int tail;
};

/* What the edges announced so far add up to. */
struct zeroflap_link {
	u64 seen_ns;
	u64 down_ns;		/* when the outage began; 0 if up or unknown */
	u32 downs;
	u32 ups;
	bool carrier;
	bool running;
	bool up;
	bool planned;		/* the outage is */
};

struct zeroflap_edge {
	u64 boot_ns;
	u64 since_ns;
	u64 outage_ns;
	u32 count;
	u32 downs;
	u32 ups;
	enum zeroflap_timing timing;
	bool up;
	bool planned;
	bool provisional;
};

bool zeroflap_ring_push(struct zeroflap_ring *ring, const struct zeroflap_sighting *seen);
bool zeroflap_ring_pop(struct zeroflap_ring *ring, struct zeroflap_sighting *seen);
unsigned int zeroflap_edge_reconcile(struct zeroflap_link *link,
				     const struct zeroflap_sighting *seen,
				     struct zeroflap_edge edges[ZEROFLAP_MAX_EDGES]);

#endif /* _ZEROFLAP_EDGE_H */
