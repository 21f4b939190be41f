/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An emulated optic as CMIS 5.3 registers. This shares no code with the product's decoder, so that
 * a mistake in one shows against the other, and against ethtool. */
#pragma once

#include "world.h"

/* High alarm, low alarm, high warning and low warning. */
struct monitor_limits {
	enum metric metric;
	double values[LIMIT_COUNT];
};
extern const struct monitor_limits optic_limits[5];

/* Raise the flags for the present conditions; they stay until they are read. */
void memory_latch(struct end *end);

/* Fill in the data and the result of a transfer. */
void memory_transfer(struct end *end, struct zfsim_transfer *transfer, int64_t now);
