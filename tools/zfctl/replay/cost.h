/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a policy costs: how often it drains, and for how long. */
#pragma once

#include "base/map.h"
#include "model/record.h"

/* How many are critical now, how often one became so, and for how long in all. */
struct cost_meter {
	int64_t critical, drains;
	int64_t since; /* the wall time up to which `hours` has counted */
	double hours;
};

/* It starts zeroed. */
struct cost {
	struct map hosts, ports; /* how many of its ports are critical, for each */
	struct cost_meter of_hosts, of_ports;
	int64_t degrades, closings;
	int64_t first, last;
};

/* Takes every record, given or derived. */
void cost_add(struct cost *cost, const struct record *record);
json_t *cost_to_json(struct cost *cost);
void cost_print(const json_t *cost, FILE *out);
void cost_cleanup(struct cost *cost);
