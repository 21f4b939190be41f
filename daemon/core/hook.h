/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Other people's programs: no shell, JSON on standard input, a timeout and a limit on output. */
#pragma once

#include "base/error.h"
#include "core/loop.h"

struct hook_result {
	int error;	    /* 0 if it exited with status 0 */
	struct error why;   /* if not: the status, signal or limit, and the end of standard error */
	const char *output; /* terminated, and valid only during the call */
	size_t output_size;
};

typedef void (*hook_done_fn)(void *context, const struct hook_result *result);

/* Split `command` into words, which may be quoted, and run it without blocking the loop. `done` is
 * called once, from the loop and never from here; with -ECANCELED if the daemon is stopping.
 * With a `max_output` of 0, the output is discarded. Its process group ends with it. */
void hook_run(struct loop *loop, const char *command, const json_t *input, int64_t timeout_us,
	      size_t max_output, hook_done_fn done, void *context);

/* For a daemon that is stopping: kill all hooks and call their `done`. */
void hooks_cancel(struct loop *loop);
