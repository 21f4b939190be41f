// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/visibility.h>
#include <linux/export.h>
#include <linux/minmax.h>

#include "edge.h"

/* Returns whether the sighting is news. A full ring overwrites its newest slot: the counters
 * still tell how many edges that hides, and the present state is never the part that is lost.
 */
bool zeroflap_ring_push(struct zeroflap_ring *ring, const struct zeroflap_sighting *seen)
{
	struct zeroflap_sighting *last = &ring->slots[(ring->head - 1) % ZEROFLAP_SIGHTINGS];
	unsigned int used = ring->head - ring->tail;
	bool same_admin = last->running == seen->running;

	/* The notifier can see a counter move just before the probe, on another CPU, stamps it. */
	if (used && seen->probed && !last->probed && same_admin) {
		*last = *seen;
	} else if (same_admin && last->downs == seen->downs && last->ups == seen->ups) {
		return false;
	} else if (used == ZEROFLAP_SIGHTINGS) {
		*last = *seen;
	} else {
		ring->slots[ring->head++ % ZEROFLAP_SIGHTINGS] = *seen;
		return true;
	}
	last->overwrote = used == ZEROFLAP_SIGHTINGS;
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_ring_push);

bool zeroflap_ring_pop(struct zeroflap_ring *ring, struct zeroflap_sighting *seen)
{
	if (ring->head == ring->tail)
		return false;
	*seen = ring->slots[ring->tail++ % ZEROFLAP_SIGHTINGS];
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_ring_pop);

/* @count edges away from the present state, at unknown times since the last sighting. */
static struct zeroflap_edge inferred_edge(struct zeroflap_link *link,
					  const struct zeroflap_sighting *seen, u32 count)
{
	link->up = !link->up;
	if (link->up)
		link->ups += count;
	else
		link->downs += count;
	link->down_ns = 0;
	link->planned = false;

	return (struct zeroflap_edge) {
		.boot_ns = seen->boot_ns,
		.since_ns = link->seen_ns,
		.count = count,
		.downs = link->downs,
		.ups = link->ups,
		.timing = ZEROFLAP_TIMING_COUNTER,
		.up = link->up,
		.planned = seen->resizing && count == 1,
	};
}

static struct zeroflap_edge timed_edge(struct zeroflap_link *link,
				       const struct zeroflap_sighting *seen)
{
	struct zeroflap_edge edge = {
		.boot_ns = seen->boot_ns,
		.count = 1,
		.downs = seen->downs,
		.ups = seen->ups,
		.timing = seen->probed ? ZEROFLAP_TIMING_EDGE : ZEROFLAP_TIMING_NOTICE,
		.up = !link->up,
	};

	if (edge.up) {
		edge.planned = link->planned;
		if (link->down_ns)
			edge.outage_ns = seen->boot_ns - link->down_ns;
	} else {
		edge.planned = !seen->running || seen->resizing;
		edge.provisional = !edge.planned && seen->probed && seen->config_locked;
	}

	link->up = edge.up;
	link->planned = !edge.up && edge.planned;
	link->down_ns = edge.up ? 0 : seen->boot_ns;
	return edge;
}

/* Advance @link to @seen, and return how many @edges that took. */
unsigned int zeroflap_edge_reconcile(struct zeroflap_link *link,
				     const struct zeroflap_sighting *seen,
				     struct zeroflap_edge edges[ZEROFLAP_MAX_EDGES])
{
	u32 downs = seen->downs - link->downs;
	u32 ups = seen->ups - link->ups;
	u32 flaps = min(downs, ups);
	unsigned int n = 0;

	/* The carrier bit is read apart from the counters and can disagree, so go by these. */
	if (downs != ups)
		link->carrier = ups > downs;

	/* Only netif_carrier_event() moves both counters in one call. mlx5 makes it whenever it
	 * finds a link still down, as after a reset, and nothing could be sent meanwhile.
	 */
	if (seen->probed && !seen->overwrote && downs == 1 && ups == 1 && !link->up)
		flaps = 0;

	/* Drivers toggle the carrier freely while they open and close. */
	if (flaps && link->running && seen->running) {
		edges[n++] = inferred_edge(link, seen, flaps);
		edges[n++] = inferred_edge(link, seen, flaps);
	}
	if (link->up != (link->carrier && seen->running))
		edges[n++] = timed_edge(link, seen);

	link->seen_ns = seen->boot_ns;
	link->downs = seen->downs;
	link->ups = seen->ups;
	link->running = seen->running;
	return n;
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_edge_reconcile);
