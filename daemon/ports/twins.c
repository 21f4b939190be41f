// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/twins.h"

#include "base/text.h"
#include "model/application.h"
#include "ports/description.h"

static bool is_whole(const struct port *port)
{
	return !port->parent_id[0] && !port->facts.split;
}

static unsigned paths_of(const struct port *port)
{
	const struct transceiver *module = port->facts.module;

	if (!is_whole(port) || !port->present || !module || !module->serial)
		return 0;

	struct application mode = application_in_use(module);

	return twin_paths(&mode, module->kind, module->media_lane_count, port->facts.speed_mbps);
}

static bool has_same_optic(const struct port *a, const struct port *b)
{
	const struct transceiver *ours = a->facts.module, *theirs = b->facts.module;

	return theirs && text_equal(ours->serial, theirs->serial) &&
	       text_equal(ours->part ?: "", theirs->part ?: "") && paths_of(b);
}

static void review(struct port *port, int64_t boot_us)
{
	const struct port *first = port;
	unsigned paths = paths_of(port);
	struct lane_share share = {};

	PORTS_EACH(other, port->ports) {
		if (!paths)
			break;
		if (!has_same_optic(port, other))
			continue;
		share.parts++;
		share.part += strverscmp(other->origin.port_id, port->origin.port_id) < 0;
		first = strverscmp(other->origin.port_id, first->origin.port_id) < 0 ? other
										     : first;
	}
	if (share.parts != paths) {
		share = (struct lane_share){};
		first = port;
	}
	if (share.parts == port->share.parts && share.part == port->share.part &&
	    text_equal(port->optic->id, first->origin.port_id))
		return;
	port_use_optic(port, first->origin.port_id, share);
	port_describe(port, boot_us);
}

void twins_review(struct ports *ports, int64_t boot_us)
{
	PORTS_EACH(port, ports)
		if (is_whole(port) && port->present)
			review(port, boot_us);
}
