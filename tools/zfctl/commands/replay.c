// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "base/map.h"
#include "cli/input.h"
#include "command.h"
#include "config/config.h"
#include "config/priors_file.h"
#include "engine/engine.h"
#include "zfctl/replay/cost.h"
#include "zfctl/replay/degrading.h"

struct replay {
	struct engine *engine;
	bool json, enforce, only_cost;
	struct cost cost;
	struct degrading degrading; /* without a configuration, the records have the last word */

	/* In enforce mode, the engine waits for the outcome of each request. */
	struct map answered;	     /* the ids that have an outcome */
	struct record_list outcomes; /* to be fed, for the requests that it has none for */
	FILE *copy;		     /* of an input that cannot be read twice */
};

static void print(const struct replay *replay, const struct record *record)
{
	if (replay->only_cost)
		return;
	progress_end();
	if (replay->json)
		write_record(record, stdout);
	else
		print_record(record);
}

/* What would have come of an action is not known, so it ends as a dry run. */
static void on_derived(void *context, struct record *record)
{
	struct replay *replay = context;

	print(replay, record);
	cost_add(&replay->cost, record);

	const char *id = record->type == RECORD_ACTION ? record->action.id : NULL;

	if (replay->enforce && id && record->action.result == RESULT_REQUESTED &&
	    !map_get(&replay->answered, id)) {
		struct error words;
		struct action_record outcome =
			record->action.action == ACTION_DEGRADE
				? degrading_outcome(&replay->degrading, record, &words)
				: (struct action_record){ .id = id, .result = RESULT_DRY_RUN };

		map_obtain(&replay->answered, id)->value = replay;
		record_list_add(&replay->outcomes, RECORD_NEW(RECORD_OUTCOME, &record->origin,
							      record->at, .outcome = outcome));
	}
	record_free(record);
}

static void feed_outcomes(struct replay *replay)
{
	for (size_t i = 0; i < replay->outcomes.count; i++)
		(void)engine_feed(replay->engine, replay->outcomes.items[i]);
	record_list_clear(&replay->outcomes);
}

static int on_record(const struct record *record, size_t line, void *context, struct error *error)
{
	struct replay *replay = context;
	/* Derived too, but from readings that may be older than the input. */
	bool baseline = record->type == RECORD_BASELINE;

	if (record->type == RECORD_OTHER || record->type == RECORD_MINUTE ||
	    (record_is_derived(record) && !baseline))
		return 0;
	engine_reach(replay->engine, record);
	feed_outcomes(replay);
	cost_add(&replay->cost, record);

	bool bears_on_degrade = replay->degrading.config &&
				(record->type == RECORD_PORT || record->type == RECORD_GUARD);
	CLEANUP(record_free)
	struct record *guard =
		bears_on_degrade ? degrading_follow(&replay->degrading, record) : NULL;

	if (guard && record->type == RECORD_GUARD) {
		guard->seq = record->seq;
		record = guard;
	}
	if (!record_is_telemetry(record) && !baseline)
		print(replay, record);
	if (engine_feed(replay->engine, record) < 0)
		return error_set(error, -E2BIG,
				 "there are more than %d ports; replay fewer hosts at a time",
				 ENGINE_MAX_PORTS);
	if (guard && guard != record)
		(void)engine_feed(replay->engine, guard);
	feed_outcomes(replay);
	return 0;
}

static int replay_all(struct replay *replay, const char *path, struct error *error)
{
	int r = input_records(path, "Replayed", on_record, replay, error);

	if (r == 0)
		engine_conclude(replay->engine);
	feed_outcomes(replay);
	return r;
}

static int note_outcome(const struct record *record, size_t line, void *context,
			struct error *error)
{
	struct replay *replay = context;

	if (record->type == RECORD_OUTCOME && record->outcome.id) {
		map_obtain(&replay->answered, record->outcome.id)->value = replay;
		degrading_foresee(&replay->degrading, record);
	}
	if (replay->copy)
		write_record(record, replay->copy);
	return 0;
}

static int replay_enforced(struct replay *replay, const char *path, struct error *error)
{
	struct stat status;
	bool once = text_equal(path, "-") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
	CLEANUP(fclose) FILE *copy = replay->copy = once ? tmpfile() : NULL;

	if (once && !copy)
		return error_set(error, negative_errno(), "cannot make a temporary file: %m");

	CLEANUP(free) char *again = copy ? must_format("/proc/self/fd/%d", fileno(copy)) : NULL;
	int r = input_records(path, "Read", note_outcome, replay, error);

	if (r == 0 && copy && (fflush(copy) != 0 || ferror(copy)))
		return error_set(error, -EIO, "cannot write a temporary copy: %m");
	return r ?: replay_all(replay, again ?: path, error);
}

/* Programs take each line of JSON for a record, so there the cost comes only by itself. */
static void print_cost(struct replay *replay)
{
	CLEANUP(json_decref) json_t *cost = cost_to_json(&replay->cost);

	if (replay->json && replay->only_cost)
		json_print_line(cost, stdout);
	else
		cost_print(cost, replay->json ? stderr : stdout);
}

static int run(struct invocation *invocation)
{
	const char *path = invocation->operands[0], *settings = invocation->options[OPTION_CONFIG];
	struct replay replay = { .json = invocation->json,
				 .only_cost = invocation->options[OPTION_COST] };
	struct config config = config_default();
	CLEANUP(json_decref) json_t *priors = NULL;
	int r = settings ? config_load(&config, settings, &invocation->error) : 0;

	if (r >= 0)
		r = priors_load(invocation->options[OPTION_PRIORS] ?: config.priors, &priors,
				&invocation->error);
	if (r < 0)
		return r;
	replay.engine = engine_new(&config.policy, on_derived, &replay);
	engine_set_priors(replay.engine, priors);
	replay.degrading.config = settings ? &config : NULL;
	replay.enforce = config.policy.enforce;
	r = (replay.enforce ? replay_enforced : replay_all)(&replay, path, &invocation->error);
	if (r == 0 && (settings || replay.only_cost))
		print_cost(&replay);
	engine_free(replay.engine);
	cost_cleanup(&replay.cost);
	degrading_cleanup(&replay.degrading);
	map_clear(&replay.answered, NULL);
	return r;
}

const struct command replay_command = {
	.name = "replay",
	.synopsis = "FILE|- [--config FILE] [--cost] [--priors FILE]",
	.summary = "Run records through the engine; needs no daemon, and changes nothing",
	.help = "It prints the events, with health, incidents and actions computed anew. In "
		"enforce\n"
		"mode, an action ends as the records say that it did, and otherwise as a dry "
		"run.\nIt takes at most 8,192 ports, of all hosts together.\n\n"
		"  --config FILE   use the rules and degrade settings of this zeroflapd.conf, and "
		"end with\n"
		"                  what they would have cost in drains and port-hours\n"
		"  --cost          print only that cost\n"
		"  --priors FILE   weigh the causes as \"zffleet learn\" has found them\n\n"
		"Example: zfctl export --since yesterday | zfctl replay -\n",
	.options = TAKES(CONFIG) | TAKES(COST) | TAKES(PRIORS),
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
