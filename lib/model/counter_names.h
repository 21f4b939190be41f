/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counters that have no standard message, by the names that drivers give them. */
#pragma once

#include <stddef.h>

#include "model/metric.h"

enum counter_place {
	ETHTOOL_S,
	RDMA_HW, /* in an RDMA port's hw_counters */
};

/* The first name that a port has wins. One with a range stands for the sum of all that it matches.
 */
extern const struct counter_name {
	enum counter_place place;
	const char *name;
	enum metric metric;
	unsigned element;
} counter_names[];
extern const size_t counter_name_count;
