// SPDX-License-Identifier: GPL-2.0-or-later
#include "script.h"

#include <fnmatch.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "failure.h"

#define MAX_WORDS 16
#define MAX_LINE 1024

static const char *const verb_names[VERB_COUNT] = {
	"flap",	 "cut",	   "mend",   "loss",	    "dip",    "pause",	 "set",
	"reset", "plug",   "swap",   "fault",	    "fail",   "repair",	 "mode",
	"pcie",	 "vanish", "reboot", "maintenance", "verify", "restore",
};

enum value_kind {
	NUMBER,
	DURATION,
	WORD,
	CHOICE,
	SWITCH
};

#define OF(verb) (1U << (verb))
#define OF_CABLE OF(VERB_COUNT)
#define OF_REPEATED (OF(FLAP) | OF(DIP) | OF(PAUSE))

static const char *const drivers[ZFSIM_PERSONALITIES] = { "full", "mlx5", "bnxt", "ice", "locked" };
static const char *const fecs[] = {
	[FEC_NONE] = "none", [FEC_RS528] = "rs528", [FEC_RS544] = "rs544"
};

static const char *const forms[] = { "loss", "noise", "hidden" };
static const char *const repairs[] = {
	[DO_CLEAN] = "clean",
	[DO_RESEAT] = "reseat",
	[DO_REPLACE_OPTIC] = "replace-optic",
	[DO_REPLACE_FIBER] = "replace-fiber",
	[DO_REPLACE_CABLE] = "replace-cable",
	[DO_REPLACE_FAR_OPTIC] = "replace-far-optic",
	[DO_CHECK_SWITCH] = "check-switch",
	[DO_CHECK_HOST] = "check-host",
	[DO_WAIT] = "wait",
};

static const struct setting {
	const char *name;
	unsigned verbs;
	enum value_kind kind;
	double least, most;
	const char *const *choices; /* by value, up to `most` */
} keys[KEY_COUNT] = {
	[LANE] = { "lane", OF(FLAP) | OF(CUT) | OF(MEND) | OF(LOSS) | OF(DIP) | OF(SET) | OF(FAIL),
		   NUMBER, 1, SIM_LANES },
	[LANES] = { "lanes", OF(FAIL) | OF(MODE) | OF_CABLE, NUMBER, 1, SIM_LANES },
	[FOR] = { "for",
		  OF_REPEATED | OF(FAIL) | OF(SWAP) | OF(VANISH) | OF(REBOOT) | OF(MAINTENANCE) |
			  OF(VERIFY) | OF(REPAIR),
		  DURATION },
	[COUNT] = { "count", OF_REPEATED, NUMBER, 1, 1e7 },
	[EVERY] = { "every", OF_REPEATED, DURATION },
	[OVER] = { "over", OF(LOSS) | OF(SET) | OF(FAIL), DURATION },
	[DB] = { "db", OF(LOSS) | OF(DIP), NUMBER, 0, 60 },
	[INSIDE] = { "inside", OF(LOSS), SWITCH },
	[WORSE] = { "worse", OF(FLAP) | OF(FAIL), NUMBER, 1e-3, 1e9 },
	[RATE] = { "rate", OF(PAUSE), NUMBER, 0, 1e7 },
	[TEMPERATURE] = { "temperature", OF(SET), NUMBER, -100, 120 },
	[RX] = { "rx", OF(SET), NUMBER, -40, 8 },
	[TX] = { "tx", OF(SET), NUMBER, -40, 8 },
	[BIAS] = { "bias", OF(SET), NUMBER, 0, 130 },
	[SNR] = { "snr", OF(SET), NUMBER, 0, 60 },
	[BER] = { "ber", OF(SET), NUMBER, 0, 0.01 },
	[USUAL_BER] = { "usual-ber", OF(SET) | OF_CABLE, NUMBER, 1e-20, 0.01 },
	[LOAD] = { "load", OF(SET), NUMBER, 0, 1 },
	[CRC] = { "crc", OF(SET), NUMBER, 0, 1e15 },
	[PAUSES] = { "pauses", OF(SET), NUMBER, 0, 1e15 },
	[LOST] = { "lost", OF(SET), NUMBER, 0, 1e15 },
	[FIRMWARE] = { "firmware", OF(SET), NUMBER, 0, 255 },
	[LOW_POWER] = { "low-power", OF(SET), NUMBER, 0, 1 },
	[OCP] = { "ocp", OF(SET), NUMBER, 0, 15 },
	[OPTIC] = { "optic", OF(PLUG) | OF_CABLE, WORD },
	[SERIAL] = { "serial", OF(PLUG), WORD },
	[DRIVER] = { "driver", OF_CABLE, CHOICE, 0, ZFSIM_PERSONALITIES - 1, drivers },
	[RESILIENT] = { "resilient", OF_CABLE, SWITCH },
	[TWIN] = { "twin", OF_CABLE, SWITCH },
	[SPEED] = { "speed", OF(MODE) | OF_CABLE, NUMBER, 1, 1600 },
	[FEC] = { "fec", OF(MODE) | OF_CABLE, CHOICE, 0, FEC_RS544, fecs },
	[WIDTH] = { "width", OF(PCIE), NUMBER, 1, 16 },
	[GTS] = { "speed", OF(PCIE), NUMBER, 2.5, 64 },
	[SLOT_WIDTH] = { "slot-width", OF(PCIE), NUMBER, 1, 16 },
	[SLOT_GTS] = { "slot-speed", OF(PCIE), NUMBER, 2.5, 64 },
	[HANG] = { "hang", OF(FAULT), SWITCH },
	[BUSY] = { "busy", OF(FAULT), SWITCH },
	[NO_FREEZE] = { "no-freeze", OF(FAULT), SWITCH },
	[DELAY] = { "delay", OF(FAULT), DURATION },
	[KHZ] = { "khz", OF(FAULT), NUMBER, 10, 3400 },
	[SHORT] = { "short", OF(FAULT), NUMBER, 0, 128 },
	[PAGE] = { "page", OF(FAULT), NUMBER, 0, 255 },
	[REFUSE] = { "refuse", OF(FAULT), NUMBER, 0, 255 },
	[ALIAS] = { "alias", OF(FAULT), NUMBER, 0, 255 },
	[CAUSE] = { "cause", OF(FAIL), WORD },
	[SEVERITY] = { "severity", OF(FAIL), NUMBER, 0, 4 },
	[FORM] = { "form", OF(FAIL), CHOICE, 0, FORM_HIDDEN, forms },
	[DID] = { "did", OF(REPAIR), CHOICE, 0, DO_WAIT, repairs },
	[MUTES] = { "mutes", OF_CABLE, SWITCH },
};

