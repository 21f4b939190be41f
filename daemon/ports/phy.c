// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/phy.h"

#include "kernel/device.h"
#include "kernel/ethtool.h"

/* The notice of a down can wait for a second. bnxt fetches its count each second, and only while
 * the link is up. */
#define LAG (2500 * MILLISECOND)
/* No link trains faster, so more downs than that are a count that went wrong. */
#define SHORTEST_FLAP (100 * MILLISECOND)

struct phy {
	unsigned arrivals;
	bool known;
	bool in_doubt; /* it fell to 0, which is also what mlx5 says when its firmware fails */
	bool loose;    /* it may yet rise for a down that nobody holds against it */
	double count;
	int64_t read_us, began_us; /* the latest count, and the first that it is compared with */
	/* What it has risen by while loose. It may be for a down whose notice is still to come. */
	uint32_t spare;
	int64_t spare_us;

	int64_t edge_us, down_us;
	bool resetting;
	bool open; /* the outage is unplanned, and nobody has been blamed for it */
	bool optic_saw;
	uint32_t pending; /* downs of the carrier for which the count has not risen */
	int64_t pending_since_us;
	struct unseen_downs unseen;
};

static struct phy *phy_of(const struct port *port)
{
	static const struct state_type type = { .size = sizeof(struct phy) };
	struct phy *phy = port_state(port, &type);

	if (phy->arrivals != port->arrivals)
		*phy = (struct phy){ .arrivals = port->arrivals };
	return phy;
}

bool phy_has_count(const struct port *port)
{
	const struct phy *phy = phy_of(port);

	/* A virtual function has no PHY. */
	return phy->known && !phy->in_doubt && !port->no_cable && port->link.role == ROLE_PORT;
}

bool phy_is_resetting(const struct port *port)
{
	return phy_of(port)->resetting;
}

static uint32_t take(uint32_t *from, uint32_t most)
{
	uint32_t taken = MIN(*from, most);

	*from -= taken;
	return taken;
}

void phy_on_edge(const struct port *port, uint32_t count, bool planned, int64_t boot_us)
{
	struct phy *phy = phy_of(port);

	phy->edge_us = boot_us;
	phy->open = !port->link.up && !planned;
	if (port->link.up) {
		phy->resetting = false;
		return;
	}

	phy->down_us = boot_us;
	/* The first count may or may not have had this down in it. */
	if (planned || boot_us < phy->began_us + LAG) {
		phy->loose = true;
		(void)take(&phy->unseen.count, count);
		return;
	}
	count -= take(&phy->unseen.count, count);
	count -= take(&phy->spare, count);
	if (!phy_has_count(port))
		return;
	if (!phy->pending) {
		phy->pending_since_us = boot_us;
		phy->optic_saw = false;
	}
	phy->pending += count;
}

static void blame_host(const struct port *port, enum host_cause by, uint32_t count,
		       int64_t since_us)
{
	struct phy *phy = phy_of(port);

	phy->pending = 0;
	phy->open = false;
	PORT_SUBMIT(port, RECORD_HOST_CAUSE, MAX(phy->edge_us, phy->read_us),
		    .host_cause = { .by = by,
				    .count = count,
				    .since = KNOWN(clock_moment(since_us).wall) });
}

static void take_growth(struct phy *phy, uint32_t growth, int64_t read_us)
{
	growth -= take(&phy->pending, growth);
	if (!growth)
		return;
	if (phy->loose || !read_us || growth > 1 + (read_us - phy->read_us) / SHORTEST_FLAP) {
		phy->spare += growth;
		phy->spare_us = MAX(read_us, phy->edge_us);
		return;
	}
	if (!phy->unseen.count)
		phy->unseen.since_us = phy->read_us;
	phy->unseen.count += growth;
	phy->unseen.until_us = read_us;
}

bool phy_on_count(const struct port *port, double count, int64_t read_us)
{
	struct phy *phy = phy_of(port);

	if (!(count >= 0 && count < 0x1p64) || phy->resetting ||
	    (read_us ? read_us < phy->read_us : !phy->known || count < phy->count))
		return false;
	if (phy->known && !count && phy->count) {
		phy->in_doubt = true;
		return false;
	}
	if (!phy->known || phy->in_doubt || count < phy->count) {
		phy->known = phy->loose = true;
		phy->in_doubt = false;
		phy->pending = phy->spare = phy->unseen.count = 0;
		phy->began_us = MAX(read_us, phy->edge_us);
	} else {
		take_growth(phy, (uint32_t)fmin(count - phy->count, INT32_MAX), read_us);
	}
	phy->count = count;
	phy->read_us = MAX(phy->read_us, read_us);

	bool settled = port->link.up && read_us >= phy->edge_us + LAG;
	/* mlx5 asks its firmware each time. */
	bool current = settled || (port->link.up && read_us > phy->down_us &&
				   device_is_mlx5(port->facts.driver));

	phy->loose &= !settled;
	if (settled && read_us >= phy->spare_us + LAG)
		phy->spare = 0;
	/* A count that has never moved may be one that never does. */
	if (current && phy->optic_saw && !count)
		phy->pending = 0;
	if (current && phy->pending)
		blame_host(port, BY_DRIVER, phy->pending, phy->pending_since_us);
	return true;
}

void phy_on_snapshot(const struct port *port, const struct down_evidence *evidence,
		     bool lost_signal, int64_t read_us, int64_t boot_us)
{
	struct phy *phy = phy_of(port);
	bool by_bmc = ethtool_reason(evidence) == REASON_BMC;

	phy->optic_saw |= lost_signal;
	/* Somebody may also reset a NIC because its link has failed. */
	if (phy->open && (evidence->detached || by_bmc) && boot_us < phy->down_us + LAG)
		blame_host(port, by_bmc ? BY_BMC : BY_RESET, 1, phy->down_us);
	phy->loose |= by_bmc;
	if (evidence->detached) {
		phy->known = false;
		phy->resetting = !port->link.up;
	} else if (phy->known || evidence->link_down_events > 0) {
		(void)phy_on_count(port, evidence->link_down_events, read_us);
	}
}

struct unseen_downs phy_unseen(const struct port *port)
{
	const struct phy *phy = phy_of(port);
	struct unseen_downs unseen = phy->unseen;

	if (!phy_has_count(port) || !port->link.up || phy->read_us < unseen.until_us + LAG)
		unseen.count = 0;
	unseen.until_us = MAX(unseen.until_us, phy->edge_us);
	return unseen;
}
