// SPDX-License-Identifier: GPL-2.0-or-later
/* The children of a split are ports of their own, on some lanes of their parent's optic. */
#include "base/text.h"
#include "engine/link/link.h"

static void inherit_tally(tally *own, const tally *parents, lane_set lanes)
{
	ARRAY_CLEAR(*own);
	ARRAY_EACH(entry, *parents)
		if (!entry->lanes || entry->lanes & lanes)
			tally_add(own, *entry);
}

bool split_on_port(const struct engine_context *context, struct link *link,
		   const struct port_record *port, struct link *parent)
{
	link->has_split &= link->track.absent;
	/* One of the ports on a twin-port optic. */
	if (!port->parent && !link->parent_id[0] && port->module &&
	    port->module->media_lane_count) {
		link->media_lanes = port->media_lanes;
		link->host_lanes = port->host_lanes;
	}
	if (!port->parent || text_equal(port->parent, link->origin.port_id))
		return false;
	TEXT_COPY(link->parent_id, port->parent);
	link->media_lanes = port->media_lanes ?: link->media_lanes;
	link->host_lanes = port->host_lanes ?: link->host_lanes;

	/* Only one generation, whatever a file says. */
	link->parent = parent && !parent->parent_id[0] ? parent : NULL;
	if (!link->parent)
		return false;
	parent->has_split |= !link->track.absent;
	if (port->change != CHANGE_FOUND)
		return false;

	link->grace_until = parent->grace_until;
	if (!split_is_under_way(context, link))
		return false;
	inherit_tally(&link->flaps, &parent->flaps, link->media_lanes);
	inherit_tally(&link->episodes, &parent->episodes, link->media_lanes);
	return true;
}

static const char *family_id(const struct link *link)
{
	return link->parent_id[0] ? link->parent_id : origin_key(&link->origin);
}

bool split_same_family(const struct link *a, const struct link *b)
{
	return text_equal(family_id(a), family_id(b));
}

bool split_is_under_way(const struct engine_context *context, const struct link *link)
{
	const struct intervention *ours = &(link->parent ?: link)->ours;

	return ours->reshaping || context->now < ours->reshaped_at + RESHAPE_TIME;
}