void script_clear(struct script *script)
{
	for (size_t i = 0; i < script->step_count; i++)
		free(script->steps[i]);
	free(script->steps);
}

static void schedule(struct script *script, const struct step *step)
{
	size_t at = script->step_count++;

	script->steps = must_resize(script->steps, script->step_count, sizeof(struct step *));
	for (; at && script->steps[at - 1]->at <= step->at; at--)
		script->steps[at] = script->steps[at - 1];
	script->steps[at] = must_calloc(1, sizeof(*step));
	*script->steps[at] = *step;
}

int64_t script_next(const struct script *script)
{
	return script->step_count ? script->steps[script->step_count - 1]->at : NEVER;
}

static int parse_choice(const struct setting *key, const char *word, double *ret,
			struct error *error)
{
	char list[160] = "";

	for (int i = 0; i <= key->most; i++) {
		*ret = i;
		if (text_equal(key->choices[i], word))
			return 0;
		if (key->choices[i])
			TEXT_APPEND(list, "%s%s",
				    !list[0]	    ? ""
				    : i < key->most ? ", "
						    : " or ",
				    key->choices[i]);
	}
	return error_set(error, -EINVAL, "%s: \"%s\" is not %s", key->name, word, list);
}

static int parse_setting(char *word, unsigned verbs, struct step *step, struct error *error)
{
	const char *name = strsep(&word, "=");
	int64_t duration;
	int key = 0;
	char *end;

	while (key < KEY_COUNT && !(text_equal(keys[key].name, name) && keys[key].verbs & verbs))
		key++;
	if (key == KEY_COUNT)
		return error_set(error, -EINVAL, "\"%s\" is not a setting of this command", name);
	if (!word != (keys[key].kind == SWITCH))
		return error_set(error, -EINVAL, "%s takes %s value", name, word ? "no" : "a");

	step->values[key] = 1;
	if (keys[key].kind == CHOICE)
		return parse_choice(&keys[key], word, &step->values[key], error);
	if (keys[key].kind == WORD) {
		snprintf(key == OPTIC ? step->optic : step->word,
			 key == OPTIC ? sizeof(step->optic) : sizeof(step->word), "%s", word);
	} else if (keys[key].kind == DURATION) {
		if (duration_parse(word, &duration) < 0)
			return error_set(error, -EINVAL, "%s: \"%s\" is not a duration, like 20ms",
					 name, word);
		step->values[key] = (double)duration;
	} else if (keys[key].kind == NUMBER) {
		step->values[key] = strtod(word, &end);
		if (end == word || *end ||
		    !(step->values[key] >= keys[key].least && step->values[key] <= keys[key].most))
			return error_set(error, -EINVAL, "%s: \"%s\" is not a number from %g to %g",
					 name, word, keys[key].least, keys[key].most);
	}
	return 0;
}

