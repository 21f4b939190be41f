/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counters that have no standard message, by the names that drivers give them. */
#pragma once

#include "kernel/kernel.h"
#include "model/reading.h"

enum counter_place {
	ETHTOOL_S,
	RDMA_HW, /* the driver's own, in hw_counters */
	RDMA_IB, /* those of the InfiniBand specification */
};

/* From "ethtool -S", for the metrics that `reading` lacks. -EOPNOTSUPP if no name is known. */
int named_counters_read_nic(struct kernel *kernel, const char *name, struct reading *reading);
/* The same from a list of `count` names of 32 bytes. Returns whether any is known, which is all
 * that it does without `values`. */
bool named_counters_pick(const uint8_t *strings, const uint64_t *values, size_t count,
			 struct reading *reading);
/* From the folder of an RDMA port in sysfs. */
void named_counters_read_rdma(const char *folder, enum counter_place place,
			      struct reading *reading);

/* They stay as they are if the driver does not say. */
int ethtool_identify(struct kernel *kernel, const char *name, char driver[32], char firmware[32]);
