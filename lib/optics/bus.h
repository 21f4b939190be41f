/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a live transceiver is reached. The caller supplies it, and does any waiting. */
#pragma once

#include "optics/image.h"

struct transfer {
	struct range range;
	int error; /* a negative errno; a short read is -EIO */
	uint8_t data[HALF_PAGE];
};

/* What the kernel module offers in place of writes. */
enum operation {
	OPERATION_VDM_FREEZE,
	OPERATION_SNR_SELECT,
	OPERATION_FIRMWARE_INFO,
	OPERATION_MONITOR_FEATURES,
	OPERATION_HISTOGRAM_START,
	OPERATION_HISTOGRAM_READ,
	OPERATION_COUNT,
};

struct bus {
	/* Carry out the first transfers, and return how many: at least one. */
	size_t (*read)(void *context, struct transfer *transfers, size_t count);
	/* NULL where writing is not allowed. The pages of the answer go into `reply`. */
	int (*operate)(void *context, enum operation operation, struct image *reply);
	void *context;
	/* The same for the in-band telemetry of a media lane, from 0, of this end or the far one.
	 */
	int (*ask_lane)(void *context, bool remote, unsigned lane, struct image *reply);
};