static int parse_settings(char **words, unsigned verbs, struct step *step, struct error *error)
{
	int r = 0;

	for (int key = 0; key < KEY_COUNT; key++)
		step->values[key] = NAN;
	TEXT_COPY(step->optic, "dr8");
	for (; r == 0 && *words; words++)
		r = parse_setting(*words, verbs, step, error);
	return r;
}

/* The driver has one speed and one code, and serves only the registers of CMIS optics. */
static int check_live(const struct script *script, const struct step *step, struct error *error)
{
	bool is_cable = step->verb == VERB_COUNT;

	if (!script->is_live)
		return step->values[TWIN] > 0
			       ? error_set(error, -EOPNOTSUPP, "twin works only in the guest")
			       : 0;
	if (!is_cable && step->verb >= MODE)
		return error_set(error, -EOPNOTSUPP, "\"%s\" works only in a trace",
				 verb_names[step->verb]);
	if (optic_models[optic_by_name(step->optic)].only_in_trace)
		return error_set(error, -EOPNOTSUPP,
				 "optic=%s works only in a trace; a dump of a real one works here",
				 step->optic);
	if (is_cable &&
	    (step->values[SPEED] > 0 || step->values[LANES] > 0 || step->values[FEC] > 0))
		return error_set(error, -EOPNOTSUPP,
				 "speed, lanes and fec work only in a trace; use ethtool here");
	return 0;
}

static int add_cable(struct script *script, char **words, struct error *error)
{
	struct step step = { .verb = VERB_COUNT };

	if (!words[0] || !words[1] || strlen(words[0]) > 15 || strlen(words[1]) > 15 ||
	    strchr(words[1], '='))
		return error_set(
			error, -EINVAL,
			"a cable needs the names of its two ports, of up to 15 characters");
	if (script->world->cable_count == ZFSIM_MAX_PORTS / 2)
		return error_set(error, -E2BIG, "there can be at most %d cables",
				 ZFSIM_MAX_PORTS / 2);
	return parse_settings(words + 2, OF_CABLE, &step, error)
		       ?: check_live(script, &step, error)
		       ?: step_lay(&step, script->world,
				   world_add_cable(script->world, words[0], words[1]), error);
}

static int add_steps(struct script *script, int64_t at, char **words, struct error *error)
{
	struct step step = { .at = at };
	size_t before = script->step_count;

	while (step.verb < VERB_COUNT && !text_equal(verb_names[step.verb], words[0]))
		step.verb++;
	if (step.verb == VERB_COUNT)
		return error_set(error, -EINVAL,
				 "\"%s\" is no command; \"zfsim --help\" lists them",
				 words[0] ?: "");

	bool of_host = step.verb == REBOOT;

	if (!of_host && !words[1])
		return error_set(error, -EINVAL, "%s needs a port", words[0]);
	if (parse_settings(words + (of_host ? 1 : 2), OF(step.verb), &step, error) < 0 ||
	    check_live(script, &step, error) < 0)
		return -EINVAL;
	if (step.verb == PAUSE && isnan(step.values[RATE]))
		return error_set(error, -EINVAL, "pause needs a rate, in frames a second");
	if (step.verb == REPAIR && isnan(step.values[DID]) && !isnan(step.values[FOR]))
		return error_set(error, -EINVAL, "a repair takes time only with did=STEP");
	if (step.verb == FAIL && failure_by_name(step.word, error) < 0)
		return -EINVAL;
	if (step.verb == PLUG) {
		struct end trial = {};
		int r = world_plug(&(struct world){}, &trial, step.optic, error);

		free(trial.dump);
		if (r < 0)
			return r;
	}

	for (size_t port = 0; port < 2 * script->world->cable_count; port++) {
		step.end = &script->world->cables[port / 2]->ends[port % 2];
		/* A trace has only the first port of each cable, so the host's commands are for
		 * those. */
		if (of_host ? !port
			    : !fnmatch(words[1], step.end->name, 0) &&
				      (step.verb <= MODE || port % 2 == 0))
			schedule(script, &step);
	}
	if (script->step_count > before)
		return 0;
	return of_host ? error_set(error, -ENOENT, "the cables must come first")
		       : error_set(error, -ENOENT, "there is no port \"%s\"%s", words[1],
				   step.verb > MODE ? " on the host" : "");
}

