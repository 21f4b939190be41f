// SPDX-License-Identifier: GPL-2.0-or-later
#include "collect/link.h"

#include "clock.h"
#include "collect/schedule.h"
#include "collect/snapshot.h"
#include "recorder.h"

/* The kernel's notice of a down can wait for a second, and then for rtnl. */
#define NOTICE_LAG (1500 * MILLISECOND)
/* How long firmware may take to drop the link for a new mode, and a driver to rebuild its queues.
 */
#define BOUNCE_TIME (5 * SECOND)

static const char *const timing_names[] = {
	[ZEROFLAP_TIMING_EDGE] = "edge",
	[ZEROFLAP_TIMING_NOTICE] = "notice",
	[ZEROFLAP_TIMING_COUNTER] = "counter",
};

struct edge {
	enum zeroflap_timing timing;
	int64_t boot_us, since_us;
	int64_t outage_us; /* -1 if unknown */
	uint32_t count;
	bool planned, provisional;
};

/* Record an edge away from the port's present state. */
static void record_edge(struct manager *manager, struct port *port, struct edge edge)
{
	bool up = !port->link.up, inferred = edge.timing == ZEROFLAP_TIMING_COUNTER;
	struct record *record =
		port_record(port, up ? RECORD_LINK_UP : RECORD_LINK_DOWN, edge.boot_us);

	if (!up && port_is_changing(manager, port, edge.boot_us)) {
		edge.planned = true;
		edge.provisional = false;
	}
	json_put_text(record->body, "timing",
		      edge.timing < ARRAY_SIZE(timing_names) ? timing_names[edge.timing] : NULL);
	if (inferred) {
		json_put_integer(record->body, "count", edge.count);
		json_put_time(record->body, "since", clock_moment(edge.since_us).wall);
	}
	if (up && edge.outage_us >= 0)
		json_put_number(record->body, "down_ms", (double)edge.outage_us / 1000);
	json_put_flag(record->body, "planned", edge.planned);
	json_put_flag(record->body, "provisional", edge.provisional);

	port->link.up = up;
	port->planned = !up && edge.planned;
	port->down_us = up || inferred ? 0 : edge.boot_us;
	port->unsettled += edge.provisional;
	port->refresh |= up;
	recorder_submit(manager, record);
}

/* Each notice of a reconfiguration excuses one down. */
static bool take_excuse(struct port *port, int64_t boot_us)
{
	bool excused = boot_us <= port->bounce_until_us;

	port->bounce_until_us = 0;
	return excused;
}

static void record_flaps(struct manager *manager, struct port *port, struct edge edge)
{
	if (!edge.count)
		return;
	record_edge(manager, port, edge);
	record_edge(manager, port, edge);
}

void link_on_state(struct manager *manager, struct port *port, const struct link_info *link,
		   int64_t boot_us, bool noticed)
{
	int32_t downs = (int32_t)(link->downs - port->link.downs);
	struct edge edge = { ZEROFLAP_TIMING_COUNTER, boot_us, port->seen_us, -1, 1, false, false };
	bool falls = port->link.up && !link->up, changes = port->link.up != link->up;

	/* It was overtaken by a later state. */
	if (downs < 0 || (noticed && falls && !downs && link->admin_up))
		return;

	bool resized = link->mtu && port->link.mtu && link->mtu != port->link.mtu;
	/* Drivers toggle the carrier freely while they open. */
	uint32_t flaps = port->link.admin_up ? MAX(downs - falls, 0) : 0;
	bool excused = downs && link->admin_up && (take_excuse(port, boot_us) || resized);

	if (link->admin_up)
		port_follow(manager, port, link, boot_us);

	/* Of several downs, the one that a reconfiguration caused is the last. */
	edge.count = flaps - (flaps && excused && !falls);
	record_flaps(manager, port, edge);
	edge.count = flaps - edge.count;
	edge.planned = true;
	record_flaps(manager, port, edge);

	if (changes) {
		edge.count = 1;
		edge.timing = noticed ? ZEROFLAP_TIMING_NOTICE : ZEROFLAP_TIMING_COUNTER;
		edge.planned = falls ? excused || !link->admin_up : port->planned;
		edge.outage_us = noticed && port->down_us ? boot_us - port->down_us : -1;
		record_edge(manager, port, edge);
	}
	if (!link->admin_up)
		port_follow(manager, port, link, boot_us);

	port->link.downs = link->downs;
	port->seen_us = boot_us;
	port->in_step = true;
	if (downs || changes)
		port_save(manager, port);
	if ((flaps || falls) && link->admin_up && link->ifindex && !link->module_id)
		schedule_snapshot(manager, port);
}

