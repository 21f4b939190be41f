/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which device is which port, as devices arrive and leave, and from one run to the next. */
#pragma once

#include "ports/saved.h"

/* The port that this device is. One that is selected and not yet known becomes a port, in the state
 * that the last run left it in, or else in this one. NULL if it is not watched. `nothing_missed`
 * says that the kernel module has kept every event since that run. */
struct port *port_obtain(struct ports *ports, const struct link_info *link, bool nothing_missed);
/* Whether that would make a port of this device, which is not one yet and not the child of a split.
 */
bool ports_select(const struct ports *ports, const struct link_info *link);

/* For absence.c. Whether the port is selected by its id, or by the name under which an earlier run
 * selected it. */
bool ports_select_id(const struct ports *ports, const char *id);
/* Add an absent port as the last run left it, and then record it. NULL if that left none. */
struct port *port_recall(struct ports *ports, const char *id, const char *parent_id);
void port_record_recalled(struct port *port);

/* The rest is for link.c and ib_link.c. Times are boot times. */
struct link_history {
	int64_t seen_us, down_us;
	bool planned;
	bool in_step; /* no event of the kernel module was missed since the counters were taken */
	uint32_t provisional_downs; /* that await their snapshot */
	uint64_t down_seq;	    /* of the kernel module's latest down */
	int64_t reconfigured_us, bounce_until_us;
	bool bounce_is_past; /* and only its notice is still to come */
};

struct link_history *history_of(const struct port *port);
/* Take over the name, place and administrative state, and record them if they changed. */
void port_follow(struct port *port, const struct link_info *link, int64_t boot_us);
