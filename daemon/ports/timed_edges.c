// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/timed_edges.h"

#include <fnmatch.h>

#include "ports/link.h"
#include "ports/presence.h"

/* Downs before so many others that wait with them are inferred from the count. */
#define KEPT 256

struct timed_down {
	uint32_t number;	/* the kernel's count of downs, with this one */
	int64_t down_us, up_us; /* 0 if unknown */
	int state, substate;
};

struct timed_downs {
	unsigned arrivals;
	uint32_t latest;
	bool has_news;
	struct timed_down by_number[KEPT];
};

bool timed_edges_are_in_use(const struct ports *ports)
{
	return ports->series_release[0] &&
	       fnmatch(ports->config->ethtool_series, ports->series_release, 0) == 0;
}

static struct timed_downs *downs_of(const struct port *port)
{
	static const struct state_type type = { .size = sizeof(struct timed_downs) };

	if (!port || !port->present || port->link.kmod_id ||
	    !link_can(&port->link, PORT_NOTIFIES) || !timed_edges_are_in_use(port->ports))
		return NULL;

	struct timed_downs *downs = port_state(port, &type);

	if (downs->arrivals != port->arrivals)
		*downs = (struct timed_downs){ .arrivals = port->arrivals };
	return downs;
}

static struct timed_down *down_at(struct timed_downs *downs, uint32_t number)
{
	struct timed_down *down = &downs->by_number[number % KEPT];

	if (down->number != number || !(down->down_us || down->up_us))
		*down = (struct timed_down){ number, .state = -1, .substate = -1 };
	return down;
}

void timed_edges_note(struct ports *ports, const struct link_notice *notice)
{
	struct timed_downs *downs =
		downs_of(port_by_link(ports, &(struct link_info){ .ifindex = notice->ifindex }));

	/* Equal times are of a flap that the driver noticed only when it was over. */
	if (!downs || notice->up_us == notice->down_us)
		return;

	struct timed_down *down = down_at(downs, notice->downs);

	down->down_us = notice->down_us;
	if (notice->state >= 0) {
		down->state = notice->state;
		down->substate = notice->substate;
	}
	down_at(downs, notice->downs - (notice->up_us < notice->down_us))->up_us = notice->up_us;
	downs->latest = notice->downs;
	downs->has_news = true;
}

static struct link_info state_after(const struct port *port, uint32_t downs, bool up)
{
	struct link_info link = port->link;

	link.downs = downs;
	link.up = up;
	return link;
}

static void record_down(struct port *port, const struct timed_down *down)
{
	struct link_info before = state_after(port, down->number - 1, true);
	struct link_info after = state_after(port, down->number, false);

	if (!port->link.up || port->link.downs != before.downs)
		link_on_state(port, &before, down->down_us, false);
	link_on_timed_state(port, &after, down->down_us);
}

/* As far as the down with that number, and with `is_over` to its end. */
static void record_until(struct port *port, struct timed_downs *downs, uint32_t last, bool is_over)
{
	int32_t ahead = (int32_t)(last - port->link.downs);

	if (!port->link.admin_up)
		return;
	for (int32_t left = MIN(ahead, KEPT - 1); left >= 0; left--) {
		struct timed_down *down = &downs->by_number[(last - left) % KEPT];

		if (down->number != last - left)
			continue;
		if (down->down_us && down->number != port->link.downs)
			record_down(port, down);
		if (down->up_us && down->number == port->link.downs && !port->link.up &&
		    (left || is_over) && down->up_us >= history_of(port)->down_us) {
			struct link_info after = state_after(port, down->number, true);

			link_on_timed_state(port, &after, down->up_us);
		}
	}
}

void timed_edges_lead_up_to(struct port *port, const struct link_info *link)
{
	struct timed_downs *downs = downs_of(port);
	/* The last down may then be planned, which only this state can tell. */
	bool is_changed = !link->admin_up || link->mtu != port->link.mtu;

	if (downs)
		record_until(port, downs, link->downs - is_changed, link->up || is_changed);
}

void timed_edges_on_quiet(struct ports *ports)
{
	if (!timed_edges_are_in_use(ports))
		return;
	PORTS_EACH(port, ports) {
		struct timed_downs *downs = downs_of(port);

		if (downs && downs->has_news) {
			downs->has_news = false;
			record_until(port, downs, downs->latest, true);
		}
	}
}

void timed_edges_explain(const struct port *port, struct down_evidence *evidence)
{
	const struct timed_downs *downs = downs_of(port);
	const struct timed_down *down = downs ? &downs->by_number[port->link.downs % KEPT] : NULL;

	if (down && down->down_us && down->number == port->link.downs && down->state >= 0) {
		evidence->state = down->state;
		evidence->substate = down->substate;
	}
}
