// SPDX-License-Identifier: GPL-2.0-or-later
/* What a port runs at and on: its NIC, its PCIe link, its code, and the speed that it had. */
#include "base/hash.h"
#include "base/text.h"
#include "engine/link/link.h"

/* mlx5 names the board after the version, as in "28.39.1002 (MT_0000000838)". */
static uint64_t nic_kind_of(const struct port_record *port)
{
	const char *board = strchr(port->nic_firmware ?: "", '(') ?: "";

	return hash_bytes(hash_bytes(port->layer, port->driver, strlen(port->driver)), board,
			  strlen(board));
}

static void on_port(const struct engine_context *context, struct link *link,
		    const struct port_record *port, int64_t at)
{
	struct setup *setup = &link->setup;
	enum ib_condition ib_state = port->link == LINK_ABSENT ? IB_UNSTATED : port->ib_state;

	/* An InfiniBand port has no setting on the host by which its speed could be chosen. */
	if (port->change == CHANGE_FOUND || port->change == CHANGE_ADMIN ||
	    port->change == CHANGE_OPTIC || port->layer == LAYER_INFINIBAND)
		setup->speed_is_chosen = false;
	if (ib_state != setup->ib_state)
		setup->ib_state_at = at;
	setup->ib_state = ib_state;
	if (port->link == LINK_ABSENT)
		return;
	setup->stuck_counters = ib_stuck_counters(port);
	setup->layer = port->layer ?: setup->layer;
	if (port->rdma || port->driver)
		TEXT_COPY(setup->rdma, port->rdma);
	if (port->driver) {
		setup->nic_kind = nic_kind_of(port);
		setup->names_board = strchr(port->nic_firmware ?: "", '(');
		setup->layer = port->layer;
	}
	if (port->pcie)
		setup->pcie = pcie_facts_of(port->pcie);
	setup->fec = port->fec ?: setup->fec;
	if (port->speed_mbps <= 0)
		return;

	int64_t speed = MIN(port->speed_mbps, INT32_MAX);

	if (speed > setup->best_mbps ||
	    (speed != link->speed_mbps && setup->speed_is_chosen && !link->ours.degraded &&
	     !split_is_under_way(context, link)))
		setup->best_mbps = speed;
	if (port->lane_count > 0 || speed != link->speed_mbps)
		setup->lane_count = CLAMP(port->lane_count, 0, MAX_LANES);
	setup->speed_is_chosen |= port->link != LINK_DOWN;
}

/* A speed changes across a down. If that was for new settings, somebody chose the speed; after a
 * flap, a boot or a repair, it is what the link could get. */
void setup_on_record(const struct engine_context *context, struct link *link,
		     const struct record *record, int64_t at)
{
	if (record->type == RECORD_PORT)
		on_port(context, link, &record->port, at);
	else if (record->type == RECORD_LINK_DOWN)
		link->setup.speed_is_chosen = record->link.planned && !link_maintenance(link, at);
	else if (record->type == RECORD_RECONFIGURE)
		link->setup.speed_is_chosen = text_equal(record->reconfigure.what, "link mode") ||
					      text_equal(record->reconfigure.what, "FEC mode");
	else if (record->type == RECORD_GUARD)
		link->setup.default_route = record->guard.default_route;
}

int64_t setup_stalled_from(const struct engine_context *context, const struct link *link)
{
	const struct setup *setup = &link->setup;
	bool may_pass = link->track.seen_up || setup->ib_state == IB_UNREADABLE;

	if (setup->ib_state != IB_NO_MANAGER && setup->ib_state != IB_UNREADABLE)
		return NEVER;
	return MAX(setup->ib_state_at + (may_pass ? IB_PATIENCE : 0),
		   context->policy.grace_us ? link->grace_until : LONG_AGO);
}

int64_t setup_lane_mbps(const struct link *link)
{
	return link->setup.lane_count ? link->speed_mbps / link->setup.lane_count : 0;
}

static bool is_short(double value, double goal)
{
	return value > 0 && value < goal;
}

bool pcie_falls_short(const struct link *link)
{
	struct pcie_facts goal = pcie_goal(link->setup.pcie, link->speed_mbps);

	return is_short(link->setup.pcie.width, goal.width) ||
	       is_short(link->setup.pcie.speed_gts, goal.speed_gts);
}

struct finding_text pcie_describe(const struct link *link)
{
	const struct pcie_facts *pcie = &link->setup.pcie;
	struct finding_text out = { "the NIC's PCIe link runs at" };
	struct pcie_facts goal = pcie_goal(link->setup.pcie, link->speed_mbps);
	bool narrow = is_short(pcie->width, goal.width);

	if (narrow)
		TEXT_APPEND(out.text, " x%g of x%g", pcie->width, goal.width);
	if (is_short(pcie->speed_gts, goal.speed_gts))
		TEXT_APPEND(out.text, "%s %g of %g GT/s", narrow ? " and" : "", pcie->speed_gts,
			    goal.speed_gts);
	if (is_short(pcie->slot_width, goal.width) ||
	    is_short(pcie->slot_speed_gts, goal.speed_gts))
		TEXT_APPEND(out.text, "; its slot offers less than the port needs");
	return out;
}
