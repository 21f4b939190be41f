// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/presence.h"

#include "base/text.h"
#include "core/log.h"
#include "kernel/device.h"
#include "model/infiniband.h"
#include "ports/description.h"

struct link_history *history_of(const struct port *port)
{
	static const struct state_type type = { .size = sizeof(struct link_history) };

	return port_state(port, &type);
}

/* The id of the port itself, or of the port that it is a split's child of. */
static void make_whole_id(const struct link_info *link, char id[PORT_ID_SIZE])
{
	int on_panel = device_panel_name(link).port;
	CLEANUP(free)
	char *raw = must_format("%s/%s/p%u", link->bus[0] ? link->bus : "net",
				link->bus[0] ? link->device : link->name,
				on_panel >= 0 ? (unsigned)on_panel : link->number);

	text_copy(id, PORT_ID_SIZE, raw);
}

static void make_id(const struct ports *ports, const struct link_info *link, char id[PORT_ID_SIZE])
{
	char raw[PORT_ID_SIZE + PORT_NAME_SIZE];

	make_whole_id(link, raw);
	if (device_panel_name(link).child >= 0)
		TEXT_APPEND(raw, "s%d", device_panel_name(link).child);
	text_copy(id, PORT_ID_SIZE, raw);

	/* Some drivers give all their ports the same number, and a representor has its uplink's. */
	if (device_is_representor(link) ||
	    (port_by_id(ports, id) && port_by_id(ports, id)->present)) {
		TEXT_APPEND(raw, "-%s", link->name);
		text_copy(id, PORT_ID_SIZE, raw);
	}
}

bool ports_select_id(const struct ports *ports, const char *id)
{
	return port_by_id(ports, id) || ports_select_name(ports, id) ||
	       ports_select_name(ports, json_get_text(saved_of(ports, id), "first_name")) ||
	       ports_select_rdma(ports, json_get_text(saved_of(ports, id), "rdma"));
}

/* A pattern such as "enp*" is meant for the uplinks, after which representors are named. Nor is
 * "mlx5*" meant for virtual functions. */
static bool is_named(const struct ports *ports, const struct link_info *link, const char *id)
{
	for (const char *const *pattern = ports->patterns; *pattern; pattern++)
		if (text_equal(*pattern, id) || (!link->netns && text_equal(*pattern, link->name)))
			return true;
	return ports_select_rdma(ports, link->name);
}

/* The RDMA port over a network device, if a pattern names it. Otherwise the name is empty. */
static struct link_info selected_rdma(const struct ports *ports, const struct link_info *link)
{
	char folder[RDMA_FOLDER_SIZE] = "";
	struct link_info rdma = {};

	if (ports->patterns[0] && link->physical && link_can(link, PORT_HAS_NETDEV))
		device_find_rdma(link, folder);
	if (folder[0] && !device_is_infiniband(folder))
		device_describe_rdma(folder, &rdma);
	return ports_select_rdma(ports, rdma.name) ? rdma : (struct link_info){};
}

static bool is_selected(const struct ports *ports, const struct link_info *link, const char *id,
			const char *parent_id)
{
	if (device_is_representor(link) ||
	    (!link_can(link, PORT_HAS_NETDEV) && link->physical && !device_has_cable(link)))
		return is_named(ports, link, id);
	if (!ports->patterns[0])
		return device_has_cable(link);
	return (!link->netns && ports_select_name(ports, link->name)) ||
	       ports_select_id(ports, id) || (parent_id[0] && ports_select_id(ports, parent_id)) ||
	       selected_rdma(ports, link).name[0];
}

bool ports_select(const struct ports *ports, const struct link_info *link)
{
	char id[PORT_ID_SIZE];

	make_id(ports, link, id);

	const struct port *known = port_by_id(ports, id);

	return known ? !known->present : is_selected(ports, link, id, "");
}

/* One time for a whole catch-up, so that the engine waits for its end however long it takes. */
static int64_t found_at(const struct ports *ports)
{
	return ports->catching_up_us ?: clock_boot();
}

/* What the last run saved is used only once. */
static void record_found(struct port *port)
{
	saved_discard(port->ports, port->origin.port_id);
	port_describe(port, found_at(port->ports));
	port_save(port);
}

static void record_gap(struct port *port, int64_t heard, enum lost lost)
{
	struct moment_us now = clock_moment(found_at(port->ports));
	struct gap_record gap = { .since = KNOWN(MIN(heard, now.wall)),
				  .lost = lost,
				  .why_code = GAP_DAEMON_STOPPED,
				  .why = "daemon stopped" };

	if (heard)
		PORT_SUBMIT(port, RECORD_GAP, now.boot, .gap = gap);
}

