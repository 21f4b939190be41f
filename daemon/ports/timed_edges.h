/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Exact times and reasons from ethtool's link-state notifications, for ports that the kernel module
 * does not watch.
 *
 * Only rtnetlink tells whether a down was planned, and its socket may be behind. So a notification
 * is noted first, and its edges are recorded once rtnetlink has caught up with it. */
#pragma once

#include "kernel/kmod.h"
#include "kernel/link_notice.h"
#include "ports/port.h"

/* Whether the kernel has the notifications, and the configuration names that kernel. */
bool timed_edges_are_in_use(const struct ports *ports);

void timed_edges_note(struct ports *ports, const struct link_notice *notice);
/* Record the noted edges that lead up to a state from rtnetlink. */
void timed_edges_lead_up_to(struct port *port, const struct link_info *link);
/* rtnetlink has nothing more to say, so record the rest. */
void timed_edges_on_quiet(struct ports *ports);

/* The reason that the driver gave for the port's latest down replaces one that was read later. */
void timed_edges_explain(const struct port *port, struct down_evidence *evidence);
