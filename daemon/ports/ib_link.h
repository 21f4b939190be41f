/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The edges of a native InfiniBand port, which is up while it is active. Events of the verbs, its
 * state and its count of downs can each tell of the same down, which is recorded once. The count
 * also tells a down of the wire from one that was the subnet manager's. Times are boot times. */
#pragma once

#include "ports/port.h"

/* What one look at the port found. */
struct ib_poll {
	enum ib_condition state;
	uint32_t new_downs; /* by which its count has risen since the look before */
	uint32_t downs;	    /* as link_downed has it, for the next run to go on from */
	bool counts;	    /* a down would have shown in `new_downs` */
	bool has_counted;   /* and at some time one has */
};

/* The port has just arrived, in the state that the last run left it in. `link` is the present. */
void ib_link_on_found(struct port *port, const struct link_info *link, int64_t boot_us);
void ib_link_on_poll(struct port *port, struct ib_poll poll, int64_t began_us);
void ib_link_on_event(struct port *port, bool active, int64_t boot_us);
/* It is no longer listed. Call this before it is removed. */
void ib_link_on_gone(struct port *port, int64_t boot_us);
/* A site's hook has disabled the port, or enabled it again. */
void ib_link_on_hook(struct port *port, bool enabled, int64_t boot_us);
