// SPDX-License-Identifier: GPL-2.0-or-later
#include "collect/port.h"

#include <fnmatch.h>
#include <search.h>

#include "base/text.h"
#include "clock.h"
#include "log.h"
#include "recorder.h"

/* The tree's keys are the ids within the ports. */
static struct port *port_by_id(const struct manager *manager, const char *id)
{
	char **found = id ? tfind(id, &manager->ports_by_id, text_compare) : NULL;

	return found ? (struct port *)(*found - offsetof(struct port, origin.port_id)) : NULL;
}

static int nearness(const struct port *port)
{
	return !port ? 0 : !port->present ? 1 : port->link.netns ? 2 : 3;
}

struct port *port_by_name(const struct manager *manager, const char *name)
{
	struct port *best = port_by_id(manager, name);

	if (best)
		return best;
	for (size_t i = 0; i < manager->port_count; i++)
		if (text_equal(manager->ports[i]->origin.port, name) &&
		    nearness(manager->ports[i]) > nearness(best))
			best = manager->ports[i];
	return best;
}

static bool same_device(const struct link_info *a, const struct link_info *b)
{
	if (a->module_id && b->module_id)
		return a->module_id == b->module_id;
	return a->ifindex == b->ifindex && a->netns == b->netns &&
	       (a->ifindex || text_equal(a->name, b->name));
}

