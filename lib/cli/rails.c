// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/rails.h"

const char *port_rdma_name(const json_t *port)
{
	const char *name = json_get_text(port, "port");

	return name && strchr(name, '/') ? name : json_get_text(port, "rdma");
}

bool port_is(const json_t *port, enum health state)
{
	return !json_get_flag(port, "unused") && code_at(port, "state", health) == state;
}

bool port_is_usable(const json_t *port)
{
	enum link_state link = code_at(port, "link", link);

	return (port_is(port, HEALTH_OK) || port_is(port, HEALTH_WARNING)) && link != LINK_DOWN &&
	       link != LINK_ABSENT;
}

/* A front-end port has the default route, or else is slower, or else is Ethernet beside InfiniBand.
 * It is 0 for a port that cannot be a rail. Jobs reach EFA through libfabric, which is not steered.
 */
static int64_t rank_of(const json_t *port)
{
	int64_t mbps = MAX(json_get_integer(port, "full_mbps", 0),
			   json_get_integer(port, "speed_mbps", 0));

	if (!port_rdma_name(port) || json_get_flag(port, "unused") ||
	    json_is_false(json_object_get(port, "rail")) ||
	    text_equal(json_get_text(port, "driver"), "efa"))
		return 0;
	return 1 + ((int64_t)!json_get_flag(port, "default_route") << 40) +
	       (CLAMP(mbps, 0, INT32_MAX) << 1) +
	       (code_at(port, "layer", layer) == LAYER_INFINIBAND);
}

int64_t rails_rank(const json_t *ports)
{
	int64_t rank = 0;

	JSON_EACH(port, ports)
		rank = MAX(rank, rank_of(port));
	return rank;
}

int64_t port_rank(const json_t *port, int64_t of_rails)
{
	return rank_of(port) && json_get_flag(port, "rail") ? of_rails : rank_of(port);
}
