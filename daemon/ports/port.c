// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/port.h"

#include "base/text.h"
#include "model/infiniband.h"

struct port *port_by_id(const struct ports *ports, const char *id)
{
	return map_get(&ports->by_id, id);
}

static int nearness(const struct port *port)
{
	return !port ? 0 : !port->present ? 1 : port->link.netns ? 2 : 3;
}

/* A native port comes before its device for IP. */
static struct port *port_by_rdma(const struct ports *ports, const char *name)
{
	struct port *best = NULL;
	int most = 0;

	PORTS_EACH(port, ports) {
		int rank = rdma_name_matches(name, port->origin.port) ? 2 * nearness(port) + 1
			   : rdma_name_matches(name, port->facts.rdma ?: port->first_rdma)
				   ? 2 * nearness(port)
				   : 0;

		if (rank > most) {
			most = rank;
			best = port;
		}
	}
	return best;
}

struct port *port_by_name(const struct ports *ports, const char *name)
{
	struct port *best = port_by_id(ports, name);

	if (best)
		return best;
	PORTS_EACH(port, ports)
		if (text_equal(port->origin.port, name) && nearness(port) > nearness(best))
			best = port;
	return best ?: port_by_rdma(ports, name);
}

static bool same_device(const struct link_info *a, const struct link_info *b)
{
	if (a->kmod_id && b->kmod_id)
		return a->kmod_id == b->kmod_id;
	return a->kind == b->kind && a->netns == b->netns &&
	       (link_can(a, PORT_HAS_NETDEV) ? a->ifindex == b->ifindex
					     : text_equal(a->name, b->name));
}

struct port *port_by_link(const struct ports *ports, const struct link_info *link)
{
	PORTS_EACH(port, ports)
		if (port->present && same_device(&port->link, link))
			return port;
	return NULL;
}

bool ports_select_name(const struct ports *ports, const char *name)
{
	for (const char *const *pattern = ports->patterns; name && *pattern; pattern++)
		if (port_name_matches(*pattern, name))
			return true;
	return false;
}

bool ports_select_rdma(const struct ports *ports, const char *rdma)
{
	for (const char *const *pattern = ports->patterns; *pattern; pattern++)
		if (rdma_name_matches(*pattern, rdma))
			return true;
	return false;
}

static void leave_optic(struct port *port, struct optic *optic)
{
	struct port **listed = optic->ports.items;

	while (*listed != port)
		listed++;
	ARRAY_REMOVE(optic->ports, listed);
	optic_release(optic);
}

void port_use_optic(struct port *port, const char *optic_id, struct lane_share share)
{
	struct optic *before = port->optic;

	port->share = share;
	if (before && text_equal(before->id, optic_id))
		return;
	port->optic = optic_hold(&port->ports->optics, optic_id);
	ARRAY_ADD(port->optic->ports, port);
	if (before)
		leave_optic(port, before);
}

bool port_shares_optic(const struct port *port)
{
	ARRAY_EACH(other, port->optic->ports)
		if (*other != port && (*other)->present)
			return true;
	return false;
}

static void port_free(void *value)
{
	struct port *port = value;

	states_clear(&port->states);
	leave_optic(port, port->optic);
	codec_clear(&port_schema, &port->facts);
	free(port);
}

void port_drop(struct port *port)
{
	free(map_remove(&port->ports->changing, port->origin.port_id));
	port_free(map_remove(&port->ports->by_id, port->origin.port_id));
}

/* The last resort, when absence.c has had to keep too many. What makes the host unfit stays. */
static bool make_room(struct ports *ports)
{
	const struct engine *engine = ports->recorder->engine;

	PORTS_EACH(port, ports)
		if (!port->present && !port->holds && !engine_suspects(engine, &port->origin) &&
		    !engine_hold(engine, &port->origin)) {
			port_drop(port);
			return true;
		}
	return false;
}

struct port *port_add(struct ports *ports, const char *id, const char *parent_id)
{
	if (ports->by_id.count == MAX_PORTS && !make_room(ports))
		return NULL;

	struct port *port = NEW(struct port, .origin = ports->recorder->host, .ports = ports,
				.entry = map_obtain(&ports->by_id, id));

	port->entry->value = port;
	TEXT_COPY(port->origin.port_id, id);
	TEXT_COPY(port->parent_id, parent_id);
	port_use_optic(port, parent_id[0] ? parent_id : id, (struct lane_share){});
	return port;
}

void ports_clear(struct ports *ports)
{
	map_clear(&ports->by_id, port_free);
	map_clear(&ports->changing, free);
}

/* The states are their owners', and no part of what `const` protects. */
void *port_state(const struct port *port, const struct state_type *type)
{
	return states_get((struct states *)&port->states, type);
}

bool port_has_netdev_here(const struct port *port)
{
	return port->present && !port->link.netns && link_can(&port->link, PORT_HAS_NETDEV);
}

struct port_config port_settings(const struct port *port)
{
	const struct port *parent = port_by_id(port->ports, port->parent_id);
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
	return config_for_rdma_port(port->ports->config, names, port->facts.rdma);
}

void port_set_changing(struct ports *ports, const char *id, bool changing)
{
	CLEANUP(free) int64_t *before = map_remove(&ports->changing, id);

	if (changing || before)
		map_obtain(&ports->changing, id)->value =
			NEW(int64_t, changing ? NEVER : clock_boot());
}

bool port_is_changing(const struct port *port, int64_t boot_us)
{
	const int64_t *until_us =
		map_get(&port->ports->changing,
			port->parent_id[0] ? port->parent_id : port->origin.port_id);

	return until_us && boot_us <= *until_us;
}
