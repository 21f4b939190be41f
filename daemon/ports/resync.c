// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/resync.h"

#include <inttypes.h>

#include "core/log.h"
#include "ports/absence.h"
#include "ports/link.h"
#include "ports/presence.h"
#include "ports/timed_edges.h"

#define CURSOR_KEY "module"

void resync_load(struct resync *resync)
{
	const json_t *cursor = json_object_get(resync->ports->recorder->saved, CURSOR_KEY);

	resync->epoch = json_get_integer(cursor, "epoch", 0);
	resync->seq = json_get_integer(cursor, "seq", 0);
}

static void save_cursor(const struct resync *resync)
{
	recorder_save(resync->ports->recorder, CURSOR_KEY,
		      json_pack("{sI sI}", "epoch", (json_int_t)resync->epoch, "seq",
				(json_int_t)resync->seq));
}

bool resync_on_event(struct resync *resync, const struct kmod_event *event)
{
	if (event->epoch != resync->epoch || event->seq <= resync->seq)
		return true;
	if (event->seq > resync->seq + 1)
		return false;
	resync->seq = event->seq;
	link_on_event(resync->ports, event, false);
	save_cursor(resync);
	return true;
}

void resync_on_link(struct resync *resync, const struct link_info *link, int64_t boot_us,
		    bool noticed)
{
	struct ports *ports = resync->ports;
	struct port *known = port_by_link(ports, link);

	/* The kernel module's own event is on its way, with the ids that follow a port anywhere. */
	if (!known && noticed && ports->kmod_family && link->physical)
		return;

	struct port *port = known ?: port_obtain(ports, link, false);

	if (!port || port->link.kmod_id)
		return;
	timed_edges_lead_up_to(port, link);
	link_on_state(port, link, boot_us, noticed);
	if (ports->kmod_family)
		resync->offer(resync->context, link->ifindex);
}

static void record_overflow(struct ports *ports, const struct kmod_event *next)
{
	log_warning("the kernel overwrote %" PRIu64
		    " events before they were read; downs among them are inferred",
		    next->lost);
	PORTS_EACH(port, ports)
		if (port->link.kmod_id)
			link_on_overflow(port, next->boot_us);
}

static bool has_event_for(const struct catch_up *found, uint32_t kmod_id)
{
	ARRAY_EACH(event, found->events)
		if (event->link.kmod_id == kmod_id)
			return true;
	return false;
}

static bool lists(const struct link_list *list, const struct port *port)
{
	ARRAY_EACH(link, *list)
		if (port_by_link(port->ports, link) == port)
			return true;
	return false;
}

static bool has_vanished(const struct catch_up *found, const struct port *port)
{
	if (!port->present || !link_can(&port->link, PORT_NOTIFIES) ||
	    (found->family && lists(&found->kmod_ports, port)))
		return false;
	return port->link.kmod_id ? !has_event_for(found, port->link.kmod_id)
				  : !lists(&found->links, port);
}

static void replay(struct resync *resync, const struct catch_up *found, bool nothing_missed)
{
	struct ports *ports = resync->ports;

	resync->epoch = found->epoch;
	resync->seq = found->seq;
	ARRAY_EACH(event, found->events) {
		if (event->lost)
			record_overflow(ports, event);
		nothing_missed &= !event->lost;
		resync->seq = event->seq;
		link_on_event(ports, event, nothing_missed);
	}
	save_cursor(resync);

	/* An event is newer than the list. */
	ARRAY_EACH(link, found->kmod_ports) {
		struct port *port = has_event_for(found, link->kmod_id)
					    ? NULL
					    : port_obtain(ports, link, nothing_missed);

		if (port) {
			port->link.kmod_id = link->kmod_id;
			link_on_state(port, link, found->kmod_ports_us, false);
		}
	}
}

void resync_catch_up(struct resync *resync, const struct catch_up *found)
{
	struct ports *ports = resync->ports;
	bool same_load = found->family && found->epoch == resync->epoch;

	ports->catching_up_us = clock_boot();
	ports->kmod_family = found->family;
	PORTS_EACH(port, ports)
		if (!same_load)
			port->link.kmod_id = 0;
	PORTS_EACH(port, ports)
		if (has_vanished(found, port))
			port_remove(port, found->links_us);
	if (found->family)
		replay(resync, found, same_load);
	ARRAY_EACH(link, found->links)
		if (!found->family || !link->physical || port_by_link(ports, link))
			resync_on_link(resync, link, found->links_us, false);
	if (!resync->has_caught_up)
		absence_recall(ports, PORT_NETDEV);
	resync->has_caught_up = true;
	ports->catching_up_us = 0;
}
