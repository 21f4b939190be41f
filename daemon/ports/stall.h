/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times in which the daemon did not hear the kernel. A notice from rtnetlink has no time of its
 * own, so one that has waited tells only that its edge was somewhere in the stall. Either the loop
 * stood still, or somebody held rtnl, which keeps back the notices and our requests alike.
 * Times are boot times. */
#pragma once

#include "base/units.h"

/* How often stall_on_quiet() is to be called while nothing happens. */
#define STALL_CHECK_INTERVAL (250 * MILLISECOND)

struct ports;

struct stall {
	int64_t heard_us;      /* every notice from before this has been taken; 0 at the start */
	int64_t asked_us;      /* of the request to the kernel that is under way, or 0 */
	int64_t late_until_us; /* notices that a slow request kept back are still coming */
	int64_t gap_until_us;  /* the end of the last gap that was recorded */
};

/* When the stall began that lasts until then, or 0 if there is none. */
int64_t stall_began(const struct stall *stall, int64_t now_us);

/* Before notices are taken: records the gap of a long stall, ahead of what happened in it. */
void stall_check(struct ports *ports, int64_t now_us);
/* Before a question about the past: records the gap of a stall that has not ended. */
void stall_admit(struct ports *ports, int64_t now_us);
/* No notice was waiting at that time, and none had been lost. */
void stall_on_quiet(struct ports *ports, int64_t now_us);

void stall_on_request(struct stall *stall, int64_t now_us);
void stall_on_answer(struct stall *stall, int64_t now_us);
