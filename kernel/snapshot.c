// SPDX-License-Identifier: GPL-2.0-only
/* Evidence after a link-down: drivers forget the reason once the link is back, and whoever reads
 * the transceiver next clears its latched flags.
 */
#include <linux/math64.h>
#include <linux/slab.h>

#include "zeroflap.h"

#define SPACING_MS	100	/* between a port's snapshots; downs within it share one */
#define FLAG_LAG_MS	250	/* CMIS lets a flag take 200 ms to appear */
#define BUDGET_DIVISOR	20	/* snapshots hold rtnl for 5% of the time, after a burst of: */
#define BURST_NS	NSEC_PER_SEC
#define SICK_NS		NSEC_PER_SEC	/* a NIC that has taken so long is asked no more */

static const struct zeroflap_range lower_page = { ZEROFLAP_I2C_MAIN, 0, 0x00, 0, 128 };

static const struct zeroflap_plan cmis_lanes = {
	.count = 2,
	.ranges = {
		{ ZEROFLAP_I2C_MAIN, 0, 0x11, 128, 86 },	/* states, flags, monitors */
		{ ZEROFLAP_I2C_MAIN, 0, 0x01, 142, 19 },	/* which of them exist, and scale */
	},
};

/* When the time spent so far is paid off. Only the ordered driver workqueue touches it. */
static u64 paid_off_ns;

static u64 budget_wait_ns(void)
{
	u64 allowed = ktime_get_ns() + (u64)BURST_NS * BUDGET_DIVISOR;

	return paid_off_ns > allowed ? paid_off_ns - allowed : 0;
}

static void budget_spend(u64 held_ns)
{
	paid_off_ns = max(paid_off_ns, ktime_get_ns()) + held_ns * BUDGET_DIVISOR;
}

static void queue_snapshot(struct zeroflap_port *port, unsigned long delay)
{
	lockdep_assert_held(&zeroflap_lock);
	if (!port->gone)
		mod_delayed_work(zeroflap_driver_wq, &port->snapshot_work, delay);
}

static unsigned long spacing_left(const struct zeroflap_port *port)
{
	unsigned long left = port->next_snapshot - jiffies;

	return left <= msecs_to_jiffies(SPACING_MS) ? left : 0;
}

void zeroflap_snapshot_schedule(struct zeroflap_port *port, u64 down_seq)
{
	/* Hundreds of functions can follow one uplink down, and must not keep it waiting. */
	if (!port->has_cage && !port->custom_plan)
		return;
	port->down_seq = down_seq;
	port->snapshot_again = true;
	queue_snapshot(port, spacing_left(port));
}

/* A refused page leaves the others worth reading; a transceiver that is silent does not. */
static void read_plan(struct zeroflap_port *port, const struct zeroflap_plan *plan,
		      struct zeroflap_capture *capture)
{
	unsigned int i;

	for (i = 0; i < plan->count && capture->held_ns < SICK_NS; i++) {
		int err = zeroflap_driver_capture(port, &plan->ranges[i], capture);

		if (err && (capture->count == 1 || err == -ETIMEDOUT))
			break;
	}
}

/* Read @plan, or without one what any transceiver can be asked. */
static struct zeroflap_capture *capture_evidence(struct zeroflap_port *port,
						 const struct zeroflap_plan *plan)
{
	struct zeroflap_capture *capture;
	int err;

	capture = zeroflap_capture_alloc(plan ? plan->count : 1 + cmis_lanes.count);
	if (!capture)
		return NULL;

	err = zeroflap_driver_reason(port, capture);
	capture->detached = err == -ENODEV;
	if (err || capture->held_ns >= SICK_NS)
		return capture;

	if (plan)
		read_plan(port, plan, capture);
	else if (!zeroflap_driver_capture(port, &lower_page, capture) &&
		 zeroflap_is_paged_cmis(capture->pages[0].data))
		read_plan(port, &cmis_lanes, capture);
	return capture;
}

void zeroflap_snapshot_work(struct work_struct *work)
{
	struct zeroflap_port *port = container_of(work, struct zeroflap_port, snapshot_work.work);
	u64 wait_ns = budget_wait_ns();
	struct zeroflap_capture *capture;
	struct zeroflap_plan plan;
	bool custom, again;
	u64 down_seq;

	mutex_lock(&zeroflap_lock);
	if (wait_ns) {
		queue_snapshot(port, nsecs_to_jiffies(wait_ns) + 1);
		mutex_unlock(&zeroflap_lock);
		return;
	}
	plan = port->plan;
	custom = port->custom_plan;
	down_seq = port->down_seq;
	again = port->snapshot_again;
	port->snapshot_again = false;
	port->next_snapshot = jiffies + msecs_to_jiffies(SPACING_MS);
	mutex_unlock(&zeroflap_lock);

	capture = capture_evidence(port, custom ? &plan : NULL);
	if (capture) {
		capture->down_seq = down_seq;
		budget_spend(capture->held_ns);
		again &= capture->held_ns < SICK_NS;
	}

	mutex_lock(&zeroflap_lock);
	if (capture && !port->gone)
		zeroflap_event_port(port, ZEROFLAP_EVENT_TYPE_SNAPSHOT, capture);
	else
		kfree(capture);
	/* A newer down has queued its own pair. */
	if (again && port->down_seq == down_seq)
		queue_snapshot(port, msecs_to_jiffies(FLAG_LAG_MS));
	mutex_unlock(&zeroflap_lock);
}
