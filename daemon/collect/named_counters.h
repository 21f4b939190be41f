/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counters that have no standard message, by the names that drivers give them. */
#pragma once

#include "collect/kernel.h"
#include "model/reading.h"

/* From "ethtool -S", for the metrics that `reading` lacks. -EOPNOTSUPP if no name is known. */
int named_counters_read_nic(struct kernel *kernel, const char *name, struct reading *reading);
/* From the folder of an RDMA port in sysfs. */
void named_counters_read_rdma(const char *folder, struct reading *reading);

/* Empty if the driver does not say. */
void nic_identify(struct kernel *kernel, const char *name, char driver[32], char firmware[32]);
