// SPDX-License-Identifier: GPL-2.0-or-later
/* A network device's mode and counters, from ethtool and rtnetlink. */
#include "base/text.h"
#include "kernel/device.h"
#include "kernel/devlink.h"
#include "kernel/ethtool.h"
#include "kernel/named_counters.h"
#include "sources/source.h"

#define BER_SAMPLES 6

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
	json_t *vfs, *listed_vfs;  /* the loop's, and the worker's until the loop takes them */
	uint32_t ifindex, refused; /* the requests that this device's driver does not have */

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

static bool has(const struct nic *nic, enum nic_request request)
{
	return !(nic->refused >> request & 1);
}

/* Some drivers log each request that they refuse, so it is not made again. */
static void note(struct nic *nic, enum nic_request request, int result, bool useful)
{
	if (result == -EOPNOTSUPP || result == -EINVAL || result == -EPERM ||
	    (result == 0 && !useful))
		nic->refused |= 1U << request;
}

static void read_standard(struct nic *nic, struct kernel *kernel, const struct link_info *link,
			  struct reading *reading)
{
	struct down_evidence state;
	int r;

	if (has(nic, FEC))
		note(nic, FEC, ethtool_read_fec(kernel, link->ifindex, &nic->mode, reading), true);
	if (has(nic, ERRORS)) {
		r = ethtool_read_errors(kernel, link->ifindex, reading);
		note(nic, ERRORS, r,
		     reading->length[METRIC_CRC_ERRORS] || reading->length[METRIC_SYMBOL_ERRORS]);
	}
	if (has(nic, STATE)) {
		r = ethtool_read_state(kernel, link->ifindex, &state);
		note(nic, STATE, r, !isnan(state.link_down_events));
		reading_set(reading, METRIC_DOWN_EVENTS, 0, state.link_down_events);
	}
	if (has(nic, PAUSES)) {
		r = ethtool_read_pauses(kernel, link->ifindex, reading);
		note(nic, PAUSES, r,
		     reading->length[METRIC_RX_PAUSES] || reading->length[METRIC_TX_PAUSES]);
	}
	if (has(nic, PFC)) {
		r = rtnl_read_pfc(kernel, link->name, reading);
		note(nic, PFC, r, reading->length[METRIC_PFC_RX]);
	}
}

static void read_thoroughly(struct nic *nic, const struct visit *visit, struct reading *reading)
{
	const struct link_info *link = &visit->link;
	struct kernel *kernel = visit->kernel;

	if (device_panel_name(link).child >= 0 && (visit->refresh || !nic->split))
		nic->split = devlink_count_siblings(kernel, link) ?: nic->split;
	json_decref(nic->listed_vfs);
	nic->listed_vfs = device_list_vfs(link);
	if (link->netns)
		return;

	if (link->up)
		(void)ethtool_read_mode(kernel, link->ifindex, &nic->mode);
	if (visit->refresh || !nic->driver[0])
		ethtool_identify(kernel, link->name, nic->driver, nic->firmware);
	if (has(nic, NAMED))
		note(nic, NAMED, named_counters_read_nic(kernel, link->name, reading), true);
	if (!reading->length[METRIC_CRC_ERRORS] && !has(nic, ERRORS))
		(void)rtnl_read_crc_errors(kernel, link->ifindex, reading);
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
	if (visit->turn.for_snapshot) {
		(void)ethtool_read_state(visit->kernel, link->ifindex, &visit->evidence);
		return;
	}

	/* Another device, as after a reload of the driver, may have what the last one lacked. */
	if (nic->ifindex != link->ifindex)
		nic->refused = 0;
	nic->ifindex = link->ifindex;
	if (visit->refresh || !link->up)
		nic->corrected_count = 0;
	/* ethtool's requests reach only our own namespace. */
	if (!link->netns)
		read_standard(nic, visit->kernel, link, reading);
	reading_prune(reading);
	if (visit->thorough)
		read_thoroughly(nic, visit, reading);
	if (link->up)
		derive_ber(nic, visit->started_us, reading);
}

static void netdev_finish(struct visit *visit, void *state, struct partial *partial)
{
	struct port *port = visit->turn.port;
	struct nic *nic = state;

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
	.state = { sizeof(struct nic), nic_clear },
	.counter_bits = 64,
	.bits_of[METRIC_DOWN_EVENTS] = 32,
	.read = netdev_read,
	.finish = netdev_finish,
	.describe = netdev_describe,
};
