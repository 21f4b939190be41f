/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the counters of model/counter_names.h. */
#pragma once

#include "kernel/kernel.h"
#include "model/reading.h"

/* From "ethtool -S", for the metrics that `reading` lacks. -EOPNOTSUPP if no name is known. */
int named_counters_read_nic(struct kernel *kernel, const char *name, struct reading *reading);
/* The same from a list of `count` names of 32 bytes. Returns whether any is known, which is all
 * that it does without `values`. */
bool named_counters_pick(const uint8_t *strings, const uint64_t *values, size_t count,
			 struct reading *reading);
/* From the folder of an RDMA port in sysfs. False if the device refuses. */
bool named_counters_read_rdma(const char *folder, struct reading *reading);

/* They stay as they are if the driver does not say. */
int ethtool_identify(struct kernel *kernel, const char *name, char driver[32], char firmware[32]);
