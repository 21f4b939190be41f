/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Events in the journal, with structured fields, and limited in rate. */
#pragma once

#include "core/worker.h"
#include "model/record.h"

struct journal {
	struct loop *loop;
	struct worker *worker; /* that writes, since the journal can block */
	struct record_list waiting;
	struct timer timer;
	int64_t burst_ends_us, burst_count;
};

void journal_start(struct journal *journal, struct loop *loop, struct worker *worker);
void journal_on_stored(void *context, const struct record *record);
/* Before its worker is stopped. From then on, records are written without a delay. */
void journal_stop(struct journal *journal);
