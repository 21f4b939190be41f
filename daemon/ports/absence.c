// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/absence.h"

#include <malloc.h>

#include "base/text.h"
#include "core/log.h"
#include "kernel/device.h"
#include "ports/description.h"
#include "ports/presence.h"

/* A port that is gone stays listed for so long, if it is among the latest so many. */
#define LISTED_FOR (10 * MINUTE)
#define MAX_LISTED 32
/* A driver that splits a port or reloads its firmware has no ports meanwhile. */
#define REBUILD_TIME MINUTE
/* rtnetlink tells of a removal before sysfs shows it, and before the ports of a split. */
#define SYSFS_LAG (2 * SECOND)

/* Such as a veth or a virtual function, which somebody may delete at any time. */
static bool is_virtual(const struct port *port)
{
	return !port->link.bus[0] || port->no_cable;
}

/* A BMC plugs its USB NIC in and out as it needs it. */
static bool may_be_missed(const struct port *port)
{
	return !text_equal(port->link.bus, "usb");
}

/* A driver that splits a port or reloads its firmware stays bound. InfiniBand has no split, and a
 * job does not outlive the other. */
static bool has_lost_device(const struct port *port)
{
	return link_can(&port->link, PORT_HAS_NETDEV) ? !device_has_driver(&port->link)
						      : !device_has_ports(&port->link);
}

/* The ports of a split all use their parent's optic. */
static bool has_child(const struct port *port, bool only_expected)
{
	ARRAY_EACH(other, port->optic->ports)
		if (text_equal((*other)->parent_id, port->origin.port_id) &&
		    (!only_expected || (*other)->present || (*other)->absence.missing))
			return true;
	return false;
}

/* A NIC whose bus address has changed is a new port, but udev may have given it the same name. So
 * is a virtual link that was renamed between two runs, but it has kept its index. A port that was
 * there before does not count: names such as eth3 move up when a NIC drops out. */
static bool has_successor(const struct port *port)
{
	PORTS_EACH(other, port->ports)
		if (other->present && other->is_new && !other->link.netns &&
		    is_virtual(other) == is_virtual(port) &&
		    (text_equal(other->origin.port, port->origin.port) ||
		     (port->link.ifindex && other->link.ifindex == port->link.ifindex)))
			return true;
	return false;
}

static bool is_elsewhere(const struct port *port, int64_t now_us)
{
	const struct absence *absence = &port->absence;

	if (!absence->elsewhere && link_can(&port->link, PORT_HAS_NETDEV) &&
	    now_us - absence->since_us < SYSFS_LAG)
		return false;
	return !absence->missing && !absence->accepted && !is_virtual(port) &&
	       !port->parent_id[0] && !has_child(port, false) && !port_is_changing(port, now_us) &&
	       device_has_ports(&port->link);
}

void port_remove(struct port *port, int64_t boot_us)
{
	port->present = port->link.up = false;
	port->link.kmod_id = 0;
	port->absence = (struct absence){
		.since_us = boot_us,
		.missing = !is_virtual(port) && may_be_missed(port) && has_lost_device(port),
	};
	port->absence.elsewhere = is_elsewhere(port, boot_us);
	port_describe(port, boot_us);
	port_save(port);
}

/* Ids are made in presence.c, as in "pci/0000:18:00.0/p1s3" or "net/veth0/p0". */
static void parse_id(const char *id, struct link_info *link, char parent_id[PORT_ID_SIZE])
{
	const char *device = strchr(id, '/'), *panel = strrchr(id, '/');

	parent_id[0] = '\0';
	if (device == panel || !strncmp(id, "net/", 4))
		return;
	snprintf(link->bus, sizeof(link->bus), "%.*s", (int)(device - id), id);
	snprintf(link->device, sizeof(link->device), "%.*s", (int)(panel - device - 1), device + 1);

	const char *child = panel + 1 + strspn(panel + 1, "p0123456789");

	if (*child == 's')
		snprintf(parent_id, PORT_ID_SIZE, "%.*s", (int)(child - id), id);
}

static bool is_still_selected(const struct ports *ports, const struct link_info *link,
			      const char *id, const char *parent_id)
{
	if (!ports->patterns[0])
		return link->bus[0] && !json_get_flag(saved_of(ports, id), "no_cable");
	return ports_select_name(ports, link->name) ||
	       (link->bus[0] && ports_select_id(ports, id)) || ports_select_name(ports, id) ||
	       (parent_id[0] && ports_select_id(ports, parent_id));
}

static bool engine_lets_go(const struct ports *ports, const char *id)
{
	struct origin origin = ports->recorder->host;

	TEXT_COPY(origin.port_id, id);
	return engine_forget(ports->recorder->engine, &origin);
}

