/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From what the kernel says about a link to link-down and link-up records. A flap can be reported
 * twice, by the kernel module and by rtnetlink. Both are compared with the kernel's carrier
 * counter, so that each down is recorded once. */
#pragma once

#include "kernel/ethtool.h"
#include "ports/port.h"

/* The state of a link at some moment, with no events leading up to it. `noticed` says that the
 * kernel sent it because of a change, so the last edge was recent, or within a stall. */
void link_on_state(struct port *port, const struct link_info *link, int64_t boot_us, bool noticed);
/* The same for a port that is polled, and whose counter of downs others may reset. */
void link_on_poll(struct port *port, const struct link_info *link, int64_t boot_us);
/* The PHY's count of downs in a sample. Returns whether it can be believed. */
bool link_on_phy_count(struct port *port, double count, int64_t read_us);
/* Its driver has taken the device out of service. `link` is what rtnetlink said of it then. */
void link_on_detached(struct port *port, const struct link_info *link, int64_t boot_us);

/* `nothing_missed` says that this follows the last event of the run before without a hole. */
void link_on_event(struct ports *ports, const struct kmod_event *event, bool nothing_missed);
/* The kernel module overwrote events before this time. */
void link_on_overflow(struct port *port, int64_t boot_us);

/* Record the evidence of the latest down. No reconfiguration can explain that down afterwards. */
void link_on_snapshot(struct port *port, const struct down_evidence *evidence, int64_t boot_us);
void link_on_reconfiguration(struct ports *ports, const struct reconfiguration *notice,
			     int64_t boot_us);
