/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Healthy hosts through the engine with its built-in rules. */
#pragma once

#include <stdint.h>

struct fleet_score {
	double port_days;
	unsigned ports, outages;   /* each of one port, as its switch reboots */
	double critical_minutes;   /* during those and just after */
	unsigned drained, accused; /* ports with a needless drain, and with a false finding */
};

/* Adds that host to the score, and prints what is wrongly said of it. */
void fleet_run_host(unsigned number, int64_t duration, struct fleet_score *score);
