// SPDX-License-Identifier: GPL-2.0-or-later
/* A network device's mode and counters, from ethtool and rtnetlink. */
#include "base/text.h"
#include "kernel/device.h"
#include "kernel/devlink.h"
#include "kernel/ethtool.h"
#include "kernel/named_counters.h"
#include "ports/link.h"
#include "sources/source.h"

#define BER_SAMPLES 6
#define RETRY_INTERVAL (10 * MINUTE)

enum nic_request {
	FEC,
	STATE,
	ERRORS,
	PAUSES,
	PFC,
	NAMED
};

struct nic {
	struct link_mode mode;
	unsigned split; /* how many children its split has; 0 if this is none of them */
	char driver[32], firmware[32];
	json_t *vfs, *listed_vfs; /* the loop's, and the worker's until the loop takes them */
	uint32_t ifindex;
	uint32_t proven, refused; /* the requests that this device has answered, and the others */
	int64_t retry_us;
	bool knows_mode;
	bool names_crc, names_downs; /* "ethtool -S" has those counts */
	bool gone; /* in this visit, the kernel has said that there is no such device */
	struct link_info detached; /* what rtnetlink said of it then */

	bool counts_lost; /* the FEC's own count of uncorrectable blocks can be read */
	struct lost_blocks {
		enum metric metric; /* that it follows */
		uint64_t raw, total;
		bool known;
	} lost;

	struct {
		uint64_t bits;
		int64_t at_us;
	} corrected[BER_SAMPLES];
	size_t corrected_count;
};

static void nic_clear(void *state)
{
	struct nic *nic = state;

	json_decref(nic->vfs);
	json_decref(nic->listed_vfs);
}

/* DCB does not check that a device is in service, and mlx5 may have freed what it would read. */
static bool has(const struct nic *nic, enum nic_request request)
{
	return !nic->gone && !(nic->refused >> request & 1);
}

/* Some drivers log each request that they refuse, so it is not made again for a while. But a
 * firmware command that fails looks the same, so one that has worked is never given up. */
static void note(struct nic *nic, enum nic_request request, int result, bool useful)
{
	nic->gone |= result == -ENODEV;
	if (result == 0 && useful)
		nic->proven |= 1U << request;
	else if (result == 0 || result == -EOPNOTSUPP || result == -EINVAL || result == -EPERM)
		nic->refused |= 1U << request & ~nic->proven;
}

static void read_mode(struct nic *nic, const struct visit *visit)
{
	struct link_mode mode = { .fec_bit = nic->mode.fec_bit };

	/* A NIC's speed changes only while its link is down. */
	nic->knows_mode &= !visit->refresh && visit->turn.sparing && visit->link.physical;
	if (nic->knows_mode || nic->gone || !visit->link.up)
		return;
	(void)ethtool_read_mode(visit->kernel, visit->link.ifindex, &mode);
	nic->knows_mode = mode.speed_mbps;
	if (nic->knows_mode)
		nic->mode = mode;
}

static void read_errors(struct nic *nic, const struct visit *visit, struct reading *reading)
{
	if (!has(nic, ERRORS) ||
	    (reading->length[METRIC_CRC_ERRORS] && reading->length[METRIC_SYMBOL_ERRORS]))
		return;

	int r = ethtool_read_errors(visit->kernel, visit->link.ifindex, reading);

	note(nic, ERRORS, r,
	     reading->length[METRIC_CRC_ERRORS] || reading->length[METRIC_SYMBOL_ERRORS]);
}

static void read_each_time(struct nic *nic, const struct visit *visit, struct reading *reading)
{
	struct down_evidence state;
	bool fails = false;

	if (has(nic, FEC)) {
		int r = ethtool_read_fec(visit->kernel, visit->link.ifindex, &nic->mode, reading);

		note(nic, FEC, r, true);
		fails = r < 0 && r != -EOPNOTSUPP;
		/* mlx5 refuses the request if it has no name for the code in use. */
		if (!fails)
			nic->counts_lost =
				reading->length[METRIC_FEC_LOST] || (r == 0 && nic->counts_lost);
	}
	if (has(nic, STATE)) {
		int r = ethtool_read_state(visit->kernel, visit->link.ifindex, &state);

		note(nic, STATE, r, !isnan(state.link_down_events));
		/* mlx5 says 0 when its firmware does not answer. */
		if (state.link_down_events > 0 || !fails)
			reading_set(reading, METRIC_DOWN_EVENTS, 0, state.link_down_events);
	}
	reading_prune(reading);
}

