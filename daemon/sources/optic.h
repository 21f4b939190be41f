/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source that reads the optic's memory, through the kernel module or ethtool. */
#pragma once

#include "ports/port.h"

struct optic_reads {
	int64_t last_us;	       /* 0 if it was never read for this port */
	double interval_us;	       /* achieved lately; 0 if unknown */
	const char *commands_obstacle; /* why nothing is written to the optic, or NULL */
};

const struct optic_reads *optic_reads_of(const struct port *port);
