// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/presence.h"

#include <fnmatch.h>

#include "base/text.h"
#include "core/log.h"
#include "kernel/device.h"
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

	/* Some drivers give all their ports the same number. */
	if (port_by_id(ports, id) && port_by_id(ports, id)->present) {
		TEXT_APPEND(raw, "-%s", link->name);
		text_copy(id, PORT_ID_SIZE, raw);
	}
}

struct saved_key {
	char text[PORT_ID_SIZE + 8];
};

static struct saved_key key_of(const char *id)
{
	struct saved_key key = { "" };

	TEXT_APPEND(key.text, PORT_KEY_PREFIX "%s", id);
	return key;
}

static const json_t *saved_of(const struct ports *ports, const char *id)
{
	return json_object_get(ports->recorder->saved, key_of(id).text);
}

static bool matches(const struct ports *ports, const char *name)
{
	for (const char *const *pattern = ports->patterns; name && *pattern; pattern++)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return false;
}

/* By its id, or by the name under which an earlier run selected it. */
static bool is_wanted(const struct ports *ports, const char *id)
{
	return port_by_id(ports, id) || matches(ports, id) ||
	       matches(ports, json_get_text(saved_of(ports, id), "first_name"));
}

static bool is_selected(const struct ports *ports, const struct link_info *link, const char *id,
			const char *parent_id)
{
	if (!ports->patterns[0])
		return device_has_cable(link);
	return (!link->netns && matches(ports, link->name)) || is_wanted(ports, id) ||
	       (parent_id[0] && is_wanted(ports, parent_id));
}

void port_save(const struct port *port)
{
	json_t *saved = must(json_object());

	json_put_text(saved, "name", port->origin.port);
	json_put_text(saved, "first_name", port->first_name);
	json_put_text(saved, "boot_id", port->origin.boot_id);
	json_put_flag(saved, "present", port->present);
	json_put_integer(saved, "ifindex", port->link.ifindex);
	json_put_integer(saved, "downs", port->link.downs);
	json_put_flag(saved, "up", port->link.up);
	json_put_flag(saved, "admin_up", port->link.admin_up);
	json_put_flag(saved, "planned", history_of(port)->planned);
	json_put_integer(saved, "down_us", history_of(port)->down_us);
	recorder_save(port->ports->recorder, key_of(port->origin.port_id).text, saved);
}

/* One time for a whole catch-up, so that the engine waits for its end however long it takes. */
static int64_t found_at(const struct ports *ports)
{
	return ports->catching_up_us ?: clock_boot();
}

/* What the last run saved is used only once. */
static void record_found(struct port *port)
{
	json_object_del(port->ports->recorder->saved, key_of(port->origin.port_id).text);
	port_describe(port, found_at(port->ports));
	port_save(port);
}

/* The kernel's counters go on from one run to the next as long as it is the same device. */
static void resume(struct port *port, const json_t *saved, bool nothing_missed)
{
	struct link_history *history = history_of(port);
	int64_t alive = json_get_integer(port->ports->recorder->saved, "alive", 0);
	int64_t heard = MAX(json_get_integer(saved, "heard", 0),
			    json_get_flag(saved, "present") ? alive : 0);
	struct moment_us now = clock_moment(found_at(port->ports));
	uint32_t downs = json_get_integer(saved, "downs", 0);
	struct gap_record gap = { .since = KNOWN(MIN(heard, now.wall)),
				  .lost = nothing_missed ? LOST_SAMPLES : LOST_ANYTHING,
				  .why_code = GAP_DAEMON_STOPPED,
				  .why = "daemon stopped" };

	if (heard)
		PORT_SUBMIT(port, RECORD_GAP, now.boot, .gap = gap);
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

/* A port that was split during an earlier run keeps its name, its history and its hold. */
static void recall_parent(struct ports *ports, const char *id)
{
	const json_t *saved = saved_of(ports, id);
	const char *name = json_get_text(saved, "name");
	struct port *parent = name && !port_by_id(ports, id) ? port_add(ports, id, "") : NULL;

	if (!parent)
		return;
	TEXT_COPY(parent->origin.port, name);
	TEXT_COPY(parent->first_name, json_get_text(saved, "first_name"));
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
	port->has_facts = false;
	port->arrivals++;
	port->link_changes++;
	TEXT_COPY(port->origin.port, link->name);
	if (!port->first_name[0])
		TEXT_COPY(port->first_name, name_at_home ?: link->name);

	history->in_step = true;
	history->planned = !link->admin_up;
	history->seen_us = clock_boot();
	history->down_us = 0;
	resume(port, saved, nothing_missed);
	record_found(port);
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
	if (port ? port->present : !is_selected(ports, link, id, parent_id))
		return NULL;
	if (!port) {
		recall_parent(ports, parent_id);
		port = port_add(ports, id, parent_id);
	}
	if (port)
		arrive(port, link, nothing_missed);
	else
		log_warning("%s: not watched, since there are %d ports already", link->name,
			    MAX_PORTS);
	return port;
}

void port_remove(struct port *port, int64_t boot_us)
{
	port->present = port->link.up = false;
	port->link.kmod_id = 0;
	port_describe(port, boot_us);
	port_save(port);
}

void port_follow(struct port *port, const struct link_info *link, int64_t boot_us)
{
	struct link_info before = port->link;

	port->link = *link;
	port->link.up = before.up;
	port->link.downs = before.downs;
	port->link.mtu = link->mtu ?: before.mtu;
	if (before.admin_up == link->admin_up && before.netns == link->netns &&
	    before.ifindex == link->ifindex && text_equal(before.name, link->name))
		return;
	TEXT_COPY(port->origin.port, link->name);
	port_describe(port, boot_us);
	port_save(port);
}