static void recall_one(struct ports *ports, const char *id, enum port_kind kind)
{
	const json_t *saved = saved_of(ports, id);
	bool expected = json_get_flag(saved, "present") || json_get_flag(saved, "missing");
	char parent_id[PORT_ID_SIZE];
	struct link_info link = {};

	TEXT_COPY(link.name, json_get_text(saved, "name"));
	/* No network device has a slash in its name. */
	link.kind = strchr(link.name, '/') ? PORT_INFINIBAND : PORT_NETDEV;
	parse_id(id, &link, parent_id);
	if (!link.name[0] || link.kind != kind || port_by_id(ports, id))
		return;

	bool selected = is_still_selected(ports, &link, id, parent_id);

	/* A device that is there may yet bring its port back from another namespace. */
	if (!expected && (!selected || !link.bus[0]) && engine_lets_go(ports, id)) {
		saved_delete(ports, id);
		return;
	}

	struct port *port = selected ? port_recall(ports, id, parent_id) : NULL;

	if (!port)
		return;
	if (text_equal(json_get_text(saved, "boot_id"), port->origin.boot_id) &&
	    json_get_flag(saved, "present"))
		link.ifindex = json_get_integer(saved, "ifindex", 0);
	port->link = link;
	port->absence.missing = expected && may_be_missed(port) && !device_has_ports(&link);
	if (port->absence.missing && has_successor(port))
		port->absence = (struct absence){ port->absence.since_us, .accepted = true };
	if (port->absence.missing)
		log_warning("%s (%s) is missing", link.name, id);
	port->absence.elsewhere = is_elsewhere(port, clock_boot());
	port_record_recalled(port);
}

void absence_recall(struct ports *ports, enum port_kind kind)
{
	/* A copy, since the keys are used up on the way. */
	CLEANUP(json_decref) json_t *saved = json_copy(ports->recorder->saved);
	size_t prefix = strlen(PORT_KEY_PREFIX);
	const char *key;
	json_t *value;

	json_object_foreach(saved, key, value)
		if (!strncmp(key, PORT_KEY_PREFIX, prefix) && strlen(key + prefix) < PORT_ID_SIZE)
			recall_one(ports, key + prefix, kind);
}

/* A driver that is unloaded may remove its ports before it lets go of their NIC. One that stays
 * bound to a NIC that has died never brings them back. */
static bool has_gone_missing(const struct port *port, int64_t now_us)
{
	if (is_virtual(port) || !may_be_missed(port))
		return false;
	if (now_us - port->absence.since_us < REBUILD_TIME)
		return !has_child(port, false) && has_lost_device(port);
	return !port->parent_id[0] && !has_child(port, true) && !device_has_ports(&port->link);
}

/* A missing port can also return to another namespace, or be replaced. */
static void judge_again(struct port *port, int64_t now_us)
{
	struct absence *absence = &port->absence;

	absence->accepted |= absence->missing && has_successor(port);

	bool missing = !absence->accepted && (absence->missing ? !device_has_ports(&port->link)
							       : has_gone_missing(port, now_us));

	struct absence before = *absence;

	absence->missing = missing;
	absence->elsewhere = is_elsewhere(port, now_us);
	if (missing == before.missing && absence->elsewhere == before.elsewhere)
		return;
	port_describe(port, now_us);
	port_save(port);
}

static bool is_needed(const struct port *port, int64_t now_us)
{
	const struct port *parent = port_by_id(port->ports, port->parent_id);

	if (port->holds || has_child(port, false) || port_is_changing(port, now_us))
		return true;
	/* A degraded port is restored from what is known of all its children. */
	if (port->parent_id[0])
		return parent && engine_hold(port->ports->recorder->engine, &parent->origin);
	/* It is only in another namespace, and will want its baseline when it returns. */
	return !port->absence.accepted && device_has_ports(&port->link);
}

static int compare_ages(const void *a, const void *b)
{
	const struct port *left = *(struct port *const *)a, *right = *(struct port *const *)b;

	return COMPARE(right->absence.since_us, left->absence.since_us);
}

void absence_review(struct ports *ports, int64_t now_us)
{
	ARRAY_OF(struct port *) gone = {};
	size_t before = ports->by_id.count, listed = 0;

	PORTS_EACH(port, ports) {
		if (port->present)
			continue;
		judge_again(port, now_us);
		if (!is_needed(port, now_us))
			ARRAY_ADD(gone, port);
	}
	ARRAY_SORT(gone, compare_ages);
	ARRAY_EACH(each, gone) {
		struct port *port = *each;
		bool is_surplus = !port->absence.accepted && ++listed > MAX_LISTED;
		bool is_due = is_surplus || port->absence.accepted ||
			      now_us - port->absence.since_us >= LISTED_FOR;

		/* The link of a container often loses its carrier just before it is deleted. */
		if (is_surplus && is_virtual(port)
			    ? engine_discard(ports->recorder->engine, &port->origin)
			    : is_due && engine_forget(ports->recorder->engine, &port->origin)) {
			saved_delete(ports, port->origin.port_id);
			port_drop(port);
		}
	}
	ARRAY_CLEAR(gone);
	if (ports->by_id.count < before)
		(void)malloc_trim(0);
}

void absence_on_recalled(const struct recorder *recorder, const struct record *record)
{
	bool is_gone = record->type == RECORD_PORT
			       ? record->port.link == LINK_ABSENT
			       : record->type == RECORD_HEALTH && record->health.unused;

	if (is_gone && !saved_exists(recorder, record->origin.port_id))
		(void)engine_discard(recorder->engine, &record->origin);
}

void absence_on_stored(void *context, const struct record *record)
{
	if (record->type != RECORD_ACTION || record->action.action != ACTION_RESTORE ||
	    record->action.result != RESULT_DONE)
		return;

	struct port *port = port_by_id(context, record->origin.port_id);

	if (!port || !port->absence.missing)
		return;
	port->absence.missing = false;
	port->absence.accepted = true;
	port_save(port);
}
