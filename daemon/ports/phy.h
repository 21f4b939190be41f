/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The carrier's downs, held against those that the NIC's PHY has counted. A driver drops the
 * carrier for reasons of its own, and it can miss a short drop of the wire. Times are boot times.
 */
#pragma once

#include "kernel/kmod.h"
#include "ports/port.h"

/* Downs of the wire that the carrier did not show. */
struct unseen_downs {
	uint32_t count;
	int64_t since_us, until_us;
};

/* Call it for each edge that is recorded, once the port has its new state. */
void phy_on_edge(const struct port *port, uint32_t count, bool planned, int64_t boot_us);
/* A count that was read no earlier than `read_us`; 0 if it may be from before the latest down. It
 * records the downs that turn out to be the host's. Returns whether the count can be believed. */
bool phy_on_count(const struct port *port, double count, int64_t read_us);
/* The same for the evidence of a down. `lost_signal` is what the optic said of it. */
void phy_on_snapshot(const struct port *port, const struct down_evidence *evidence,
		     bool lost_signal, int64_t read_us, int64_t boot_us);
/* Those that the carrier has had its time to show. The caller records them. */
struct unseen_downs phy_unseen(const struct port *port);

/* Whether the next count can tell whose a down was. */
bool phy_has_count(const struct port *port);
/* Whether the NIC has been out of service during the present outage. */
bool phy_is_resetting(const struct port *port);