static bool is_edge(const struct module_event *event)
{
	return event->type == ZEROFLAP_EVENT_TYPE_LINK_DOWN ||
	       event->type == ZEROFLAP_EVENT_TYPE_LINK_UP;
}

static struct link_info state_before(const struct module_event *event)
{
	struct link_info before = event->link;

	if (!is_edge(event))
		return before;
	before.up = !before.up;
	before.admin_up = true;
	/* Closing a port need not move the counter; assume that it did. */
	if (before.up)
		before.downs -= MIN(event->count, before.downs);
	return before;
}

static void on_edge(struct manager *manager, struct port *port, const struct module_event *event)
{
	struct edge edge = { event->timing, event->boot_us, event->since_us,   event->down_us,
			     event->count,  event->planned, event->provisional };
	int32_t new_downs = (int32_t)(event->link.downs - port->link.downs);
	bool up = event->link.up;

	/* rtnetlink told of it while the module was being picked up. */
	if (up == port->link.up || new_downs < (!up && !event->planned))
		return;

	if (up) {
		edge.planned |= port->planned;
	} else if (!edge.planned && edge.count == 1) {
		/* The notice of a reconfiguration can overtake the down that it caused. */
		bool overtaken = edge.provisional && edge.boot_us <= port->reconfigured_us &&
				 edge.boot_us > port->reconfigured_us - BOUNCE_TIME;
		/* Without the probe, a down is as vague as it is without the module. */
		bool may_be_excused = !port->bounce_is_past || edge.timing != ZEROFLAP_TIMING_EDGE;

		edge.planned = overtaken || (may_be_excused && take_excuse(port, edge.boot_us));
		edge.provisional &= !edge.planned;
	}
	if (!up)
		snapshot_on_down(port, edge.boot_us);

	if (up)
		port_follow(manager, port, &event->link, event->boot_us);
	record_edge(manager, port, edge);
	port_follow(manager, port, &event->link, event->boot_us);
	port->link.downs = event->link.downs;
	port->seen_us = event->boot_us;
	port_save(manager, port);
}

void link_on_event(struct manager *manager, const struct module_event *event, bool nothing_missed)
{
	struct link_info before = state_before(event);
	struct port *port = port_obtain(manager, &before, nothing_missed);

	schedule_charge(manager, event->held_us, event->boot_us);
	if (!port)
		return;
	if (!port->in_step || !port->link.module_id) {
		port->link.module_id = event->link.module_id;
		link_on_state(manager, port, &before, event->boot_us, false);
	}

	if (is_edge(event)) {
		on_edge(manager, port, event);
	} else if (event->type == ZEROFLAP_EVENT_TYPE_SNAPSHOT) {
		snapshot_record(manager, port, &event->evidence, event->boot_us);
	} else if (event->type == ZEROFLAP_EVENT_TYPE_PORT_DEL) {
		port_remove(manager, port, event->boot_us);
	} else if ((int32_t)(event->link.downs - port->link.downs) >= 0) {
		/* The module has passed over what the driver did to the carrier while closed. */
		port->link.downs = event->link.downs;
		port_follow(manager, port, &event->link, event->boot_us);
		port_save(manager, port);
	}
}

void link_on_reconfiguration(struct manager *manager, const struct reconfiguration *notice)
{
	struct port *port =
		notice->ifindex
			? port_by_link(manager, &(struct link_info){ .ifindex = notice->ifindex })
			: NULL;
	int64_t now = clock_boot();

	if (!port)
		return;
	port->reconfigured_us = now;
	port->refresh = true;

	if (port->unsettled) {
		struct record *record = port_record(port, RECORD_RECONFIGURE, now);

		json_put_text(record->body, "what", notice->what);
		json_put_integer(record->body, "count", port->unsettled);
		port->unsettled = 0;
		port->planned = !port->link.up;
		recorder_submit(manager, record);
	} else if (notice->bounces_later || notice->always_bounces) {
		port->bounce_is_past = !notice->bounces_later;
		port->bounce_until_us = now + (notice->bounces_later ? BOUNCE_TIME : NOTICE_LAG);
	}
}
