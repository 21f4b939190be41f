/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From what the kernel says about a link to link-down and link-up records. A flap can be reported
 * twice, by the kernel module and by rtnetlink. Both are compared with the kernel's carrier
 * counter, so that each down is recorded once. */
#pragma once

#include <linux/zeroflap.h>

#include "kernel/ethtool.h"
#include "ports/port.h"

struct link_edge {
	enum zeroflap_timing timing;
	int64_t boot_us, since_us;
	int64_t outage_us; /* -1 if unknown */
	uint32_t count;
	bool planned, provisional;
	bool awaits_count; /* provisional, but no reconfiguration can explain it afterwards */
};

/* For this folder. The first records an edge away from the port's present state, and the second so
 * many edges there and back. */
void link_record_edge(struct port *port, struct link_edge edge);
void link_record_flaps(struct port *port, struct link_edge edge);

/* The state of a link at some moment, with no events leading up to it. `noticed` says that the
 * kernel sent it because of a change, so the last edge was recent, or within a stall. */
void link_on_state(struct port *port, const struct link_info *link, int64_t boot_us, bool noticed);
/* The state right after one edge, at exactly that time. */
void link_on_timed_state(struct port *port, const struct link_info *link, int64_t boot_us);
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
