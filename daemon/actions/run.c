// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a rule's command, which gets the request as it was recorded. */
#include "actions/executor.h"
#include "core/hook.h"

struct running_command {
	struct action_context *context;
	struct record *request;
};

static void on_done(void *context, const struct hook_result *result)
{
	CLEANUP(free) struct running_command *run = context;
	enum result failure = result->error == -ECANCELED ? RESULT_INTERRUPTED : RESULT_FAILED;

	action_answer(run->context, run->request, result->error ? failure : RESULT_DONE,
		      result->error ? result->why.message : NULL);
	record_free(run->request);
}

static void begin(void *self, const struct record *request)
{
	struct action_context *context = self;
	const struct port *port = port_by_id(context->ports, request->origin.port_id);
	struct port_config settings = port ? port_settings(port) : context->ports->config->ports;
	CLEANUP(json_decref) json_t *input = record_to_json(request);

	hook_run(context->loop, request->action.command ?: "", input, settings.hook_timeout_us, 0,
		 on_done, NEW(struct running_command, context, record_copy(request)));
}

const struct executor run_executor = { .begin = begin };
