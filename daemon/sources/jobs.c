// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/jobs.h"

#include "base/text.h"
#include "model/job.h"
#include "sources/job_survey.h"

#define SURVEY_INTERVAL (2 * SECOND)
/* Between the surveys that trouble on a port asks for. */
#define SHORTEST_INTERVAL (500 * MILLISECOND)
/* A port has so many records of its jobs in hand, and earns one more in each period. */
#define RECORDS_IN_HAND 60
#define RECORD_PERIOD MINUTE
/* The ids of the ports whose last record names a job, for the next run. */
#define BUSY_KEY "ports with jobs"

struct job_watch {
	struct loop *loop;
	struct schedule *schedule;
	struct worker *worker;
	struct surveyor surveyor; /* the worker's */
	struct timer timer;
	int64_t surveyed_us;
	bool is_surveying, ports_changed, is_urgent;
	json_t *busy;
};

struct port_jobs {
	json_t *found, *recorded; /* NULL for none */
	bool is_stated;		  /* since the port was found */
	bool is_urgent;		  /* the next survey is recorded, whatever the rate */
	int64_t spent_until_us;
};

struct survey_job {
	struct job_watch *watch;
	struct survey survey;
};

static void port_jobs_clear(void *state)
{
	struct port_jobs *jobs = state;

	json_decref(jobs->found);
	json_decref(jobs->recorded);
}

static const struct state_type port_jobs_type = { sizeof(struct port_jobs), port_jobs_clear };

static void record_if_news(struct job_watch *watch, const struct port *port)
{
	struct port_jobs *jobs = port_state(port, &port_jobs_type);
	const char *id = port->origin.port_id;
	int64_t now = clock_boot();
	bool may_record = jobs->is_urgent || !jobs->is_stated ||
			  jobs->spent_until_us <= now + (RECORDS_IN_HAND - 1) * RECORD_PERIOD;
	bool is_news = jobs->is_stated ? !jobs_equal(jobs->found, jobs->recorded)
				       : jobs->found || json_object_get(watch->busy, id);

	jobs->is_stated = true;
	jobs->is_urgent &= watch->is_urgent;
	if (!is_news || !may_record)
		return;
	jobs->spent_until_us = MIN(MAX(jobs->spent_until_us, now) + RECORD_PERIOD,
				   now + RECORDS_IN_HAND * RECORD_PERIOD);
	json_decref(jobs->recorded);
	jobs->recorded = json_incref(jobs->found) ?: must(json_array());
	PORT_SUBMIT(port, RECORD_JOBS, now, .jobs = { .jobs = jobs->recorded });
	json_object_del(watch->busy, id);
	json_put_flag(watch->busy, id, jobs->found);
	recorder_save(port->ports->recorder, BUSY_KEY, json_deep_copy(watch->busy));
}

static void set_timer(struct job_watch *watch)
{
	if (!watch->is_surveying)
		timer_set(&watch->timer, watch->surveyed_us + (watch->is_urgent ? SHORTEST_INTERVAL
										: SURVEY_INTERVAL));
}

static void run(void *job, void *surveyor)
{
	survey_run(&((struct survey_job *)job)->survey, surveyor);
}

static void on_surveyed(void *job)
{
	struct job_watch *watch = ((struct survey_job *)job)->watch;
	struct survey *survey = &((struct survey_job *)job)->survey;

	ARRAY_EACH(surveyed, survey->ports) {
		const struct port *port = port_by_id(watch->schedule->ports, surveyed->id);

		if (!port || survey->result < 0 || watch->loop->stopping)
			continue;

		struct port_jobs *jobs = port_state(port, &port_jobs_type);

		if (survey->result > 0) {
			json_decref(jobs->found);
			jobs->found = TAKE(surveyed->jobs);
		}
		record_if_news(watch, port);
	}
	if (survey->asked_us)
		schedule_charge_requests(watch->schedule, NULL, survey->asked_us, clock_boot());
	watch->ports_changed |= survey->result < 0;
	watch->is_surveying = false;
	set_timer(watch);
	survey_clear(survey);
}

static void on_due(void *context)
{
	struct job_watch *watch = context;
	struct survey_job *job =
		NEW(struct survey_job, watch, { .ports_changed = watch->ports_changed });

	TEXT_COPY(job->survey.socket, watch->schedule->ports->config->jobs_socket);
	PORTS_EACH(port, watch->schedule->ports) {
		struct surveyed_port *surveyed = ARRAY_ADD(job->survey.ports, { .jobs = NULL });

		memcpy(surveyed->id, port->origin.port_id, sizeof(surveyed->id));
		/* A port that is gone has no link, and so no jobs. */
		if (port->present)
			surveyed->link = port->link;
	}
	watch->surveyed_us = clock_boot();
	watch->ports_changed = watch->is_urgent = false;
	watch->is_surveying = true;
	worker_submit(watch->worker, run, on_surveyed, job);
}

void job_watch_on_stored(void *context, const struct record *record)
{
	struct job_watch *watch = context;

	if (record->type != RECORD_PORT && record->type != RECORD_LINK_DOWN &&
	    record->type != RECORD_HEALTH)
		return;

	const struct port *port = port_by_id(watch->schedule->ports, record->origin.port_id);

	if (!port || watch->loop->stopping)
		return;

	struct port_jobs *jobs = port_state(port, &port_jobs_type);

	watch->ports_changed |= record->type == RECORD_PORT;
	/* The engine forgets its jobs then, since it may not have been watched for a long time. */
	if (record->type == RECORD_PORT && record->port.change == CHANGE_FOUND)
		jobs->is_stated = false;
	jobs->is_urgent = watch->is_urgent = true;
	set_timer(watch);
}

int job_watch_start(struct loop *loop, struct schedule *schedule, struct job_watch **ret)
{
	struct job_watch *watch = *ret = NEW(struct job_watch, .loop = loop, .schedule = schedule);
	const json_t *saved = json_object_get(schedule->ports->recorder->saved, BUSY_KEY);

	watch->busy = must(json_is_object(saved) ? json_deep_copy(saved) : json_object());
	timer_init(&watch->timer, loop, on_due, watch);
	return worker_start(loop, "zeroflap-jobs", &watch->surveyor, &watch->worker);
}

void job_watch_free(struct job_watch *watch)
{
	if (!watch)
		return;
	worker_stop(watch->worker);
	timer_clear(&watch->timer);
	surveyor_clear(&watch->surveyor);
	json_decref(watch->busy);
	free(watch);
}
