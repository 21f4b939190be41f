// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/link.h"

#include "ports/absence.h"
#include "ports/phy.h"
#include "ports/presence.h"
#include "ports/snapshot.h"
#include "ports/timed_edges.h"

/* The kernel's notice of a down can wait for a second, and then for rtnl. */
#define NOTICE_LAG (1500 * MILLISECOND)
/* How long firmware may take to drop the link for a new mode, or a driver to rebuild queues. */
#define BOUNCE_TIME (5 * SECOND)

void link_record_edge(struct port *port, struct link_edge edge)
{
	static const enum timing timings[] = { [ZEROFLAP_TIMING_EDGE] = TIMING_EDGE,
					       [ZEROFLAP_TIMING_NOTICE] = TIMING_NOTICE,
					       [ZEROFLAP_TIMING_COUNTER] = TIMING_COUNTER };
	bool up = !port->link.up, inferred = edge.timing == ZEROFLAP_TIMING_COUNTER;
	bool ours = !up && port_is_changing(port, edge.boot_us);
	struct link_history *history = history_of(port);
	struct link_event event = {
		.timing =
			edge.timing < ARRAY_SIZE(timings) ? timings[edge.timing] : TIMING_UNSTATED,
		.count = inferred ? edge.count : 0,
		.since = { clock_moment(edge.since_us).wall, inferred },
		.down_ms = { (double)edge.outage_us / 1000, up && edge.outage_us >= 0 },
		.planned = edge.planned || ours,
		.provisional =
			(edge.provisional || (edge.awaits_count && !up && !edge.planned)) && !ours,
	};

	port->link.up = up;
	port->link_changes += up;
	history->planned = !up && event.planned;
	history->down_us = up || inferred ? 0 : edge.boot_us;
	history->provisional_downs += edge.provisional && !ours;
	phy_on_edge(port, edge.count, event.planned, edge.boot_us);
	PORT_SUBMIT(port, up ? RECORD_LINK_UP : RECORD_LINK_DOWN, edge.boot_us, .link = event);
}

/* Each notice of a reconfiguration excuses one down. */
static bool take_excuse(struct link_history *history, int64_t boot_us)
{
	bool excused = boot_us <= history->bounce_until_us;

	history->bounce_until_us = 0;
	return excused;
}

void link_record_flaps(struct port *port, struct link_edge edge)
{
	if (!edge.count)
		return;
	link_record_edge(port, edge);
	link_record_edge(port, edge);
}

/* `timing` is that of the last edge, unless the daemon was held up. */
static void on_state(struct port *port, const struct link_info *link, int64_t boot_us,
		     enum zeroflap_timing timing)
{
	bool noticed = timing != ZEROFLAP_TIMING_COUNTER, exact = timing == ZEROFLAP_TIMING_EDGE;
	struct link_history *history = history_of(port);
	int32_t downs = (int32_t)(link->downs - port->link.downs);
	int64_t stalled_us = link->kmod_id || exact ? 0 : stall_began(&port->ports->stall, boot_us);
	struct link_edge edge = { .timing = ZEROFLAP_TIMING_COUNTER,
				  .boot_us = boot_us,
				  .since_us = MIN(MAX(history->seen_us, stalled_us), boot_us),
				  .outage_us = -1 };
	bool recent = noticed && !stalled_us;
	bool falls = port->link.up && !link->up, changes = port->link.up != link->up;

	/* It was overtaken by a later state. */
	if (downs < 0 || (noticed && falls && !downs && link->admin_up))
		return;

	bool resized = link->mtu && port->link.mtu && link->mtu != port->link.mtu;
	/* Drivers toggle the carrier freely while they open, also after a reset. */
	uint32_t flaps = port->link.admin_up && !phy_is_resetting(port) ? MAX(downs - falls, 0) : 0;
	bool wants_snapshot = link->admin_up && !link->kmod_id;
	bool excused = downs && link->admin_up && (take_excuse(history, boot_us) || resized);

