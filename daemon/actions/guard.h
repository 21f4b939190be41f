/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The facts about the host on which the engine's guards rest. They are recorded when they change,
 * and checked once more right before an action. */
#pragma once

#include "actions/preflight.h"
#include "sources/schedule.h"

/* `worker` is the kernel's. */
struct guards *guards_new(struct loop *loop, struct worker *worker, struct schedule *schedule);
void guards_free(struct guards *guards);
/* Check soon, and not only at the next interval. */
void guards_refresh(struct guards *guards);
void guards_on_stored(void *context, const struct record *record);
/* Record what a preflight shows to have changed. */
void guards_record(const struct ports *ports, const struct preflight *preflight);
