// SPDX-License-Identifier: GPL-2.0-or-later
/* It runs on every node after every job. So Slurm is asked nothing unless a link has failed under
 * the job, and it never fails, which would drain the node. */

#include "cli/words.h"
#include "command.h"
#include "model/summary.h"
#include "zfctl/schedulers/slurm_jobs.h"

/* A job hangs on a lost link until its watchdog fires, after 10 or 30 minutes. */
#define LOOK_BACK (35 * MINUTE)
#define JOBS_RECORDS 100
#define TIMEOUT_MS 5000

struct inquest {
	struct client *client;
	const char *number, *sluid; /* the second may be NULL */
	struct slurm_job job;
	bool knows_job;
	json_t *lines, *errors;

	/* The job's latest stay on the port at hand; `until` is NEVER while it lasts. */
	int64_t since, until;
};

static int follow_stay(json_t *record, void *context)
{
	struct inquest *inquest = context;
	const json_t *jobs = json_object_get(record, "jobs");
	bool is_there = jobs_have(jobs, inquest->number) || jobs_have(jobs, inquest->sluid);

	if (is_there && inquest->until != NEVER)
		inquest->since = json_get_time(record, "time", 0);
	if (is_there || inquest->until == NEVER)
		inquest->until = is_there ? NEVER : json_get_time(record, "time", 0);
	return 0;
}

/* The port's review, if it failed or lost frames towards the end of the job's stay. */
static const json_t *fault_under_job(struct inquest *inquest, const char *port_id)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", port_id);

	json_put_text(parameters, "type", "jobs");
	json_put_integer(parameters, "last", JOBS_RECORDS);
	inquest->until = 0;
	(void)client_records(inquest->client, parameters, follow_stay, inquest);
	inquest->until = MIN(inquest->until, wall_now());
	if (inquest->until <= MAX(inquest->since, wall_now() - LOOK_BACK))
		return NULL;

	const json_t *review = client_ask(
		inquest->client, "Review",
		parameters_of_span(port_id, MAX(inquest->since, inquest->until - LOOK_BACK),
				   inquest->until));

	JSON_EACH(port, json_object_get(review, "ports"))
		if (text_equal(json_get_text(port, "port_id"), port_id) &&
		    text_equal(json_get_text(port, "answer"), "yes"))
			return port;
	return NULL;
}

static void add_line(struct inquest *inquest, const char *host, const json_t *port,
		     const json_t *review)
{
	const json_t *incidents = json_object_get(review, "incidents");
	const json_t *incident = json_array_get(incidents, json_array_size(incidents) - 1);
	struct safe_text line = { "" };

	TEXT_APPEND(
		line.text, JOB_MESSAGE_MARK "job %s did not finish, and its link %s ",
		inquest->number,
		link_for_job(host, json_get_text(port, "port"), json_get_text(port, "rdma")).text);
	if (json_get_text(review, "first_down"))
		TEXT_APPEND(line.text, "was down for %s from %s", seconds_at(review, "down_s").text,
			    time_at(review, "first_down", "%F %T %Z").text);
	else
		TEXT_APPEND(line.text, "lost frames");
	if (incident)
		TEXT_APPEND(line.text, ". Verdict: %s (incident " SHORT_ID ")",
			    verdict_words(incident).text, text_at(incident, "id", "?").text);
	json_add_text(inquest->lines, "%s", line.text);
}

static void note(struct inquest *inquest, int result, const char *what, const struct error *error)
{
	if (result < 0)
		json_add_text(inquest->errors, "cannot %s: %s", what, error->message);
}

static void examine_ports(struct inquest *inquest)
{
	const json_t *status = client_ask(inquest->client, "Status", NULL);
	const char *host = json_get_text(json_object_get(status, "daemon"), "host");
	struct error error;

	JSON_EACH(port, json_object_get(status, "ports")) {
		const json_t *review = fault_under_job(inquest, json_get_text(port, "port_id"));

		if (!review)
			continue;
		if (!inquest->knows_job)
			note(inquest, slurm_job_read(inquest->number, &inquest->job, &error),
			     "tell how the job ended", &error);
		if (json_array_size(inquest->errors))
			return;
		inquest->knows_job = true;
		/* The stay may be that of an earlier run. */
		if (!inquest->job.succeeded && inquest->until >= inquest->job.started_us)
			add_line(inquest, host, port, review);
	}
	note(inquest, inquest->client->result, "ask zeroflapd",
	     &inquest->client->invocation->error);
}

static void tell_owner(struct inquest *inquest, uid_t uid)
{
	const char *first = json_string_value(json_array_get(inquest->lines, 0));
	struct error error;

	JSON_EACH(line, inquest->lines)
		note(inquest,
		     slurm_job_append(inquest->number, uid, json_string_value(line), &error),
		     "write to the job's output", &error);
	if (first)
		note(inquest, slurm_job_comment(inquest->number, &inquest->job, first, &error),
		     "set the job's comment", &error);
}

static int run(struct invocation *invocation)
{
	CLEANUP(client)
	struct client client = { .invocation = invocation, .timeout_ms = TIMEOUT_MS };
	CLEANUP(json_decref) json_t *answer = json_pack("{s[] s[]}", "lines", "errors");
	struct inquest inquest = { .client = &client,
				   .number = getenv("SLURM_JOB_ID"),
				   .sluid = getenv("SLURM_JOB_SLUID"),
				   .lines = json_object_get(answer, "lines"),
				   .errors = json_object_get(answer, "errors") };
	const char *user = getenv("SLURM_JOB_UID");

	if (slurm_is_job_number(inquest.number) && user && slurm_is_job_number(user)) {
		examine_ports(&inquest);
		tell_owner(&inquest, (uid_t)strtoul(user, NULL, 10));
	} else {
		json_add_text(inquest.errors,
			      "this is for Slurm's Epilog, which sets SLURM_JOB_ID and "
			      "SLURM_JOB_UID");
	}
	if (invocation->json) {
		json_print_line(answer, stdout);
		return 0;
	}
	JSON_EACH(line, inquest.lines)
		puts(json_string_value(line));
	JSON_EACH(line, inquest.errors)
		fprintf(stderr, "zfctl: %s\n", json_string_value(line));
	return 0;
}

const struct command epilog_command = {
	.name = "epilog",
	.synopsis = "",
	.summary = "In Slurm's Epilog: tell a failed job's owner of the link that failed under it",
	.help = "If the job did not finish, and a link of this host that it used went down or "
		"lost\n"
		"frames in its last 35 minutes, the verdict is added to its output and its "
		"AdminComment.\n"
		"It always exits with 0.\n\n"
		"Example: sudo SLURM_JOB_ID=48213 SLURM_JOB_UID=1000 zfctl epilog\n",
	.run = run,
};