/* The kernel's counters go on from one run to the next as long as it is the same device. */
static void resume(struct port *port, const json_t *saved, bool nothing_missed)
{
	struct link_history *history = history_of(port);
	int64_t heard = saved_last_heard(port->ports, saved);
	struct moment_us now = clock_moment(found_at(port->ports));
	uint32_t downs = json_get_integer(saved, "downs", 0);

	record_gap(port, heard, nothing_missed ? LOST_SAMPLES : LOST_ANYTHING);
	if (!json_get_flag(saved, "present") ||
	    !text_equal(json_get_text(saved, "boot_id"), port->origin.boot_id) ||
	    (!nothing_missed && json_get_integer(saved, "ifindex", -1) != port->link.ifindex) ||
	    (int32_t)(port->link.downs - downs) < 0)
		return;

	port->link.downs = downs;
	port->link.up = json_get_flag(saved, "up");
	port->link.admin_up = json_get_flag(saved, "admin_up");
	history->planned = json_get_flag(saved, "planned");
	history->down_us = json_get_integer(saved, "down_us", 0);
	history->seen_us = MAX(heard - (now.wall - now.boot), 1);
	history->in_step = nothing_missed;
}

struct port *port_recall(struct ports *ports, const char *id, const char *parent_id)
{
	const json_t *saved = saved_of(ports, id);
	const char *name = json_get_text(saved, "name");
	struct port *port = name && !port_by_id(ports, id) ? port_add(ports, id, parent_id) : NULL;

	if (!port)
		return NULL;
	TEXT_COPY(port->origin.port, name);
	TEXT_COPY(port->first_name, json_get_text(saved, "first_name"));
	TEXT_COPY(port->first_rdma, json_get_text(saved, "rdma"));
	port->no_cable = json_get_flag(saved, "no_cable");
	port->absence = (struct absence){ .since_us = found_at(ports),
					  .accepted = json_get_flag(saved, "accepted") };
	return port;
}

void port_record_recalled(struct port *port)
{
	const json_t *saved = saved_of(port->ports, port->origin.port_id);

	if (json_get_flag(saved, "present"))
		record_gap(port, saved_last_heard(port->ports, saved), LOST_ANYTHING);
	record_found(port);
}

/* A port that was split during an earlier run keeps its name, its history and its hold. */
static void recall_parent(struct ports *ports, const char *id, const struct link_info *child)
{
	struct port *parent = port_recall(ports, id, "");

	if (!parent)
		return;
	TEXT_COPY(parent->link.bus, child->bus);
	TEXT_COPY(parent->link.device, child->device);
	record_found(parent);
}

static void arrive(struct port *port, const struct link_info *link, bool nothing_missed)
{
	const json_t *saved = saved_of(port->ports, port->origin.port_id);
	const char *name_at_home = link->netns ? json_get_text(saved, "first_name") : NULL;
	struct link_history *history = history_of(port);

	/* It may be back as a part of another width. */
	if (port->parent_id[0])
		port_forget_nic(port);
	port->link = *link;
	port->present = true;
	port->is_new = !saved && !port->first_name[0];
	port->no_cable = !device_has_cable(link);
	port->absence = (struct absence){};
	port->has_facts = false;
	port->arrivals++;
	port->link_changes++;
	TEXT_COPY(port->origin.port, link->name);
	if (!port->first_name[0])
		TEXT_COPY(port->first_name, name_at_home ?: link->name);
	if (!port->first_rdma[0])
		TEXT_COPY(port->first_rdma, selected_rdma(port->ports, link).name);

	history->in_step = true;
	history->planned = !link->admin_up;
	history->seen_us = clock_boot();
	history->down_us = 0;
	resume(port, saved, nothing_missed);
	record_found(port);
}

/* Release 0.1.0 watched representors, and one that is remembered as up would pass for a link. */
static void forget_representor(struct ports *ports, const char *id)
{
	struct origin origin = ports->recorder->host;

	TEXT_COPY(origin.port_id, id);
	if (saved_of(ports, id) && engine_discard(ports->recorder->engine, &origin))
		saved_delete(ports, id);
}

struct port *port_obtain(struct ports *ports, const struct link_info *link, bool nothing_missed)
{
	struct port *port = port_by_link(ports, link);
	char id[PORT_ID_SIZE], parent_id[PORT_ID_SIZE] = "";

	if (port)
		return port;
	make_id(ports, link, id);
	if (device_panel_name(link).child >= 0)
		make_whole_id(link, parent_id);

	port = port_by_id(ports, id);
	if (port ? port->present : !is_selected(ports, link, id, parent_id)) {
		if (!port && device_is_representor(link))
			forget_representor(ports, id);
		return NULL;
	}
	if (!port) {
		recall_parent(ports, parent_id, link);
		port = port_add(ports, id, parent_id);
	}
	if (port)
		arrive(port, link, nothing_missed);
	else
		log_warning("%s: not watched, since there are %d ports already", link->name,
			    MAX_PORTS);
	return port;
}

void port_follow(struct port *port, const struct link_info *link, int64_t boot_us)
{
	struct link_info before = port->link;

	port->link = *link;
	port->link.up = before.up;
	port->link.downs = before.downs;
	port->link.mtu = link->mtu ?: before.mtu;
	/* Where only sysfs names the device, the last notices of a link that is gone lack it. */
	if (!link->bus[0]) {
		TEXT_COPY(port->link.bus, before.bus);
		TEXT_COPY(port->link.device, before.device);
		port->link.physical = before.physical;
		port->link.number = before.number;
	}
	if (before.admin_up == link->admin_up && before.netns == link->netns &&
	    before.ifindex == link->ifindex && text_equal(before.name, link->name))
		return;
	TEXT_COPY(port->origin.port, link->name);
	port_describe(port, boot_us);
	port_save(port);
}
