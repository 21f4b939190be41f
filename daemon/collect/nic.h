/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port's counters, from every place that has some. */
#pragma once

#include "collect/device.h"
#include "collect/ethtool.h"

#define BER_SAMPLES 6

/* Keeps counters rising through the resets and wraps of their sources. Starts zeroed. */
struct totals {
	struct total {
		uint64_t raw, sum;
	} * of[METRIC_COUNT];
};

/* Replace each raw counter by its total. */
void totals_apply(struct totals *totals, struct reading *reading);
void totals_clear(struct totals *totals);

/* Starts zeroed. */
struct nic {
	struct link_mode mode;
	unsigned split; /* how many children share the optic; 0 if this is none of them */
	char driver[32], firmware[32], rdma_folder[RDMA_FOLDER_SIZE];
	json_t *vfs;
	uint32_t ifindex, absent_sources; /* that this device's driver does not have */
	int64_t slow_due_us;
	bool has_histogram;
	struct totals totals;

	struct {
		double bits;
		int64_t at_us;
	} corrected[BER_SAMPLES];
	size_t corrected_count;
};

void nic_clear(struct nic *nic);

/* `refresh` says that the link has come up or been reconfigured since the last time. */
void nic_read(struct nic *nic, struct kernel *kernel, const struct link_info *link, bool refresh,
	      struct reading *reading);
/* Speed, lanes, FEC, driver, firmware, split, RDMA device and virtual functions, as in a port
 * record. */
json_t *nic_describe(const struct nic *nic);