/* One "ethtool -S" has most of it, for no more than the other requests would cost together. */
static void read_thoroughly(struct nic *nic, const struct visit *visit, struct reading *reading)
{
	const struct link_info *link = &visit->link;
	struct kernel *kernel = visit->kernel;
	int r;

	read_mode(nic, visit);
	if (has(nic, NAMED))
		note(nic, NAMED, named_counters_read_nic(kernel, link->name, reading), true);
	nic->names_crc |= reading->length[METRIC_CRC_ERRORS];
	nic->names_downs |= reading->length[METRIC_DOWN_EVENTS];
	read_errors(nic, visit, reading);
	if (!nic->names_crc && !nic->gone && !has(nic, ERRORS))
		(void)rtnl_read_crc_errors(kernel, link->ifindex, reading);
	if (has(nic, PAUSES) && !reading->length[METRIC_RX_PAUSES]) {
		r = ethtool_read_pauses(kernel, link->ifindex, reading);
		note(nic, PAUSES, r,
		     reading->length[METRIC_RX_PAUSES] || reading->length[METRIC_TX_PAUSES]);
	}
	/* DCB takes mlx5 28 firmware commands, to give only what "ethtool -S" last fetched. */
	if (has(nic, PFC) && !reading->length[METRIC_PFC_RX] && !device_is_mlx5(nic->driver)) {
		r = rtnl_read_pfc(kernel, link->name, reading);
		note(nic, PFC, r, reading->length[METRIC_PFC_RX]);
	}
}

/* Where the FEC's own count cannot be had, the errors that got past it stand in. The two do not
 * count from the same start, so only their growth is passed on. */
static void follow_lost_blocks(struct nic *nic, struct reading *reading)
{
	enum metric metric = reading->length[METRIC_FEC_LOST] || nic->counts_lost ||
					     ethtool_fec(&nic->mode) == FEC_NONE
				     ? METRIC_FEC_LOST
				     : METRIC_PCS_ERRORS;
	double raw = reading_get(reading, metric, 0);
	struct lost_blocks *lost = &nic->lost;

	if (!(raw >= 0 && raw < 0x1p64))
		return;
	if (!lost->known || lost->metric == metric)
		lost->total += counter_growth(lost->raw, (uint64_t)raw, 64);
	*lost = (struct lost_blocks){ metric, (uint64_t)raw, lost->total, true };
	reading_set(reading, METRIC_FEC_LOST, 0, (double)lost->total);
}

static void read_counters(struct nic *nic, const struct visit *visit, struct reading *reading)
{
	/* A driver that is loaded anew, or a link in another mode, may have what was lacking. */
	if (nic->ifindex != visit->link.ifindex) {
		nic->proven = 0;
		nic->counts_lost = nic->names_crc = nic->names_downs = false;
	}
	nic->ifindex = visit->link.ifindex;
	if (visit->refresh || visit->started_us >= nic->retry_us) {
		nic->refused = 0;
		nic->retry_us = visit->started_us + RETRY_INTERVAL;
	}

	if (visit->thorough)
		nic->gone = ethtool_identify(visit->kernel, visit->link.name, nic->driver,
					     nic->firmware) == -ENODEV;
	read_each_time(nic, visit, reading);
	if (visit->thorough)
		read_thoroughly(nic, visit, reading);
	/* A frame cannot be damaged without the FEC counting that. */
	else if (!visit->turn.sparing || !nic->counts_lost)
		read_errors(nic, visit, reading);
	follow_lost_blocks(nic, reading);
}

static void read_evidence(struct nic *nic, struct visit *visit)
{
	struct down_evidence *evidence = &visit->evidence;
	struct reading named = {};

	nic->gone = ethtool_read_state(visit->kernel, visit->link.ifindex, evidence) == -ENODEV;
	if (!isnan(evidence->link_down_events) || !nic->names_downs || nic->gone)
		return;
	(void)named_counters_read_nic(visit->kernel, visit->link.name, &named);
	evidence->link_down_events = reading_get(&named, METRIC_DOWN_EVENTS, 0);
}

