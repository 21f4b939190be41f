/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Snapshot records: the evidence after a down, decoded and raw. */
#pragma once

#include "collect/port.h"

void snapshot_record(struct manager *manager, struct port *port, const struct evidence *evidence,
		     int64_t boot_us);

/* A sample that is read around a down takes latched flags away from its snapshot. These two keep
 * such flags, so that the snapshot still shows them. */
void snapshot_on_down(struct port *port, int64_t boot_us);
void snapshot_on_sample(struct port *port, const struct reading *reading, int64_t finished_us);

/* The children of a split take flags from each other too. The first passes on what `reader` found,
 * to the others' snapshots and next samples; the second adds that to such a sample. */
void snapshot_share(struct manager *manager, const struct port *reader,
		    const struct reading *reading, int64_t boot_us);
void snapshot_add_missed(struct port *port, struct reading *reading);
