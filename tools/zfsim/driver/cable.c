// SPDX-License-Identifier: GPL-2.0-only
/* Cables between cages. The firmware decides which lanes have light, and this decides what that
 * means for each port's carrier.
 */
#include "zfsim.h"

DEFINE_SPINLOCK(zfsim_state_lock);

/* Set once, under zfsim_state_lock, and kept until the module is unloaded. */
static struct zfsim_cage *cages[ZFSIM_MAX_PORTS];

static bool is_lit(const struct zfsim_port *port)
{
	return port && (port->open || port->stays_lit) && !port->cage->resetting;
}

/* Optical links negotiate nothing: both ends must use the very same lanes. */
static struct zfsim_port *find_peer(const struct zfsim_port *port)
{
	struct zfsim_cage *far = port->cage->far;
	unsigned int i;

	for (i = 0; far && i < ZFSIM_MAX_SPLIT; i++)
		if (far->ports[i] && far->ports[i]->slices == port->slices)
			return far->ports[i];
	return NULL;
}

static void set_carrier(struct net_device *dev, bool on)
{
	if (on)
		netif_carrier_on(dev);
	else
		netif_carrier_off(dev);
}

static void update_port(struct zfsim_port *port)
{
	struct zfsim_port *peer = find_peer(port);
	bool wire_up = is_lit(port) && is_lit(peer) && !(port->slices & ~port->cage->slices_up);

	rcu_assign_pointer(port->peer, peer);
	port->link_down_events += port->wire_up && !wire_up;
	port->wire_up = wire_up;
	set_carrier(port->dev, port->open && wire_up);
}

/* A virtual function follows the uplink's carrier, and its representor does not. */
static void update_functions(struct zfsim_cage *cage)
{
	bool uplink = cage->ports[0] && cage->ports[0]->wire_up;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cage->functions); i++) {
		struct zfsim_port *port = cage->functions[i];

		if (port)
			set_carrier(port->dev, port->open && (uplink || !port->vf));
	}
}

void zfsim_cable_update(struct zfsim_cage *cage)
{
	unsigned int i;

	lockdep_assert_held(&zfsim_state_lock);
	for (i = 0; i < ZFSIM_MAX_SPLIT; i++) {
		if (cage->ports[i])
			update_port(cage->ports[i]);
		if (cage->far && cage->far->ports[i])
			update_port(cage->far->ports[i]);
	}
	update_functions(cage);
	if (cage->far)
		update_functions(cage->far);
}

/* Only the one firmware process creates cables, and it does so before it serves. */
int zfsim_cable_create(const struct zfsim_cable *cable)
{
	struct zfsim_cage *near, *far;

	if (cable->cable >= ZFSIM_MAX_PORTS / 2 || cable->personality >= ZFSIM_PERSONALITIES ||
	    !is_power_of_2(cable->lanes) || cable->lanes > ZFSIM_SLICES)
		return -EINVAL;
	if (cages[2 * cable->cable])
		return 0;

	near = zfsim_cage_create(cable, 0);
	if (IS_ERR(near))
		return PTR_ERR(near);
	far = zfsim_cage_create(cable, 1);
	if (IS_ERR(far)) {
		zfsim_cage_destroy(near);
		return PTR_ERR(far);
	}

	spin_lock_bh(&zfsim_state_lock);
	near->far = far;
	far->far = near;
	cages[near->index] = near;
	cages[far->index] = far;
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

int zfsim_cable_set_wire(struct zfsim_wire *wire)
{
	struct zfsim_cage *cage = wire->cable < ZFSIM_MAX_PORTS / 2 ? cages[2 * wire->cable] : NULL;

	if (!cage)
		return -ENODEV;

	spin_lock_bh(&zfsim_state_lock);
	cage->slices_up = wire->slices_up;
	cage->far->slices_up = wire->slices_up;
	wire->boot_ns = ktime_get_boottime_ns();
	zfsim_cable_update(cage);
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

int zfsim_cage_set_counters(struct zfsim_counters *counters)
{
	struct zfsim_cage *cage = counters->port < ZFSIM_MAX_PORTS ? cages[counters->port] : NULL;
	struct zfsim_port *port;
	unsigned int i;

	if (!cage)
		return -ENODEV;

	spin_lock_bh(&zfsim_state_lock);
	counters->closed = true;
	for (i = 0; i < ZFSIM_MAX_SPLIT; i++)
		counters->closed &= !is_lit(cage->ports[i]);
	cage->counters = *counters;

	port = cage->ports[0];
	counters->paths = cage->twin ? 2 : 1;
	counters->path_lanes = 0;
	if (port && !port->devlink_port.attrs.split && !cage->wide &&
	    hweight8(port->slices) < ZFSIM_SLICES)
		counters->path_lanes = zfsim_port_lanes(port);
	/* bnxt fetches its counters on a timer, and only while the port has a link. */
	if (port && cage->personality == ZFSIM_BNXT && netif_carrier_ok(port->dev)) {
		port->cache.counters = *counters;
		port->cache.link_down_events = port->link_down_events;
	}
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

void zfsim_cables_destroy(void)
{
	unsigned int i;

	for (i = 0; i < ZFSIM_MAX_PORTS; i++)
		if (cages[i])
			zfsim_cage_destroy(cages[i]);
}
