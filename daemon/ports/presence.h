/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which device is which port, as devices arrive and leave, and from one run to the next. */
#pragma once

#include "ports/port.h"

/* The ledger has each port's state under this and its id. */
#define PORT_KEY_PREFIX "port "

/* The port that this device is. One that is selected and not yet known becomes a port, in the state
 * that the last run left it in, or else in this one. NULL if it is not watched. `nothing_missed`
 * says that the kernel module has kept every event since that run. */
struct port *port_obtain(struct ports *ports, const struct link_info *link, bool nothing_missed);
void port_remove(struct port *port, int64_t boot_us);

/* The rest is for link.c. Times are boot times. */
struct link_history {
	int64_t seen_us, down_us;
	bool planned;
	bool in_step; /* no event of the kernel module was missed since the counters were taken */
	uint32_t provisional_downs; /* that await their snapshot */
	int64_t reconfigured_us, bounce_until_us;
	bool bounce_is_past; /* and only its notice is still to come */
};

struct link_history *history_of(const struct port *port);
/* Take over the name, place and administrative state, and record them if they changed. */
void port_follow(struct port *port, const struct link_info *link, int64_t boot_us);
/* Keep its counters for the next run. */
void port_save(const struct port *port);
