/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From what the kernel says about a link to link-down and link-up records. Both sources are held
 * against the carrier counter, so that each down is recorded once, whichever tells of it. */
#pragma once

#include "collect/port.h"

/* The state of a link at some moment, with no events leading up to it. `noticed` says that the
 * kernel sent it because of a change, so the last edge was recent. */
void link_on_state(struct manager *manager, struct port *port, const struct link_info *link,
		   int64_t boot_us, bool noticed);

/* `nothing_missed` says that this follows the last event of the run before without a hole. */
void link_on_event(struct manager *manager, const struct module_event *event, bool nothing_missed);

void link_on_reconfiguration(struct manager *manager, const struct reconfiguration *notice);