static int set_globally(struct script *script, const char *name, const char *value,
			struct error *error)
{
	char *end = NULL;
	int r = 0;

	if (text_equal(name, "seed"))
		script->world->random = strtoull(value, &end, 10);
	else if (text_equal(name, "noise"))
		script->world->noise = strtod(value, &end);
	else if (text_equal(name, "wander"))
		script->world->wander_db = strtod(value, &end);
	else if (text_equal(name, "far"))
		r = (script->with_far = text_equal(value, "yes")) || text_equal(value, "no")
			    ? 0
			    : -EINVAL;
	else if (text_equal(name, "start"))
		r = timestamp_parse(value, &script->start);
	else
		r = duration_parse(value, text_equal(name, "duration") ? &script->duration
								       : &script->interval);

	if (r < 0 || (end && *end) || script->interval < MILLISECOND ||
	    !(script->world->wander_db >= 0 && script->world->wander_db <= 1) ||
	    !(script->world->noise >= 0 && script->world->noise <= 100))
		return error_set(error, -EINVAL, "\"%s\" cannot be the %s", value, name);
	return 0;
}

int script_add_line(struct script *script, const char *line, struct error *error)
{
	static const char *const globals[] = { "seed",	"noise",    "wander",  "far",
					       "start", "duration", "interval" };
	CLEANUP(free) char *copy = must(strndup(line, strcspn(line, "#")));
	char *words[MAX_WORDS + 3] = {}, *position;
	int64_t delay = 0;
	size_t count = 0;

	for (char *word = strtok_r(copy, " \t\r\n", &position); word;
	     word = strtok_r(NULL, " \t\r\n", &position)) {
		if (count == MAX_WORDS)
			return error_set(error, -E2BIG, "a line has at most %d words", MAX_WORDS);
		words[count++] = word;
	}
	if (!count)
		return 0;
	if (text_equal(words[0], "cable"))
		return add_cable(script, words + 1, error);
	for (size_t i = 0; i < ARRAY_SIZE(globals); i++)
		if (text_equal(words[0], globals[i]) && count == 2)
			return set_globally(script, words[0], words[1], error);

	bool timed = text_equal(words[0], "at");

	if (timed && (!words[1] || duration_parse(words[1], &delay) < 0))
		return error_set(error, -EINVAL, "\"at\" needs a duration, like 90s");
	return add_steps(script, script->world->now + delay, words + (timed ? 2 : 0), error);
}

int script_load(struct script *script, const char *path, struct error *error)
{
	CLEANUP(fclose)
	FILE *file = text_equal(path, "-") ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");
	char line[MAX_LINE];

	if (!file)
		return error_set(error, negative_errno(), "%s: %m", path);

	CLEANUP(fclose) FILE *text = text_open(file);

	for (unsigned number = 1; fgets(line, sizeof(line), text); number++) {
		int r = strlen(line) + 1 == sizeof(line)
				? error_set(error, -E2BIG, "the line is too long")
				: script_add_line(script, line, error);

		if (r < 0)
			return error_set(error, r, "%s:%u: %s", path, number, error->message);
	}
	return script->world->cable_count ? 0 : error_set(error, -EINVAL, "%s has no cable", path);
}

const struct step *script_peek(const struct script *script)
{
	return script->steps[script->step_count - 1];
}

void script_run_next(struct script *script)
{
	CLEANUP(free) struct step *step = script->steps[--script->step_count];

	if (step_run(step, script->world))
		schedule(script, step);
	world_settle(script->world, step->end->counters.port / 2);
}
