// SPDX-License-Identifier: GPL-2.0-or-later
#include "actions/dispatch.h"

/* A restore is the `undo` of another action. */
static const struct executor *const executors[ACTION_COUNT] = {
	[ACTION_DEGRADE] = &degrade_executor,
	[ACTION_ADMIN_DOWN] = &admin_down_executor,
	[ACTION_RUN] = &run_executor,
	[ACTION_NOTIFY_JOB] = &notify_job_executor,
};

struct actions {
	struct action_context context;
	void *selves[ACTION_COUNT];
};

struct actions *actions_new(const struct action_context *context)
{
	struct actions *actions = NEW(struct actions, .context = *context);

	for (int i = 0; i < ACTION_COUNT; i++)
		actions->selves[i] = executors[i] && executors[i]->create
					     ? executors[i]->create(&actions->context)
					     : &actions->context;
	return actions;
}

void actions_free(struct actions *actions)
{
	for (int i = 0; actions && i < ACTION_COUNT; i++)
		if (executors[i] && executors[i]->destroy)
			executors[i]->destroy(actions->selves[i]);
	free(actions);
}

void actions_resume(struct actions *actions)
{
	for (int i = 0; i < ACTION_COUNT; i++)
		if (executors[i] && executors[i]->resume)
			executors[i]->resume(actions->selves[i]);
}

bool actions_are_under_way(const struct actions *actions)
{
	for (int i = 0; i < ACTION_COUNT; i++)
		if (executors[i] && executors[i]->is_under_way &&
		    executors[i]->is_under_way(actions->selves[i]))
			return true;
	return false;
}

static void dispatch(struct actions *actions, const struct record *request)
{
	bool undoes = request->action.action == ACTION_RESTORE;
	enum action action = undoes ? request->action.undo : request->action.action;
	const struct executor *executor = executors[action];

	/* A resumed step can end before the engine's repeat of its request is stored. */
	if (request->action.resume && action_was_answered(&actions->context, request->action.id))
		return;
	if (!executor || (undoes && !executor->undo))
		action_answer(&actions->context, request, RESULT_FAILED, "there is no such action");
	else
		(undoes ? executor->undo : executor->begin)(actions->selves[action], request);
}

void actions_on_stored(void *context, const struct record *record)
{
	struct actions *actions = context;

	/* A request that is left over is taken up at the next start. */
	if (actions->context.loop->stopping || actions->context.loop->leaving)
		return;
	for (int i = 0; i < ACTION_COUNT; i++)
		if (executors[i] && executors[i]->on_stored)
			executors[i]->on_stored(actions->selves[i], record);
	if (record->type == RECORD_ACTION && record->action.result == RESULT_REQUESTED)
		dispatch(actions, record);
}
