// SPDX-License-Identifier: GPL-2.0-or-later
/* The action notify-job. Only the jobs that are there as the trouble begins or recurs are warned:
 * one that was warned as soon as it started could be requeued for ever. */
#include "base/text.h"
#include "engine/policy/policy.h"
#include "model/job.h"

/* A warning of readings that were getting worse stands for the flaps that follow within this. */
#define SAME_TROUBLE (10 * MINUTE)

void notice_follow(const struct engine_context *context, struct port_policy *port)
{
	const struct incident *previous = port->diagnosis->previous;
	const char *incident = port->diagnosis->incident.id;
	struct notice *notice = &port->notice;

	wake_at(context, notice->done_at + KEPT_OFF);
	if (!notice->told)
		return;
	if (previous && previous->continued && text_equal(previous->id, notice->incident) &&
	    context->now < notice->told_at + SAME_TROUBLE)
		TEXT_COPY(notice->incident, incident);
	/* What an observing daemon only noted is left for an enforcing one to do. */
	if (!text_equal(notice->incident, incident) ||
	    (notice->was_dry && context->policy.enforce) ||
	    (!incident_is_current(port->diagnosis) && !rules_notify(context, port)))
		json_decref(TAKE(notice->told));
}

static void remember(const struct engine_context *context, struct port_policy *port,
		     const json_t *jobs, bool is_dry)
{
	struct notice *notice = &port->notice;

	/* Those that have left make room. */
	if (json_array_size(notice->told) + json_array_size(jobs) > MAX_JOBS)
		for (size_t i = json_array_size(notice->told); i--;)
			if (!jobs_have(port->diagnosis->jobs,
				       json_get_text(json_array_get(notice->told, i), "id")))
				json_array_remove(notice->told, i);
	(void)jobs_merge(&notice->told, jobs);
	TEXT_COPY(notice->incident, port->diagnosis->incident.id);
	notice->told_at = context->now;
	notice->was_dry = is_dry;
}

static void notify(const struct engine_context *context, struct port_policy *port, size_t index)
{
	const struct incident_record *incident = incident_current(port->diagnosis);
	CLEANUP(json_decref) json_t *jobs = must(json_array());
	bool is_dry = !context->policy.enforce;

	JSON_EACH(job, port->diagnosis->jobs)
		if (!jobs_have(port->notice.told, json_get_text(job, "id")))
			json_array_append(jobs, job);
	if (!json_array_size(jobs))
		return;

	struct request request = action_request(context, port, index, ACTION_NOTIFY_JOB);
	struct incident_record brief = { .id = incident ? incident->id : NULL,
					 .summary = incident ? incident->summary : NULL };

	remember(context, port, jobs, is_dry);
	if (!is_dry)
		request_begin(port, &request);
	request_report(context, port, &request, is_dry ? RESULT_DRY_RUN : RESULT_REQUESTED, NULL,
		       &(struct action_record){ .jobs = jobs,
						.rdma = port->link->setup.rdma,
						.incident = incident ? &brief : NULL });
}

void notice_update(const struct engine_context *context, struct port_policy *port)
{
	int64_t trouble_at = incident_is_current(port->diagnosis)
				     ? port->diagnosis->incident.learnt_at
				     : LONG_AGO;

	notice_follow(context, port);
	/* A rule on health goes last, since any other says more of what is wrong. */
	for (int on_health = 0; on_health <= 1 && port->diagnosis->jobs; on_health++)
		for (size_t i = 0; i < context->policy.rule_count; i++) {
			const struct rule *rule = &context->policy.rules[i];

			if (rule->notifies && port->rules[i].holds && !port->notice.request.id[0] &&
			    (rule_trigger(rule) == TRIGGER_HEALTH) == on_health &&
			    context->now <= MAX(port->rules[i].acted_at, trouble_at) + JOBS_LAG)
				notify(context, port, i);
		}
}

void notice_recall(const struct engine_context *context, struct port_policy *port,
		   const struct action_record *action)
{
	if (action->action == ACTION_NOTIFY_JOB && action->jobs)
		remember(context, port, action->jobs, action->result == RESULT_DRY_RUN);
}
