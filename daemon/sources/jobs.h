/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records which jobs use each port, while they still do. */
#pragma once

#include "sources/schedule.h"

struct job_watch;

/* On failure, `ret` is still to be freed. */
int job_watch_start(struct loop *loop, struct schedule *schedule, struct job_watch **ret);
void job_watch_free(struct job_watch *watch);

/* For the recorder. */
void job_watch_on_stored(void *context, const struct record *record);
