/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Listens to the kernel module and to rtnetlink. Whenever something may have been missed, it
 * catches up before it listens on. */
#pragma once

#include "sources/schedule.h"

struct watch;

/* `worker` is the kernel's. `on_ready` is called once, when the ports have been found. On failure,
 * `ret` is still to be freed. */
int watch_start(struct loop *loop, struct worker *worker, struct schedule *schedule,
		void (*on_ready)(void *context), void *context, struct watch **ret);
void watch_free(struct watch *watch);