/* Over several samples, because some drivers refresh their counters only about once a second. */
static void derive_ber(struct nic *nic, int64_t now_us, struct reading *reading)
{
	enum fec fec = ethtool_fec(&nic->mode);
	/* On the wire: 256b/257b and the parity of RS(544,514), or else 64b/66b. */
	double bits_per_us =
		nic->mode.speed_mbps * (fec == FEC_RS544 || fec == FEC_RS272 ? 1.0625 : 1.03125);
	double bits = reading_get(reading, METRIC_FEC_BITS, 0), grown = 0;
	size_t from = 0;

	if (!(bits >= 0 && bits < 0x1p64) || !bits_per_us || fec == FEC_NONE)
		return;
	if (nic->corrected_count == BER_SAMPLES)
		memmove(nic->corrected, nic->corrected + 1,
			--nic->corrected_count * sizeof(nic->corrected[0]));
	nic->corrected[nic->corrected_count].bits = (uint64_t)bits;
	nic->corrected[nic->corrected_count++].at_us = now_us;

	while (from + 2 < nic->corrected_count &&
	       now_us - nic->corrected[from + 1].at_us >= 5 * SECOND)
		from++;
	for (size_t i = from + 1; i < nic->corrected_count; i++)
		grown += (double)counter_growth(nic->corrected[i - 1].bits, nic->corrected[i].bits,
						64);

	int64_t span_us = now_us - nic->corrected[from].at_us;

	if (span_us >= 2 * SECOND || (nic->corrected_count == BER_SAMPLES && span_us > 0))
		reading_set(reading, METRIC_FEC_BER, 0,
			    round_significant(grown / (bits_per_us * (double)span_us), 3));
}

static bool needs_link(enum metric metric)
{
	return metric == METRIC_FEC_BER;
}

static void netdev_read(struct visit *visit, void *state, struct partial *partial)
{
	const struct link_info *link = &visit->link;
	struct reading *reading = &partial->reading;
	struct nic *nic = state;

	partial->outdates = link->up ? NULL : needs_link;
	nic->gone = false;
	if (visit->refresh || !link->up)
		nic->corrected_count = 0;
	if (visit->thorough) {
		if (device_panel_name(link).child >= 0 && (visit->refresh || !nic->split))
			nic->split = devlink_count_siblings(visit->kernel, link) ?: nic->split;
		json_decref(nic->listed_vfs);
		nic->listed_vfs = device_list_vfs(link);
	}
	/* ethtool's requests reach only our own namespace. */
	if (link->netns)
		return;

	if (visit->turn.for_snapshot)
		read_evidence(nic, visit);
	else
		read_counters(nic, visit, reading);
	/* Otherwise it has been deleted, moved or renamed, or sleeps because it is closed. */
	visit->evidence.detached = visit->detached =
		nic->gone && rtnl_read_link(visit->kernel, link->ifindex, &nic->detached) == 0 &&
		nic->detached.admin_up && text_equal(nic->detached.name, link->name);
	if (link->up)
		derive_ber(nic, visit->started_us, reading);
}

static void netdev_finish(struct visit *visit, void *state, struct partial *partial)
{
	struct port *port = visit->turn.port;
	struct nic *nic = state;
	double downs = reading_get(&partial->reading, METRIC_DOWN_EVENTS, 0);

	if (visit->detached && !visit->turn.for_snapshot)
		link_on_detached(port, &nic->detached, visit->finished_us);
	if (!isnan(downs) && !link_on_phy_count(port, downs, visit->started_us))
		partial->reading.length[METRIC_DOWN_EVENTS] = 0;
	if (visit->thorough) {
		json_decref(nic->vfs);
		nic->vfs = TAKE(nic->listed_vfs);
	}
	/* The children of a split take equal parts of the optic's lanes, in order. */
	if (nic->split)
		port_use_optic(
			port, port->optic->id,
			(struct lane_share){ device_panel_name(&visit->link).child, nic->split });
}

static void netdev_describe(const struct visit *visit, const void *state, struct port_record *facts)
{
	const struct nic *nic = state;

	facts->speed_mbps = nic->mode.speed_mbps;
	facts->lane_count = nic->mode.lanes;
	facts->fec = ethtool_fec(&nic->mode);
	facts->driver = nic->driver;
	facts->nic_firmware = nic->firmware;
	facts->split = nic->split;
	facts->vfs = nic->vfs;
}

const struct sample_source netdev_source = {
	.name = "netdev",
	.needs = PORT_HAS_NETDEV,
	.in_snapshots = true,
	.asks_nic = true,
	.state = { sizeof(struct nic), nic_clear },
	.counter_bits = 64,
	.bits_of[METRIC_DOWN_EVENTS] = 32,
	.read = netdev_read,
	.finish = netdev_finish,
	.describe = netdev_describe,
};
