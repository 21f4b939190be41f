/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The children of a split have one optic between them, which is their parent's. */
#pragma once

#include "base/text.h"
#include "collect/port.h"

/* Names the optic's cage, split or not. */
static inline const char *siblings_cage_id(const struct port *port)
{
	return port->parent_id[0] ? port->parent_id : port->origin.port_id;
}

static inline bool siblings_share_optic(const struct port *a, const struct port *b)
{
	return a == b || text_equal(siblings_cage_id(a), siblings_cage_id(b));
}

/* False only if it never had any, so that most ports need not look for them. */
static inline bool siblings_may_exist(const struct port *port)
{
	return port->parent_id[0] || port->was_split;
}

/* The port that keeps what is known of the optic: the first one found, present or not. */
static inline struct port *siblings_cage(const struct manager *manager, struct port *port)
{
	for (size_t i = 0; siblings_may_exist(port) && i < manager->port_count; i++)
		if (siblings_share_optic(port, manager->ports[i]))
			return manager->ports[i];
	return port;
}
