/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread for work that can block. A job belongs to the worker from its submission until its
 * `done` is called, so nothing else needs a lock. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <systemd/sd-event.h>

struct manager;
struct worker;

/* A kind of job embeds this as its first member. */
struct job {
	void (*run)(struct job *job);  /* on the worker */
	void (*done)(struct job *job); /* on the loop; frees the job */
	struct manager *manager;
	TAILQ_ENTRY(job) link;
};

int worker_start(sd_event *loop, const char *name, struct worker **ret);
void worker_submit(struct worker *worker, struct job *job);
/* Ahead of all ordinary jobs. */
void worker_submit_urgent(struct worker *worker, struct job *job);

/* For a long job to call between its steps: runs the urgent jobs, and returns false if the worker
 * is stopping. */
bool worker_yield(struct worker *worker);

/* Finishes every job, including those that a `done` submits, and frees the worker. */
void worker_stop(struct worker *worker);
