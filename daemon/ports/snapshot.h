/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Snapshot records: the evidence after a down, decoded and raw.
 *
 * An optic clears its latched flags when they are read. So a sample that is read around a down
 * takes them away from its snapshot, and ports that share an optic take them from each other. Such
 * flags are kept here, until the snapshot or the sample that would have had them. */
#pragma once

#include "kernel/kmod.h"
#include "ports/port.h"

/* `read_us` is as for phy_on_count(). */
void snapshot_record(const struct port *port, const struct down_evidence *evidence, int64_t read_us,
		     int64_t boot_us);

void snapshot_on_down(const struct port *port, int64_t boot_us);
/* The optic was read for a sample of this port. */
void snapshot_on_sample(const struct port *port, const struct reading *reading,
			int64_t finished_us);
/* Add the flags that other ports have taken since this port's last sample. */
void snapshot_add_missed(const struct port *port, struct reading *reading);
