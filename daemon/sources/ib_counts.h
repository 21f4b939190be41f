/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters of an InfiniBand port. The narrow ones in sysfs stick at their top, and fabric
 * managers reset them. The port's device for IP has two of them in full width. */
#pragma once

#include "model/infiniband.h"
#include "sources/backoff.h"
#include "sources/source.h"

/* One thing that is counted, by either or both. Starts zeroed. */
struct ib_count {
	struct ib_register {
		bool known;
		uint64_t raw, total; /* as it was last read, and kept rising */
	} narrow, wide;
	bool wide_works; /* some firmware may leave it at 0 */
	struct backoff backoff;
};

/* These are pure. A wide value of NAN says that the port no longer has one. */
void ib_count_narrow(struct ib_count *count, enum ib_counter counter, uint64_t value);
void ib_count_wide(struct ib_count *count, double value);
uint64_t ib_count_total(const struct ib_count *count);
bool ib_count_is_stuck(const struct ib_count *count, enum ib_counter counter);

/* On the worker: read them, and put their totals into `reading`, with what else the device for IP
 * counts. */
void ib_counts_read(struct ib_count counts[IB_COUNTERS], const char *folder, struct visit *visit,
		    struct reading *reading);
