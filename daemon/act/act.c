// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/act.h"

#include <inttypes.h>

#include "act/admin.h"
#include "act/degrade.h"
#include "act/guard.h"
#include "base/text.h"
#include "clock.h"
#include "hook.h"
#include "recorder.h"

struct record *act_outcome(const struct manager *manager, const struct origin *origin,
			   const char *id, const char *result, const char *why)
{
	struct record *outcome = record_new(RECORD_OUTCOME, &manager->host, clock_now());

	TEXT_COPY(outcome->origin.port, origin->port);
	TEXT_COPY(outcome->origin.port_id, origin->port_id);
	json_put_text(outcome->body, "id", id);
	json_put_text(outcome->body, "result", result);
	json_put_text(outcome->body, "why", why);
	return outcome;
}

void act_finish(struct manager *manager, struct record *outcome)
{
	size_t slot = manager->answer_count++ % ARRAY_SIZE(manager->answered);

	TEXT_COPY(manager->answered[slot], json_get_text(outcome->body, "id"));
	recorder_submit(manager, outcome);
	if (manager->leaving && !degrade_is_under_way(manager))
		(void)sd_event_exit(manager->loop, 0);
}

void act_answer(struct manager *manager, const struct record *request, const char *result,
		const char *why)
{
	act_finish(manager, act_outcome(manager, &request->origin,
					json_get_text(request->body, "id"), result, why));
}

void act_command_restore(struct manager *manager, const struct origin *origin, char *ret_id,
			 size_t id_size)
{
	struct record *command = record_new(RECORD_COMMAND, &manager->host, clock_now());

	snprintf(ret_id, id_size, "%.8s%" PRIx64, manager->host.boot_id, command->at.boot);
	TEXT_COPY(command->origin.port, origin->port);
	TEXT_COPY(command->origin.port_id, origin->port_id);
	json_put_text(command->body, "command", "restore");
	json_put_text(command->body, "id", ret_id);
	json_put_text(command->body, "why", "the port was found whole");
	recorder_submit(manager, command);
}

struct run {
	struct manager *manager;
	struct record *request;
};

static void on_run_done(void *context, const struct hook_result *result)
{
	struct run *run = context;

	act_answer(run->manager, run->request,
		   result->error == -ECANCELED ? "interrupted"
		   : result->error	       ? "failed"
					       : "done",
		   result->error ? result->why.message : NULL);
	record_free(run->request);
	free(run);
}

/* The hook gets the request as it was recorded. */
static void begin_run(struct manager *manager, const struct record *request)
{
	const struct port *port = port_by_name(manager, request->origin.port_id);
	CLEANUP(json_decref) json_t *input = record_to_json(request);
	struct run *run = must_calloc(1, sizeof(*run));

	*run = (struct run){ manager, record_copy(request) };
	hook_run(manager, json_get_text(request->body, "command") ?: "", input,
		 port ? port_settings(manager, port).hook_timeout_us
		      : manager->config.ports.hook_timeout_us,
		 0, on_run_done, run);
}

/* A resumed step can end before the engine's repeat of its request is stored. */
static bool was_answered(const struct manager *manager, const char *id)
{
	for (size_t i = 0; i < ARRAY_SIZE(manager->answered); i++)
		if (text_equal(manager->answered[i], id))
			return true;
	return false;
}

void act_on_stored(struct manager *manager, const struct record *record)
{
	const char *action = json_get_text(record->body, "action");

	/* A request that is left over is taken up at the next start. */
	if (manager->stopping || manager->leaving)
		return;
	if (record->type == RECORD_PORT)
		guards_refresh(manager);
	if (record->type == RECORD_SAMPLE)
		admin_on_sample(manager, record);
	if (record->type != RECORD_ACTION ||
	    !text_equal(json_get_text(record->body, "result"), "requested") ||
	    (json_get_flag(record->body, "resume") &&
	     was_answered(manager, json_get_text(record->body, "id"))))
		return;

	if (text_equal(action, "degrade"))
		degrade_begin(manager, record);
	else if (text_equal(action, "admin-down"))
		admin_set(manager, record, false);
	else if (text_equal(action, "run"))
		begin_run(manager, record);
	else if (!text_equal(action, "restore"))
		act_answer(manager, record, "failed", "there is no such action");
	else if (text_equal(json_get_text(record->body, "undo"), "degrade"))
		degrade_restore(manager, record);
	else
		admin_set(manager, record, true);
}