	if (link->admin_up)
		port_follow(port, link, boot_us);

	edge.awaits_count = wants_snapshot && phy_has_count(port);
	/* Of several downs, the one that a reconfiguration caused is the last. */
	edge.count = flaps - (flaps && excused && !falls);
	link_record_flaps(port, edge);
	edge.count = flaps - edge.count;
	edge.planned = true;
	link_record_flaps(port, edge);

	if (changes) {
		edge.count = 1;
		edge.timing = recent ? timing : ZEROFLAP_TIMING_COUNTER;
		edge.planned = falls ? excused || !link->admin_up : history->planned;
		edge.outage_us = recent && history->down_us ? boot_us - history->down_us : -1;
		link_record_edge(port, edge);
	}
	if (!link->admin_up)
		port_follow(port, link, boot_us);

	port->link.downs = link->downs;
	/* More notices may have waited behind this one. */
	history->seen_us = noticed && stalled_us ? edge.since_us : boot_us;
	history->in_step = true;
	if (downs || changes)
		port_save(port);
	if ((flaps || falls) && wants_snapshot) {
		/* Its notice may have come late, and a sample since then has the flags. */
		snapshot_on_down(port, (stalled_us ?: boot_us) - (exact ? 0 : NOTICE_LAG));
		port->ports->want_snapshot(port->ports->context, port);
	}
}

void link_on_state(struct port *port, const struct link_info *link, int64_t boot_us, bool noticed)
{
	on_state(port, link, boot_us, noticed ? ZEROFLAP_TIMING_NOTICE : ZEROFLAP_TIMING_COUNTER);
}

void link_on_timed_state(struct port *port, const struct link_info *link, int64_t boot_us)
{
	on_state(port, link, boot_us, ZEROFLAP_TIMING_EDGE);
}

bool link_on_phy_count(struct port *port, double count, int64_t read_us)
{
	if (!phy_on_count(port, count, read_us))
		return false;

	struct unseen_downs unseen = phy_unseen(port);

	link_record_flaps(port, (struct link_edge){ ZEROFLAP_TIMING_COUNTER, unseen.until_us,
						    unseen.since_us, -1, .count = unseen.count });
	return true;
}

void link_on_detached(struct port *port, const struct link_info *link, int64_t boot_us)
{
	/* The kernel holds back its notice until the device is in service again. */
	if (!port->link.kmod_id && port->link.up && !link->up &&
	    (int32_t)(link->downs - port->link.downs) > 0)
		link_on_state(port, link, boot_us, false);
	else
		phy_on_snapshot(port, &(struct down_evidence){ -1, -1, NAN, .detached = true },
				false, 0, boot_us);
}

static void on_snapshot(struct port *port, const struct down_evidence *evidence, int64_t read_us,
			int64_t boot_us)
{
	history_of(port)->provisional_downs = 0;
	snapshot_record(port, evidence, read_us, boot_us);
}

static bool is_edge(const struct kmod_event *event)
{
	return event->type == ZEROFLAP_EVENT_TYPE_LINK_DOWN ||
	       event->type == ZEROFLAP_EVENT_TYPE_LINK_UP;
}

static struct link_info state_before(const struct kmod_event *event)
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

