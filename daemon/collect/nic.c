// SPDX-License-Identifier: GPL-2.0-or-later
#include "collect/nic.h"

#include <math.h>

#include "base/text.h"
#include "clock.h"
#include "collect/devlink.h"
#include "collect/named_counters.h"

/* For what changes seldom, or takes a driver many firmware commands to tell. */
#define SLOW_INTERVAL (10 * SECOND)

enum source {
	FEC,
	STATE,
	ERRORS,
	PAUSES,
	PFC,
	NAMED,
	AER
};

void totals_apply(struct totals *totals, struct reading *reading)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		/* The kernel passes these on in 32 bits. */
		bool narrow = metric == METRIC_DOWN_EVENTS ||
			      !strncmp(metric_table[metric].name, "rdma_", 5);

		if (!metric_is_counter(metric) || !reading->length[metric])
			continue;
		if (!totals->of[metric])
			totals->of[metric] =
				must_calloc(metric_table[metric].size, sizeof(struct total));

		for (unsigned i = 0; i < reading->length[metric]; i++) {
			struct total *total = &totals->of[metric][i];
			double value = reading_get(reading, metric, i);

			if (!(value >= 0 && value < 0x1p64))
				continue;
			total->sum += counter_growth(total->raw, (uint64_t)value, narrow ? 32 : 64);
			total->raw = (uint64_t)value;
			reading_set(reading, metric, i, (double)total->sum);
		}
	}
}

void totals_clear(struct totals *totals)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		free(TAKE(totals->of[metric]));
}

void nic_clear(struct nic *nic)
{
	totals_clear(&nic->totals);
	json_decref(TAKE(nic->vfs));
}

static bool has(const struct nic *nic, enum source source)
{
	return !(nic->absent_sources >> source & 1);
}

/* Some drivers log each request that they refuse, so such a source is not asked again. */
static void note(struct nic *nic, enum source source, int result, bool useful)
{
	if (result == -EOPNOTSUPP || result == -EINVAL || result == -EPERM ||
	    (result == 0 && !useful))
		nic->absent_sources |= 1U << source;
}

static void read_standard(struct nic *nic, struct kernel *kernel, const struct link_info *link,
			  struct reading *reading)
{
	struct evidence state;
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

static void read_slow(struct nic *nic, struct kernel *kernel, const struct link_info *link,
		      bool refresh, struct reading *reading)
{
	if (device_panel_name(link).child >= 0 && (refresh || !nic->split))
		nic->split = devlink_count_siblings(kernel, link) ?: nic->split;
	device_find_rdma(link, nic->rdma_folder);
	json_decref(nic->vfs);
	nic->vfs = device_list_vfs(link);
	if (link->netns)
		return;

	if (link->up)
		(void)ethtool_read_mode(kernel, link->ifindex, &nic->mode);
	if (refresh || !nic->driver[0])
		nic_identify(kernel, link->name, nic->driver, nic->firmware);
	if (has(nic, NAMED))
		note(nic, NAMED, named_counters_read_nic(kernel, link->name, reading), true);
	if (!reading->length[METRIC_CRC_ERRORS] && !has(nic, ERRORS))
		(void)rtnl_read_crc_errors(kernel, link->ifindex, reading);
}

/* Over several samples, because some drivers refresh their counters only about once a second. */
static void derive_ber(struct nic *nic, int64_t now_us, struct reading *reading)
{
	const char *fec = ethtool_fec_name(&nic->mode);
	/* On the wire: 256b/257b and the parity of RS(544,514), or what 64b/66b would have taken.
	 */
	double bits_per_us =
		nic->mode.speed_mbps *
		(text_equal(fec, "rs544") || text_equal(fec, "rs272") ? 1.0625 : 1.03125);

	if (!reading->length[METRIC_FEC_BITS] || !bits_per_us || text_equal(fec, "none"))
		return;
	if (nic->corrected_count == BER_SAMPLES)
		memmove(nic->corrected, nic->corrected + 1,
			--nic->corrected_count * sizeof(nic->corrected[0]));
	nic->corrected[nic->corrected_count].bits = reading_get(reading, METRIC_FEC_BITS, 0);
	nic->corrected[nic->corrected_count++].at_us = now_us;

	size_t from = 0;

	while (from + 2 < nic->corrected_count &&
	       now_us - nic->corrected[from + 1].at_us >= 5 * SECOND)
		from++;
	if (now_us - nic->corrected[from].at_us >= 2 * SECOND ||
	    (nic->corrected_count == BER_SAMPLES && now_us > nic->corrected[from].at_us))
		reading_set(
			reading, METRIC_FEC_BER, 0,
			round_significant((reading_get(reading, METRIC_FEC_BITS, 0) -
					   nic->corrected[from].bits) /
						  (bits_per_us *
						   (double)(now_us - nic->corrected[from].at_us)),
					  3));
}

void nic_read(struct nic *nic, struct kernel *kernel, const struct link_info *link, bool refresh,
	      struct reading *reading)
{
	int64_t now_us = clock_boot();

	/* Another device, as after a reload of the driver, may have what the last one lacked. */
	if (nic->ifindex != link->ifindex)
		nic->absent_sources = 0;
	nic->ifindex = link->ifindex;
	if (refresh || !link->up)
		nic->corrected_count = 0;
	/* ethtool's requests reach only our own namespace. */
	if (!link->netns)
		read_standard(nic, kernel, link, reading);
	reading_prune(reading);
	if (refresh || now_us >= nic->slow_due_us) {
		read_slow(nic, kernel, link, refresh, reading);
		nic->slow_due_us = now_us + SLOW_INTERVAL - SECOND / 2;
	}
	if (nic->rdma_folder[0])
		named_counters_read_rdma(nic->rdma_folder, reading);
	if (has(nic, AER)) {
		device_read_aer(link, reading);
		note(nic, AER, 0, reading->length[METRIC_PCIE_CORRECTED]);
	}

	nic->has_histogram |= reading->length[METRIC_FEC_BINS] > 0;
	totals_apply(&nic->totals, reading);
	if (link->up)
		derive_ber(nic, now_us, reading);
}

json_t *nic_describe(const struct nic *nic)
{
	json_t *facts = must(json_object());
	struct link_info rdma = {};

	json_put_number(facts, "speed_mbps",
			nic->mode.speed_mbps ? (double)nic->mode.speed_mbps : NAN);
	json_put_number(facts, "lane_count", nic->mode.lanes ? (double)nic->mode.lanes : NAN);
	json_put_text(facts, "fec", ethtool_fec_name(&nic->mode));
	json_put_text(facts, "driver", nic->driver);
	json_put_text(facts, "nic_firmware", nic->firmware);
	json_put_number(facts, "split", nic->split ? (double)nic->split : NAN);
	if (nic->rdma_folder[0])
		device_describe_rdma(nic->rdma_folder, &rdma);
	json_put_text(facts, "rdma", rdma.name);
	json_put(facts, "vfs", json_deep_copy(nic->vfs));
	return facts;
}