struct port *port_by_link(const struct manager *manager, const struct link_info *link)
{
	for (size_t i = 0; i < manager->port_count; i++)
		if (manager->ports[i]->present && same_device(&manager->ports[i]->link, link))
			return manager->ports[i];
	return NULL;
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

static void make_id(const struct manager *manager, const struct link_info *link,
		    char id[PORT_ID_SIZE])
{
	char raw[PORT_ID_SIZE + PORT_NAME_SIZE];

	make_whole_id(link, raw);
	if (device_panel_name(link).child >= 0)
		TEXT_APPEND(raw, "s%d", device_panel_name(link).child);
	text_copy(id, PORT_ID_SIZE, raw);

	/* Some drivers give all their ports the same number. */
	if (nearness(port_by_id(manager, id)) > 1) {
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

	TEXT_APPEND(key.text, "port %s", id);
	return key;
}

static const json_t *saved_of(const struct manager *manager, const char *id)
{
	return json_object_get(manager->saved, key_of(id).text);
}

static bool matches(const struct manager *manager, const char *name)
{
	for (const char *const *pattern = manager->options.patterns; name && *pattern; pattern++)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return false;
}

/* By its id, or by the name under which an earlier run selected it. */
static bool is_wanted(const struct manager *manager, const char *id)
{
	return port_by_id(manager, id) || matches(manager, id) ||
	       matches(manager, json_get_text(saved_of(manager, id), "first_name"));
}

static bool is_selected(const struct manager *manager, const struct link_info *link, const char *id,
			const char *parent_id)
{
	if (!manager->options.patterns[0])
		return device_has_cable(link);
	return (!link->netns && matches(manager, link->name)) || is_wanted(manager, id) ||
	       (parent_id[0] && is_wanted(manager, parent_id));
}

static void port_free(struct manager *manager, struct port *port)
{
	(void)tdelete(port->origin.port_id, &manager->ports_by_id, text_compare);
	sampler_clear(&port->sampler);
	image_clear(&port->image);
	json_decref(port->nic_facts);
	json_decref(port->optic_facts);
	json_decref(port->description);
	json_decref(port->guard);
	free(port);
}

static struct port *port_add(struct manager *manager, const char *id)
{
	size_t at = manager->port_count;

	if (at == MAX_PORTS) {
		for (at = 0; at < MAX_PORTS &&
			     (manager->ports[at]->present || manager->ports[at]->sampling);)
			at++;
		if (at == MAX_PORTS)
			return NULL;
		port_free(manager, manager->ports[at]);
	} else {
		manager->ports =
			must_resize(manager->ports, ++manager->port_count, sizeof(struct port *));
	}

	struct port *port = manager->ports[at] = must_calloc(1, sizeof(*port));

	port->origin = manager->host;
	TEXT_COPY(port->origin.port_id, id);
	must(tsearch(port->origin.port_id, &manager->ports_by_id, text_compare));
	return port;
}

struct port_config port_settings(const struct manager *manager, const struct port *port)
{
	const struct port *parent = port_by_id(manager, port->parent_id);
	const char *names[7] = { port->origin.port_id, port->first_name };
	size_t count = 2;

	if (!port->link.netns)
		names[count++] = port->origin.port;
	if (port->parent_id[0])
		names[count++] = port->parent_id;
	if (parent) {
		names[count++] = parent->first_name;
		names[count++] = parent->origin.port;
	}
	return config_for_port(&manager->config, names);
}

void port_set_changing(struct manager *manager, const char *id, bool changing)
{
	if (changing || json_object_get(manager->changing, id))
		json_put_integer(manager->changing, id, changing ? NEVER : clock_boot());
}

bool port_is_changing(const struct manager *manager, const struct port *port, int64_t boot_us)
{
	return boot_us <=
	       json_get_integer(manager->changing,
				port->parent_id[0] ? port->parent_id : port->origin.port_id, -1);
}

struct record *port_record(const struct port *port, enum record_type type, int64_t boot_us)
{
	return record_new(type, &port->origin, clock_moment(boot_us));
}

/* One time for a whole catch-up, so that the engine waits for its end however long it takes. */
static int64_t found_at(const struct manager *manager)
{
	return manager->catching_up_us ?: clock_boot();
}

/* The kernel's counters go on from one run to the next as long as it is the same device. */
static void resume(struct manager *manager, struct port *port, const json_t *saved,
		   bool nothing_missed)
{
	int64_t heard = MAX(
		json_get_integer(saved, "heard", 0),
		json_get_flag(saved, "present") ? json_get_integer(manager->saved, "alive", 0) : 0);
	uint32_t downs = json_get_integer(saved, "downs", 0);

	if (heard) {
		struct record *gap = port_record(port, RECORD_GAP, found_at(manager));

		json_put_time(gap->body, "since", MIN(heard, gap->at.wall));
		json_put_text(gap->body, "why", "daemon stopped");
		json_put_text(gap->body, "lost", nothing_missed ? "samples" : NULL);
		recorder_submit(manager, gap);
	}
	if (!json_get_flag(saved, "present") ||
	    !text_equal(json_get_text(saved, "boot_id"), manager->host.boot_id) ||
	    (!nothing_missed && json_get_integer(saved, "ifindex", -1) != port->link.ifindex) ||
	    (int32_t)(port->link.downs - downs) < 0)
		return;

	port->link.downs = downs;
	port->link.up = json_get_flag(saved, "up");
	port->link.admin_up = json_get_flag(saved, "admin_up");
	port->planned = json_get_flag(saved, "planned");
	port->down_us = json_get_integer(saved, "down_us", 0);
	port->seen_us = MAX(heard - (clock_now().wall - clock_boot()), 1);
	port->in_step = nothing_missed;
}

/* A port that was split during an earlier run keeps its name, its history and its hold. */
static void recall_parent(struct manager *manager, const char *id)
{
	const json_t *saved = saved_of(manager, id);
	const char *name = json_get_text(saved, "name");
	struct port *parent = name && !port_by_id(manager, id) ? port_add(manager, id) : NULL;

	if (!parent)
		return;
	TEXT_COPY(parent->origin.port, name);
	TEXT_COPY(parent->first_name, json_get_text(saved, "first_name"));
	json_object_del(manager->saved, key_of(id).text);
	port_describe(manager, parent, found_at(manager));
}

struct port *port_obtain(struct manager *manager, const struct link_info *link, bool nothing_missed)
{
	struct port *port = port_by_link(manager, link);
	char id[PORT_ID_SIZE], parent_id[PORT_ID_SIZE] = "";

	if (port)
		return port;
	make_id(manager, link, id);
	if (device_panel_name(link).child >= 0)
		make_whole_id(link, parent_id);

	const json_t *saved = saved_of(manager, id);

	port = port_by_id(manager, id);
	if (nearness(port) > 1 || (!port && !is_selected(manager, link, id, parent_id)))
		return NULL;
	if (!port)
		recall_parent(manager, parent_id);
	port = port ?: port_add(manager, id);
	if (!port) {
		log_warning("%s: not watched, since there are %d ports already", link->name,
			    MAX_PORTS);
		return NULL;
	}

	/* It may be back as a part of another width. */
	if (parent_id[0])
		json_decref(TAKE(port->nic_facts));
	TEXT_COPY(port->parent_id, parent_id);
	if (parent_id[0] && port_by_id(manager, parent_id))
		port_by_id(manager, parent_id)->was_split = true;
	port->link = *link;
	port->present = port->refresh = port->in_step = true;
	port->planned = !link->admin_up;
	port->seen_us = clock_boot();
	port->down_us = port->visited_us = 0;
	TEXT_COPY(port->origin.port, link->name);
	if (!port->first_name[0])
		TEXT_COPY(port->first_name, link->netns && json_get_text(saved, "first_name")
						    ? json_get_text(saved, "first_name")
						    : link->name);
	resume(manager, port, saved, nothing_missed);
	json_object_del(manager->saved, key_of(id).text);

	json_decref(TAKE(port->guard));
	json_decref(TAKE(port->description));
	port_describe(manager, port, found_at(manager));
	return port;
}

void port_remove(struct manager *manager, struct port *port, int64_t boot_us)
{
	port->present = port->link.up = false;
	port->link.module_id = 0;
	port->latest = (struct reading){};
	port_describe(manager, port, boot_us);
}

void ports_free(struct manager *manager)
{
	for (size_t i = 0; i < manager->port_count; i++)
		port_free(manager, manager->ports[i]);
	free(manager->ports);
}

void port_save(struct manager *manager, const struct port *port)
{
	json_t *saved = must(json_object());

	json_put_text(saved, "name", port->origin.port);
	json_put_text(saved, "first_name", port->first_name);
	json_put_text(saved, "boot_id", manager->host.boot_id);
	json_put_flag(saved, "present", port->present);
	json_put_integer(saved, "ifindex", port->link.ifindex);
	json_put_integer(saved, "downs", port->link.downs);
	json_put_flag(saved, "up", port->link.up);
	json_put_flag(saved, "admin_up", port->link.admin_up);
	json_put_flag(saved, "planned", port->planned);
	json_put_integer(saved, "down_us", port->down_us);
	recorder_save(manager, key_of(port->origin.port_id).text, saved);
}

void port_follow(struct manager *manager, struct port *port, const struct link_info *link,
		 int64_t boot_us)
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
	port_describe(manager, port, boot_us);
}
