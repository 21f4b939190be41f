/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "driver/zfsim_ioctl.h"

#define TELEMETRY_LANES 8

struct power_range {
	bool begun;
	double min_mw, max_mw;
};

/* The module's own memory of what it was asked and what it has seen. */
struct registers {
	uint8_t lane_flags[2][20], module_flags[4], vdm_flags[2][32];
	uint8_t selector, freeze, cdb_status, cdb[128];
	int64_t selected_at;
	bool histogram_running;
	double histogram_start[ZFSIM_FEC_BINS], peak_ber, frozen_peak_ber;
	struct power_range rx_range[2][TELEMETRY_LANES],
		tx_range[2][TELEMETRY_LANES]; /* near, far */
	unsigned lane_downs[TELEMETRY_LANES];
	uint32_t last_lol;
	unsigned reads[256], bytes_read, writes, freezes, vendor_commands;
};
