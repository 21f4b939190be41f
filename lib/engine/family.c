// SPDX-License-Identifier: GPL-2.0-or-later
/* The children of a split are ports of their own, on some lanes of their parent's optic. */
#include "base/text.h"
#include "engine/state.h"

/* For the links to train. */
#define SETTLING (5 * SECOND)

static void inherit_tally(struct tally *own, const struct tally *parents, uint32_t lanes)
{
	*own = (struct tally){};
	for (size_t age = parents->length; age--;)
		if (!tally_back(parents, age)->lanes || tally_back(parents, age)->lanes & lanes)
			tally_add(own, *tally_back(parents, age));
}

static void inherit(const struct engine *engine, struct port_state *child)
{
	const struct port_state *parent = child->parent;
	struct readings *readings = &child->readings;

	readings_clear(readings);
	TEXT_COPY(readings->vendor, parent->readings.vendor);
	TEXT_COPY(readings->part, parent->readings.part);
	TEXT_COPY(readings->serial, parent->readings.serial);
	memcpy(readings->baselines, parent->readings.baselines, sizeof(readings->baselines));
	readings->pinned = parent->readings.pinned;
	readings->baseline_news = readings->baselines[SIGNAL_TEMPERATURE].settled;

	inherit_tally(&child->link.flaps, &parent->link.flaps, child->own_lanes[0]);
	inherit_tally(&child->link.episodes, &parent->link.episodes, child->own_lanes[0]);
	rules_start_afresh(engine, child, true);
}

void family_on_port(const struct engine *engine, struct port_state *port, const json_t *body)
{
	struct origin origin = port->origin;

	port->has_split &= port->link.absent;
	if (!json_get_text(body, "parent") ||
	    text_equal(json_get_text(body, "parent"), origin.port_id))
		return;
	TEXT_COPY(port->parent_id, json_get_text(body, "parent"));
	for (int host = 0; host < 2; host++)
		port->own_lanes[host] =
			json_to_lanes(json_object_get(body, host ? "host_lanes" : "media_lanes"))
				?: port->own_lanes[host];

	TEXT_COPY(origin.port_id, port->parent_id);
	port->parent = port_find(engine, &origin);
	/* Only one generation, whatever a file says. */
	if (port->parent && port->parent->parent_id[0])
		port->parent = NULL;
	if (port->parent && !port->link.absent)
		port->parent->has_split = true;
	if (!port->parent || !text_equal(json_get_text(body, "change"), "found"))
		return;

	port->link.grace_until = port->parent->link.grace_until;
	if (family_is_reshaping(engine, port))
		inherit(engine, port);
}

static const char *family_id(const struct port_state *port)
{
	return port->parent_id[0] ? port->parent_id : origin_key(&port->origin);
}

bool family_is_same(const struct port_state *a, const struct port_state *b)
{
	return text_equal(family_id(a), family_id(b)) && text_equal(a->origin.host, b->origin.host);
}

bool family_is_reshaping(const struct engine *engine, const struct port_state *port)
{
	const struct port_state *head = port->parent ?: port;
	const struct request *request = &head->request;

	return engine->now < head->reshaped_at + SETTLING ||
	       (request->id[0] && request_reshapes(request));
}

/* A bounce is over before anybody could plan around it. */
static int64_t own_capacity(const struct engine *engine, const struct link *link)
{
	bool bouncing = link->bounced && !link->closed && engine->now < link->changed_at + SECOND;

	return link->up || bouncing ? link->speed_mbps : 0;
}

int64_t family_capacity(const struct engine *engine, const struct port_state *port)
{
	int64_t capacity = 0;
	bool known = false;

	if (!port->degraded.rule[0] || !port->link.absent)
		return port->link.speed_mbps ? own_capacity(engine, &port->link) : -1;
	for (size_t i = 0; i < engine->port_count; i++) {
		const struct port_state *child = engine->ports[i];

		if (child->parent != port)
			continue;
		capacity += own_capacity(engine, &child->link);
		known = true;
		if (child->link.up && !child->link.speed_mbps)
			return port->degraded.capacity_mbps;
	}
	return known ? capacity : port->degraded.capacity_mbps;
}
