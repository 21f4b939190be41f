// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/stall.h"

#include "ports/port.h"

/* The kernel itself may keep a notice for this long, so a shorter stall changes little. */
#define SHORTEST_STALL SECOND
/* In a shorter stall, only a port that had an edge is in doubt, and the edge says so itself. */
#define SHORTEST_GAP (3 * SECOND)
/* Once rtnl is free, our request and the notices come in either order. */
#define NOTICES_FOLLOW (100 * MILLISECOND)

int64_t stall_began(const struct stall *stall, int64_t now_us)
{
	return now_us - stall->heard_us > SHORTEST_STALL ? stall->heard_us : 0;
}

/* The kernel module has timed the edges of its own ports meanwhile. */
static void record_gaps(struct ports *ports, int64_t since_us, int64_t now_us)
{
	struct gap_record gap = { .since = KNOWN(clock_moment(since_us).wall),
				  .lost = LOST_ANYTHING,
				  .why_code = GAP_DAEMON_STALLED,
				  .why = "the daemon was held up" };

	ports->stall.gap_until_us = now_us;
	PORTS_EACH(port, ports)
		if (port->present && !port->link.kmod_id)
			PORT_SUBMIT(port, RECORD_GAP, now_us, .gap = gap);
	recorder_flush(ports->recorder);
}

/* A stall that goes on gets a further gap each time that its length has doubled. */
void stall_check(struct ports *ports, int64_t now_us)
{
	const struct stall *stall = &ports->stall;
	int64_t since_us = MAX(stall->heard_us, stall->gap_until_us);

	if (stall->heard_us && now_us - since_us >= MAX(SHORTEST_GAP, since_us - stall->heard_us))
		record_gaps(ports, since_us, now_us);
}

void stall_admit(struct ports *ports, int64_t now_us)
{
	const struct stall *stall = &ports->stall;

	if (stall_began(stall, now_us))
		record_gaps(ports, MAX(stall->heard_us, stall->gap_until_us), now_us);
}

void stall_on_quiet(struct ports *ports, int64_t now_us)
{
	struct stall *stall = &ports->stall;
	int64_t heard_us = stall->asked_us ? MIN(stall->asked_us, now_us) : now_us;

	if (now_us < stall->late_until_us || heard_us <= stall->heard_us)
		return;
	if (stall->gap_until_us > stall->heard_us &&
	    heard_us - stall->gap_until_us > 2 * STALL_CHECK_INTERVAL)
		record_gaps(ports, stall->gap_until_us, now_us);
	stall->heard_us = MAX(heard_us, stall->gap_until_us);
}

void stall_on_request(struct stall *stall, int64_t now_us)
{
	stall->asked_us = now_us;
}

void stall_on_answer(struct stall *stall, int64_t now_us)
{
	if (now_us - stall->asked_us > SHORTEST_STALL)
		stall->late_until_us = now_us + NOTICES_FOLLOW;
	stall->asked_us = 0;
}
