// SPDX-License-Identifier: GPL-2.0-or-later
/* The service that passes the daemon's warnings and verdicts on to the Slurm jobs that they touch.
 */
#include <poll.h>

#include "base/map.h"
#include "command.h"
#include "model/summary.h"
#include "zfctl/schedulers/slurm_jobs.h"

#define RECONNECT_MS 1000
/* For a controller that is restarting. */
#define TRIES 3
#define RETRY_MS 2000
#define MOST_REMEMBERED 1024

struct messenger {
	struct invocation *invocation;
	int64_t cursor;	     /* the seq of the last record taken; 0 before the first */
	struct map comments; /* the last of each job, since an incident is published many times */
	bool is_cut_off;
};

/* `job` is NULL for what concerns the service itself. */
static void say(const struct messenger *messenger, const char *job, const char *state,
		const char *why)
{
	CLEANUP(json_decref) json_t *line = parameters_with("state", state);

	json_put_text(line, "job", job);
	json_put_text(line, "why", why);
	json_put_time(line, "time", wall_now());
	if (messenger->invocation->json)
		json_print_line(line, stdout);
	else
		puts(safe_format("%s%s%s: %s", job ?: "", job ? " " : "", state, why).text);
	(void)fflush(stdout);
}

static void notify(const struct messenger *messenger, const char *id, const char *line)
{
	char number[JOB_ID_SIZE];
	struct error error;
	int r = slurm_job_number(id, number, &error);

	for (int tries = 1; r == 0 && slurm_job_notify(number, line, &error) < 0; tries++)
		r = tries < TRIES ? poll(NULL, 0, RETRY_MS) : -1;
	say(messenger, id, r ? "not-warned" : "warned", r ? error.message : line);
}

static void comment(struct messenger *messenger, const char *id, const char *line)
{
	char number[JOB_ID_SIZE];
	struct slurm_job job;
	struct error error;

	if (text_equal(map_get(&messenger->comments, id), line))
		return;
	if (messenger->comments.count >= MOST_REMEMBERED)
		map_clear(&messenger->comments, free);
	free(map_remove(&messenger->comments, id));
	map_obtain(&messenger->comments, id)->value = must(strdup(line));

	int r = slurm_job_number(id, number, &error)
			?: slurm_job_read(number, &job, &error)
				   ?: slurm_job_comment(number, &job, line, &error);

	say(messenger, id, r ? "not-commented" : "commented", r ? error.message : line);
}

static const char *slurm_id_of(const json_t *job)
{
	const char *id = json_get_text(job, "id");

	return job_scheduler(job) == SCHEDULER_SLURM && job_id_is_valid(id) ? id : NULL;
}

static void on_warning(struct messenger *messenger, const struct record *action)
{
	struct summary line = summary_for_job(action);

	JSON_EACH(job, action->action.jobs)
		if (slurm_id_of(job))
			notify(messenger, slurm_id_of(job), line.text);
	JSON_EACH(job, action->action.jobs)
		if (slurm_id_of(job))
			comment(messenger, slurm_id_of(job), line.text);
}

/* The controller takes a comment only while the job runs, so this cannot wait to see it die. */
static void on_outage(struct messenger *messenger, const struct record *incident)
{
	CLIENT(client, messenger->invocation);
	const json_t *port = client_ask_port(&client, origin_key(&incident->origin));
	struct summary line = summary_for_job(incident);

	JSON_EACH(job, json_object_get(port, "jobs"))
		if (slurm_id_of(job) && jobs_have(incident->incident.jobs, slurm_id_of(job)))
			comment(messenger, slurm_id_of(job), line.text);
}

static void take(struct messenger *messenger, json_t *object)
{
	CLEANUP(record_free) struct record *record = NULL;
	struct error ignored;

	if (record_from_json(object, &record, &ignored) < 0)
		return;
	messenger->cursor = record->seq;
	if (record->type == RECORD_ACTION && record->action.action == ACTION_NOTIFY_JOB &&
	    record->action.result == RESULT_DONE)
		on_warning(messenger, record);
	else if (record->type == RECORD_INCIDENT && record->incident.flaps.value &&
		 record->incident.jobs && !record->incident.planned && !record->incident.closed)
		on_outage(messenger, record);
}

/* It goes on from its cursor, so a restart of the daemon loses no warning and repeats none. */
static void follow(struct messenger *messenger)
{
	CLIENT(client, messenger->invocation);
	int r = client_subscribe(&client, "Monitor",
				 messenger->cursor
					 ? json_pack("{sI}", "after", (json_int_t)messenger->cursor)
					 : NULL);

	if (r == 0)
		say(messenger, NULL, "listening", "zeroflapd is running");
	messenger->is_cut_off &= r < 0;
	while (r == 0 && !ferror(stdout)) {
		CLEANUP(json_decref) json_t *reply = NULL;

		r = client_next(&client, &reply);
		if (r == 0)
			take(messenger, json_object_get(reply, "record"));
	}
	if (r < 0 && !messenger->is_cut_off)
		say(messenger, NULL, "waiting", messenger->invocation->error.message);
	messenger->is_cut_off = true;
}

static int run(struct invocation *invocation)
{
	struct messenger messenger = { .invocation = invocation };

	for (; !ferror(stdout); (void)poll(NULL, 0, RECONNECT_MS))
		follow(&messenger);
	map_clear(&messenger.comments, free);
	return 0;
}

const struct command slurm_notify_command = {
	.name = "slurm-notify",
	.synopsis = "",
	.summary = "Tell Slurm jobs of their failing links, in their output and comment",
	.help = "It runs until it is stopped, normally as zeroflap-slurm-notify.service, and "
		"needs\n"
		"Slurm's leave to update jobs. Each notify-job action becomes a line in the job's "
		"output.\n"
		"That line, and the verdict on a link that goes down under the job, are put into "
		"its\n"
		"AdminComment. It sends no signal.\n\n"
		"Example: sudo zfctl slurm-notify\n",
	.run = run,
};
