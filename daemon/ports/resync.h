/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the ports in step with the kernel: through the kernel module for those that it watches, and
 * through rtnetlink for the others. sources/watch.c has the sockets. */
#pragma once

#include "kernel/kmod.h"
#include "ports/port.h"

struct resync {
	struct ports *ports;
	uint64_t epoch,
		seq; /* of the last event that was recorded; the epoch is 0 if none ever was */
	/* Asks the kernel module to watch a port that it did not choose by itself. */
	void (*offer)(void *context, uint32_t ifindex);
	void *context;
	bool has_caught_up;
};

/* All that the kernel knows, as it is asked at the start, after an overrun, and as the kernel
 * module comes or goes. */
struct catch_up {
	uint16_t family;     /* of the kernel module; 0 if it cannot be used */
	uint64_t epoch, seq; /* after which `events` begin */
	struct kmod_events events;
	struct link_list kmod_ports, links;
	int64_t kmod_ports_us, links_us; /* when they were listed */
};

/* Goes on from the event at which the last run stopped. */
void resync_load(struct resync *resync);
/* False if events before this one were missed, so that it is time to catch up. */
bool resync_on_event(struct resync *resync, const struct kmod_event *event);
/* What rtnetlink says of a link. See link_on_state() for `noticed`. */
void resync_on_link(struct resync *resync, const struct link_info *link, int64_t boot_us,
		    bool noticed);
void resync_catch_up(struct resync *resync, const struct catch_up *found);
