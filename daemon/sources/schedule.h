/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which port is visited when. A request to a NIC costs firmware commands, and most hold the host's
 * rtnl lock. So all share one budget of time, and suspect ports are first in line for it. Times are
 * boot times. */
#pragma once

#include "sources/source.h"

struct schedule {
	struct ports *ports;
	int64_t started_us;
	int64_t round_us; /* when the latest round was due; 0 before the first */
	int64_t rounds;
	int64_t credit_us, credited_us, spent_us;
	int64_t counting_credit_us; /* of the share that counters have whatever the optics take */
};

struct schedule schedule_make(struct ports *ports, int64_t now_us);
/* Returns when the next round is due. */
int64_t schedule_begin_round(struct schedule *schedule, int64_t now_us);
/* Whether a healthy port, whose sample takes firmware commands, is left out of this round. */
bool schedule_spares(const struct schedule *schedule, const struct port *port);
void schedule_want_sample(const struct port *port, bool suspect);
void schedule_want_snapshot(const struct port *port);

/* Takes the most urgent visit out of the line. Its port is NULL if none is wanted. */
struct turn schedule_next(struct schedule *schedule, int64_t now_us);

/* Count time for which a read that began at `boot_us` held the lock. */
void schedule_charge(struct schedule *schedule, int64_t held_us, int64_t boot_us);
/* The same for requests whose wait for the lock cannot be told from the rest. `port` is NULL if
 * they were not to one NIC. */
void schedule_charge_requests(struct schedule *schedule, const struct port *port, int64_t took_us,
			      int64_t boot_us);
/* An optic whose read failed after so long is left alone for a while. */
void schedule_rest(const struct schedule *schedule, struct optic *optic, int64_t held_us,
		   int64_t now_us);
/* The share of wall time that reads have taken since the start. */
double schedule_share_used(const struct schedule *schedule, int64_t now_us);
