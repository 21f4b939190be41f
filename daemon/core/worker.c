// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/worker.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "base/error.h"

struct queued_job {
	job_run_fn run;
	job_done_fn done;
	void *data;
	TAILQ_ENTRY(queued_job) link;
};

TAILQ_HEAD(queue, queued_job);

struct worker {
	pthread_t thread;
	void *resource;
	pthread_mutex_t lock; /* guards the queues and `stopping` */
	pthread_cond_t wake;
	struct queue urgent, ordinary, finished;
	bool stopping;
	int finished_fd;
	sd_event_source *finished_source;
};

static struct queued_job *pop(struct worker *worker, struct queue *queue)
{
	pthread_mutex_lock(&worker->lock);

	struct queued_job *job = TAILQ_FIRST(queue);

	if (job)
		TAILQ_REMOVE(queue, job, link);
	pthread_mutex_unlock(&worker->lock);
	return job;
}

static void push(struct worker *worker, struct queue *queue, struct queued_job *job)
{
	pthread_mutex_lock(&worker->lock);
	TAILQ_INSERT_TAIL(queue, job, link);
	pthread_mutex_unlock(&worker->lock);
}

static bool run_one(struct worker *worker, struct queue *queue)
{
	struct queued_job *job = pop(worker, queue);

	if (!job)
		return false;
	job->run(job->data, worker->resource);
	push(worker, &worker->finished, job);
	(void)eventfd_write(worker->finished_fd, 1);
	return true;
}

static bool run_next(struct worker *worker)
{
	return run_one(worker, &worker->urgent) || run_one(worker, &worker->ordinary);
}

static void *work(void *context)
{
	struct worker *worker = context;

	for (bool stopping = false; !stopping;) {
		while (run_next(worker))
			continue;
		pthread_mutex_lock(&worker->lock);
		while (TAILQ_EMPTY(&worker->urgent) && TAILQ_EMPTY(&worker->ordinary) &&
		       !worker->stopping)
			pthread_cond_wait(&worker->wake, &worker->lock);
		stopping = worker->stopping;
		pthread_mutex_unlock(&worker->lock);
	}
	return NULL;
}

static void complete_all(struct worker *worker)
{
	for (struct queued_job *job; (job = pop(worker, &worker->finished));) {
		if (job->done)
			job->done(job->data);
		free(job->data);
		free(job);
	}
}

static int on_finished(sd_event_source *source, int fd, uint32_t events, void *context)
{
	eventfd_t ignored;

	(void)eventfd_read(fd, &ignored);
	complete_all(context);
	return 0;
}

static void worker_free(struct worker *worker)
{
	sd_event_source_disable_unref(worker->finished_source);
	close_cleanup(&worker->finished_fd);
	free(worker);
}
DEFINE_CLEANUP(struct worker *, worker_free)

int worker_start(struct loop *loop, const char *name, void *resource, struct worker **ret)
{
	CLEANUP(worker_free) struct worker *worker = NEW(struct worker, .resource = resource);
	int r;

	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->wake, NULL);
	TAILQ_INIT(&worker->urgent);
	TAILQ_INIT(&worker->ordinary);
	TAILQ_INIT(&worker->finished);
	worker->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->finished_fd < 0)
		return negative_errno();

	r = sd_event_add_io(loop->event, &worker->finished_source, worker->finished_fd, EPOLLIN,
			    on_finished, worker);
	if (r >= 0)
		r = -pthread_create(&worker->thread, NULL, work, worker);
	if (r < 0)
		return r;
	(void)pthread_setname_np(worker->thread, name);
	*ret = TAKE(worker);
	return 0;
}

void worker_submit(struct worker *worker, job_run_fn run, job_done_fn done, void *job)
{
	push(worker, &worker->ordinary,
	     NEW(struct queued_job, .run = run, .done = done, .data = job));
	pthread_cond_signal(&worker->wake);
}

void worker_submit_urgent(struct worker *worker, job_run_fn run, job_done_fn done, void *job)
{
	push(worker, &worker->urgent,
	     NEW(struct queued_job, .run = run, .done = done, .data = job));
	pthread_cond_signal(&worker->wake);
}

bool worker_yield(struct worker *worker)
{
	while (run_one(worker, &worker->urgent))
		continue;
	pthread_mutex_lock(&worker->lock);

	bool stopping = worker->stopping;

	pthread_mutex_unlock(&worker->lock);
	return !stopping;
}

void worker_stop(struct worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->wake);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);

	do {
		complete_all(worker);
	} while (run_next(worker));
	worker_free(worker);
}