static void on_edge(struct port *port, const struct kmod_event *event)
{
	struct link_edge edge = { event->timing,
				  event->boot_us,
				  event->since_us,
				  event->down_us,
				  event->count,
				  event->planned,
				  .provisional = event->provisional };
	struct link_history *history = history_of(port);
	int32_t new_downs = (int32_t)(event->link.downs - port->link.downs);
	bool up = event->link.up;

	/* rtnetlink told of it while the kernel module was being picked up. */
	if (up == port->link.up || new_downs < (!up && !event->planned))
		return;

	if (up) {
		edge.planned |= history->planned;
	} else if (!edge.planned && edge.count == 1) {
		/* The notice of a reconfiguration can overtake the down that it caused. */
		bool overtaken = edge.provisional && edge.boot_us <= history->reconfigured_us &&
				 edge.boot_us > history->reconfigured_us - BOUNCE_TIME;
		/* Without the probe, a down is as vague as it is without the kernel module. */
		bool may_be_excused =
			!history->bounce_is_past || edge.timing != ZEROFLAP_TIMING_EDGE;

		edge.planned = overtaken || (may_be_excused && take_excuse(history, edge.boot_us));
		edge.provisional &= !edge.planned;
	}
	if (!up) {
		snapshot_on_down(port, edge.boot_us);
		history->down_seq = event->seq;
	}

	if (up)
		port_follow(port, &event->link, event->boot_us);
	link_record_edge(port, edge);
	port_follow(port, &event->link, event->boot_us);
	port->link.downs = event->link.downs;
	history->seen_us = event->boot_us;
	port_save(port);
}

void link_on_event(struct ports *ports, const struct kmod_event *event, bool nothing_missed)
{
	struct link_info before = state_before(event);
	struct port *port = port_obtain(ports, &before, nothing_missed);

	if (!port)
		return;
	if (!history_of(port)->in_step || !port->link.kmod_id) {
		port->link.kmod_id = event->link.kmod_id;
		link_on_state(port, &before, event->boot_us, false);
	}

	if (is_edge(event)) {
		on_edge(port, event);
	} else if (event->type == ZEROFLAP_EVENT_TYPE_SNAPSHOT) {
		/* It is stamped as it ends, and another down may have come since it began. */
		on_snapshot(port, &event->evidence,
			    event->down_seq == history_of(port)->down_seq ? event->boot_us : 0,
			    event->boot_us);
	} else if (event->type == ZEROFLAP_EVENT_TYPE_PORT_DEL) {
		port_remove(port, event->boot_us);
	} else if ((int32_t)(event->link.downs - port->link.downs) >= 0) {
		/* The kernel module ignores what a driver does to a closed port's carrier. */
		port->link.downs = event->link.downs;
		port_follow(port, &event->link, event->boot_us);
		port_save(port);
	}
}

void link_on_overflow(struct port *port, int64_t boot_us)
{
	struct link_history *history = history_of(port);
	struct gap_record gap = { .since = KNOWN(clock_moment(MIN(history->seen_us, boot_us)).wall),
				  .lost = LOST_EXACT_TIMES,
				  .why_code = GAP_LOG_OVERFLOW,
				  .why = "the kernel's event log overflowed" };

	history->in_step = false;
	PORT_SUBMIT(port, RECORD_GAP, boot_us, .gap = gap);
}

void link_on_snapshot(struct port *port, const struct down_evidence *evidence, int64_t boot_us)
{
	struct down_evidence explained = *evidence;

	timed_edges_explain(port, &explained);
	on_snapshot(port, &explained, boot_us, boot_us);
}

void link_on_reconfiguration(struct ports *ports, const struct reconfiguration *notice,
			     int64_t boot_us)
{
	struct port *port = port_by_link(ports, &(struct link_info){ .ifindex = notice->ifindex });

	if (!port)
		return;

	struct link_history *history = history_of(port);

	history->reconfigured_us = boot_us;
	port->link_changes++;
	if (history->provisional_downs) {
		PORT_SUBMIT(port, RECORD_RECONFIGURE, boot_us,
			    .reconfigure = { .what = notice->what,
					     .count = history->provisional_downs });
		history->provisional_downs = 0;
		history->planned = !port->link.up;
		port_save(port);
	} else if (notice->bounces_later || notice->always_bounces) {
		history->bounce_is_past = !notice->bounces_later;
		history->bounce_until_us =
			boot_us + (notice->bounces_later ? BOUNCE_TIME : NOTICE_LAG);
	}
}
