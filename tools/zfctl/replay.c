// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/config.h"
#include "engine/engine.h"
#include "input.h"
#include "terminal.h"

struct replay {
	struct engine *engine;
	bool json;
};

static void print(const struct replay *replay, const struct record *record)
{
	progress_end();
	if (replay->json) {
		CLEANUP(json_decref) json_t *object = record_to_json(record);

		json_print_line(object, stdout);
	} else {
		print_record(record);
	}
}

static void on_derived(void *context, struct record *record)
{
	print(context, record);
	record_free(record);
}

static int on_record(const struct record *record, size_t line, void *context, struct error *error)
{
	struct replay *replay = context;

	if (record->type == RECORD_OTHER || record->type == RECORD_MINUTE ||
	    record_is_derived(record))
		return 0;
	engine_reach(replay->engine, record);
	if (!record_is_telemetry(record))
		print(replay, record);
	if (engine_feed(replay->engine, record) < 0)
		return error_set(error, -E2BIG, "there are more than %d ports", ENGINE_MAX_PORTS);
	return 0;
}

static int run(struct invocation *invocation)
{
	struct replay replay = { .json = invocation->json };
	struct config config = config_default();
	int r = invocation->options[OPTION_CONFIG]
			? config_load(&config, invocation->options[OPTION_CONFIG],
				      &invocation->error)
			: 0;

	if (r < 0)
		return r;

	CLEANUP(engine_free)
	struct engine *engine = engine_new(&config.policy, on_derived, &replay);

	replay.engine = engine;
	return input_records(invocation->operands[0], "Replayed", on_record, &replay,
			     &invocation->error);
}

const struct command replay_command = {
	.name = "replay",
	.synopsis = "FILE|- [--config FILE]",
	.summary = "Run records through the engine; needs no daemon, and changes nothing",
	.help = "It prints the events, with health, incidents and actions computed anew.\n\n"
		"  --config FILE   use the rules of this zeroflapd.conf, and not the built-in "
		"ones\n\n"
		"Example: zfctl export --since yesterday | zfctl replay -\n",
	.options = TAKES(CONFIG),
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
