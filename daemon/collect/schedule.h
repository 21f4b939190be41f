/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which port is sampled when. Reading a module holds the host's rtnl lock, so all such reads share
 * one budget of time, and suspect ports are first in line for it. */
#pragma once

#include "collect/port.h"

int schedule_start(struct manager *manager);
void schedule_free(struct schedule *schedule);

/* Begin a round of samples now, and one at each interval from then on. */
void schedule_begin(struct manager *manager);
/* Count time for which the kernel module held the lock on its own. */
void schedule_charge(struct manager *manager, int64_t held_us, int64_t boot_us);
/* Take the evidence of a down here, for a port that the kernel module does not watch. */
void schedule_snapshot(struct manager *manager, struct port *port);

/* The share of wall time that reads have taken since the start. */
double schedule_share_used(const struct manager *manager);
