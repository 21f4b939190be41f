/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The states, rates and counters of an InfiniBand port, and the names of RDMA ports. */
#pragma once

#include "model/contents.h"
#include "model/metric.h"

/* PortState and PortPhysicalState, from texts such as "4: ACTIVE" in sysfs or "Active" in ibstat.
 * 0 if the text names none. */
unsigned ib_logical_by_name(const char *text);
unsigned ib_physical_by_name(const char *text);
/* Either may be 0. IB_UNSTATED if both are. */
enum ib_condition ib_condition_of(unsigned logical, unsigned physical);

/* Whether the link has trained, so that its rate means something. */
static inline bool ib_has_wire(enum ib_condition condition)
{
	return condition == IB_ACTIVE || condition == IB_NO_MANAGER;
}

struct ib_rate {
	int64_t mbps, lanes; /* 0 if unknown */
};

/* As in "400 Gb/sec (4X NDR)", or just "400". */
struct ib_rate ib_rate_parse(const char *text);

enum ib_counter {
	IB_DOWNS,
	IB_SYMBOL_ERRORS,
	IB_RECOVERIES,
	IB_RECEIVE_ERRORS,
	IB_INTEGRITY_ERRORS,
	IB_COUNTERS
};

/* They do not wrap, but stick at their top until somebody resets them. */
extern const struct ib_counter_info {
	const char *file, *field; /* its names in sysfs and in perfquery */
	enum metric metric;
	unsigned bits;
} ib_counters[IB_COUNTERS];

static inline int64_t ib_counter_top(enum ib_counter counter)
{
	return (INT64_C(1) << ib_counters[counter].bits) - 1;
}

/* Sets of counters have a bit for each. Without one of these, a fault can go unseen. */
#define IB_VITAL_COUNTERS (1U << IB_DOWNS | 1U << IB_SYMBOL_ERRORS)
unsigned ib_stuck_counters(const struct port_record *port);

struct rdma_device_name {
	char text[72];
};

/* "mlx5_3" of "mlx5_3/1". Empty for NULL, and for a name that is not of an RDMA port. */
struct rdma_device_name rdma_device_of(const char *port);
/* Whether the name is that of the RDMA port or of its device. `port` may be NULL. */
bool rdma_name_matches(const char *name, const char *port);
/* Whether a shell pattern matches the name of a port, or the device in that of an RDMA port. */
bool port_name_matches(const char *pattern, const char *port);
