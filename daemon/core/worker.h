/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread for work that can block. A job belongs to the worker from its submission until its
 * `done` is called, so nothing else needs a lock. */
#pragma once

#include "core/loop.h"

struct worker;

/* On the worker, with the resource that only its jobs may use, such as the store. */
typedef void (*job_run_fn)(void *job, void *resource);
/* Afterwards, on the loop. */
typedef void (*job_done_fn)(void *job);

int worker_start(struct loop *loop, const char *name, void *resource, struct worker **ret);
/* `job` is allocated by the caller, and is freed after `done`, which may be NULL. */
void worker_submit(struct worker *worker, job_run_fn run, job_done_fn done, void *job);
/* The same, ahead of all ordinary jobs. */
void worker_submit_urgent(struct worker *worker, job_run_fn run, job_done_fn done, void *job);

/* For a long job to call between its steps: runs the urgent jobs, and returns false if the worker
 * is stopping. */
bool worker_yield(struct worker *worker);

/* Finishes every job, including those that a `done` submits, and frees the worker. */
void worker_stop(struct worker *worker);
