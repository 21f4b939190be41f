// SPDX-License-Identifier: GPL-2.0-or-later
#include "actions/executor.h"

#include "base/text.h"

struct origin action_origin(const struct action_context *context, const struct origin *origin)
{
	struct origin now = context->ports->recorder->host;

	TEXT_COPY(now.port, origin->port);
	TEXT_COPY(now.port_id, origin->port_id);
	return now;
}

void action_answer_with(struct action_context *context, const struct origin *origin,
			const struct action_record *outcome)
{
	size_t slot = context->answer_count++ % ARRAY_SIZE(context->answered);
	struct origin now = action_origin(context, origin);

	TEXT_COPY(context->answered[slot], outcome->id);
	recorder_submit(context->ports->recorder,
			RECORD_NEW(RECORD_OUTCOME, &now, clock_now(), .outcome = *outcome));
}

void action_answer(struct action_context *context, const struct record *request, enum result result,
		   const char *why)
{
	action_answer_with(
		context, &request->origin,
		&(struct action_record){ .id = request->action.id, .result = result, .why = why });
}

bool action_was_answered(const struct action_context *context, const char *id)
{
	for (size_t i = 0; i < ARRAY_SIZE(context->answered); i++)
		if (text_equal(context->answered[i], id))
			return true;
	return false;
}
