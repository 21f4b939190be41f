// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/ib_link.h"

#include "kernel/device.h"
#include "kernel/ib_port.h"
#include "ports/description.h"
#include "ports/link.h"
#include "ports/presence.h"

/* By then a down has shown in the count, if it ever will. */
#define COUNT_LAG (2500 * MILLISECOND)
/* A port that is still active so long after a hook disabled it has been enabled again. */
#define CLOSING_TIME (10 * SECOND)

struct ib_link {
	unsigned arrivals;
	bool counts;	    /* as of the latest look */
	uint32_t uncounted; /* downs that were recorded, and for which the count has not risen */
	uint32_t unseen;    /* the other way round */
	int64_t event_us, edge_us, closed_us;
	int64_t provisional_us; /* of the first down that awaits the count */
};

static struct ib_link *ib_link_of(const struct port *port)
{
	static const struct state_type type = { .size = sizeof(struct ib_link) };
	struct ib_link *ib = port_state(port, &type);

	if (ib->arrivals != port->arrivals)
		*ib = (struct ib_link){ .arrivals = port->arrivals };
	return ib;
}

static uint32_t take(uint32_t *from, uint32_t most)
{
	uint32_t taken = MIN(*from, most);

	*from -= taken;
	return taken;
}

/* An edge that was not heard as it came was at some time since the port was last seen. */
static struct link_edge edge_at(const struct port *port, int64_t boot_us, bool heard)
{
	const struct link_history *history = history_of(port);

	return (struct link_edge){ heard ? ZEROFLAP_TIMING_NOTICE : ZEROFLAP_TIMING_COUNTER,
				   boot_us, MIN(history->seen_us, boot_us),
				   heard && history->down_us ? boot_us - history->down_us : -1,
				   .count = 1 };
}

static void change(struct port *port, struct link_edge edge)
{
	struct link_history *history = history_of(port);
	struct ib_link *ib = ib_link_of(port);

	if (port->link.up) {
		ib->uncounted++;
		edge.provisional = ib->counts && !edge.planned;
	} else {
		edge.planned = history->planned;
	}
	if (!history->provisional_downs)
		ib->provisional_us = edge.boot_us;
	ib->edge_us = edge.boot_us;
	link_record_edge(port, edge);
	port_save(port);
}

static void disown(const struct port *port, enum host_cause by, uint32_t count, int64_t since_us,
		   int64_t boot_us)
{
	PORT_SUBMIT(port, RECORD_HOST_CAUSE, boot_us,
		    .host_cause = { .by = by,
				    .count = count,
				    .since = KNOWN(clock_moment(since_us).wall) });
}

/* Say whose the provisional downs were. A count that has never moved may be one that never does, so
 * it clears the wire only of a port that is seen waiting. */
static void settle(struct port *port, const struct ib_poll *poll, int64_t boot_us)
{
	uint32_t open = take(&history_of(port)->provisional_downs, UINT32_MAX);
	struct ib_link *ib = ib_link_of(port);
	bool kept_wire = poll->counts && (poll->state == IB_NO_MANAGER ||
					  (poll->state == IB_ACTIVE && poll->has_counted));
	uint32_t of_fabric = kept_wire ? take(&ib->uncounted, open) : 0;

	if (of_fabric)
		disown(port, BY_FABRIC, of_fabric, ib->provisional_us, boot_us);
	if (open > of_fabric)
		PORT_SUBMIT(port, RECORD_SNAPSHOT, boot_us,
			    .snapshot.reason = poll->state == IB_DISABLED
						       ? code_name(&ib_condition_words, IB_DISABLED)
						       : NULL);
}

static void set_admin(struct port *port, bool up, int64_t boot_us)
{
	struct link_info link = port->link;

	link.admin_up = up;
	port_follow(port, &link, boot_us);
}

static void follow_poll(struct port *port, const struct ib_poll *poll, int64_t boot_us)
{
	struct link_edge edge = edge_at(port, boot_us, false), flaps = edge;
	struct ib_link *ib = ib_link_of(port);
	bool up = poll->state == IB_ACTIVE, falls = port->link.up && !up;

	/* A down that is seen now is the last of those that were counted. */
	uint32_t counted = take(&ib->unseen, UINT32_MAX);
	uint32_t confirmed = take(&counted, ib->uncounted + falls);

	flaps.count = counted;
	link_record_flaps(port, flaps);
	if (up != port->link.up)
		change(port, edge);
	ib->uncounted -= confirmed;
	settle(port, poll, boot_us);
	if (up && boot_us >= ib->edge_us + COUNT_LAG)
		ib->uncounted = 0;
}

void ib_link_on_poll(struct port *port, struct ib_poll poll, int64_t began_us)
{
	struct ib_link *ib = ib_link_of(port);

	ib->unseen += poll.new_downs;
	/* What it found may be from before the latest event. */
	if (ib->event_us >= began_us)
		return;
	ib->counts = poll.counts;
	if (!port->link.admin_up) {
		ib->unseen = ib->uncounted = 0;
		if (poll.state == IB_ACTIVE && began_us >= ib->closed_us + CLOSING_TIME)
			set_admin(port, true, began_us);
	}
	if (port->link.admin_up && poll.state != IB_UNREADABLE) {
		follow_poll(port, &poll, began_us);
		history_of(port)->seen_us = began_us;
	}
	if (poll.state != port->link.ib_state) {
		port->link.ib_state = poll.state;
		port_describe(port, began_us);
	}
	if (poll.downs != port->link.downs) {
		port->link.downs = poll.downs;
		port_save(port);
	}
}

void ib_link_on_found(struct port *port, const struct link_info *link, int64_t boot_us)
{
	struct ib_poll poll = { link->ib_state, link->downs - MIN(port->link.downs, link->downs),
				link->downs, .counts = link->downs != ib_counter_top(IB_DOWNS) };

	if (link->ib_state)
		ib_link_on_poll(port, poll, boot_us);
}

/* A link that fails gives an error as it falls, and another once it has trained again. */
void ib_link_on_event(struct port *port, bool active, int64_t boot_us)
{
	if (!port->present || !port->link.admin_up)
		return;
	ib_link_of(port)->event_us = boot_us;
	if (active == port->link.up)
		return;
	change(port, edge_at(port, boot_us, !stall_began(&port->ports->stall, boot_us)));
	if (active) {
		port->link.ib_state = IB_ACTIVE;
		port_describe(port, boot_us);
	}
}

/* A port that was only renamed, or moved to another namespace, has kept its link. A reset counts
 * against the NIC, and a reload of its driver does not. */
void ib_link_on_gone(struct port *port, int64_t boot_us)
{
	struct ib_link *ib = ib_link_of(port);

	if (device_has_ports(&port->link))
		return;
	ib->counts = true;
	if (port->link.up)
		change(port, edge_at(port, boot_us, false));
	if (take(&history_of(port)->provisional_downs, UINT32_MAX))
		disown(port, ib_driver_is_unloaded(port->facts.driver) ? BY_HOST : BY_RESET, 1,
		       ib->provisional_us, boot_us);
}

void ib_link_on_hook(struct port *port, bool enabled, int64_t boot_us)
{
	struct link_edge edge = edge_at(port, boot_us, true);

	edge.planned = true;
	ib_link_of(port)->closed_us = boot_us;
	if (!enabled && port->link.up)
		change(port, edge);
	history_of(port)->planned = true;
	set_admin(port, enabled, boot_us);
}
