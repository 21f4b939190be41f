/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Visits the ports as the schedule says, and records what their sources find. */
#pragma once

#include "sources/merge.h"
#include "sources/schedule.h"

struct sampler;

/* `sources` ends with NULL. `worker` is the kernel's. */
struct sampler *sampler_new(struct loop *loop, struct worker *worker, struct schedule *schedule,
			    struct far_ends *far_ends, const struct sample_source *const *sources);
void sampler_free(struct sampler *sampler);

/* Begin a round now, and one at each interval from then on. */
void sampler_begin(struct sampler *sampler);
/* For `want_snapshot` of struct ports. */
void sampler_take_snapshot(void *context, struct port *port);

/* What the sources have found since the port's device arrived. */
const struct merged_reading *sampler_latest(const struct port *port);
/* The boot time of its last sample, or 0. */
int64_t sampler_last_time(const struct port *port);
