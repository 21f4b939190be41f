// SPDX-License-Identifier: GPL-2.0-or-later
#include "script.h"

#include <fnmatch.h>
#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "failure.h"

#define MAX_WORDS 16
#define MAX_LINE 1024

enum verb {
	FLAP,
	CUT,
	MEND,
	LOSS,
	SET,
	RESET,
	PLUG,
	FAULT,
	FAIL,
	REPAIR,
	VERB_COUNT
};

static const char *const verb_names[] = { "flap",  "cut",  "mend",  "loss", "set",
					  "reset", "plug", "fault", "fail", "repair" };

enum key {
	LANE,
	FOR,
	COUNT,
	EVERY,
	DB,
	OVER,
	TEMPERATURE,
	SNR,
	BER,
	CRC,
	PAUSES,
	LOST,
	FIRMWARE,
	OPTIC,
	SERIAL,
	HANG,
	BUSY,
	NO_FREEZE,
	DELAY,
	KHZ,
	SHORT,
	PAGE,
	REFUSE,
	ALIAS,
	DRIVER,
	CAUSE,
	SEVERITY,
	LANES,
	KEY_COUNT,
};

enum value_kind {
	NUMBER,
	DURATION,
	WORD,
	SWITCH
};

#define OF(verb) (1U << (verb))
#define OF_CABLE OF(VERB_COUNT)

static const struct {
	const char *name;
	unsigned verbs;
	enum value_kind kind;
	double least, most;
} keys[KEY_COUNT] = {
	[LANE] = { "lane", OF(FLAP) | OF(CUT) | OF(MEND) | OF(LOSS) | OF(SET) | OF(FAIL), NUMBER, 1,
		   SIM_LANES },
	[FOR] = { "for", OF(FLAP) | OF(FAIL), DURATION, 0, 0 },
	[COUNT] = { "count", OF(FLAP), NUMBER, 1, 1e7 },
	[EVERY] = { "every", OF(FLAP), DURATION, 0, 0 },
	[DB] = { "db", OF(LOSS), NUMBER, 0, 60 },
	[OVER] = { "over", OF(LOSS) | OF(SET) | OF(FAIL), DURATION, 0, 0 },
	[TEMPERATURE] = { "temperature", OF(SET), NUMBER, -100, 120 },
	[SNR] = { "snr", OF(SET), NUMBER, 0, 60 },
	[BER] = { "ber", OF(SET), NUMBER, 0, 0.01 },
	[CRC] = { "crc", OF(SET), NUMBER, 0, 1e15 },
	[PAUSES] = { "pauses", OF(SET), NUMBER, 0, 1e15 },
	[LOST] = { "lost", OF(SET), NUMBER, 0, 1e15 },
	[FIRMWARE] = { "firmware", OF(SET), NUMBER, 0, 255 },
	[OPTIC] = { "optic", OF(PLUG) | OF_CABLE, WORD, 0, 0 },
	[SERIAL] = { "serial", OF(PLUG), WORD, 0, 0 },
	[HANG] = { "hang", OF(FAULT), SWITCH, 0, 0 },
	[BUSY] = { "busy", OF(FAULT), SWITCH, 0, 0 },
	[NO_FREEZE] = { "no-freeze", OF(FAULT), SWITCH, 0, 0 },
	[DELAY] = { "delay", OF(FAULT), DURATION, 0, 0 },
	[KHZ] = { "khz", OF(FAULT), NUMBER, 10, 3400 },
	[SHORT] = { "short", OF(FAULT), NUMBER, 0, 128 },
	[PAGE] = { "page", OF(FAULT), NUMBER, 0, 255 },
	[REFUSE] = { "refuse", OF(FAULT), NUMBER, 0, 255 },
	[ALIAS] = { "alias", OF(FAULT), NUMBER, 0, 255 },
	[DRIVER] = { "driver", OF_CABLE, WORD, 0, 0 },
	[CAUSE] = { "cause", OF(FAIL), WORD, 0, 0 },
	[SEVERITY] = { "severity", OF(FAIL), NUMBER, 0, 4 },
	[LANES] = { "lanes", OF(FAIL), NUMBER, 1, SIM_LANES },
};

struct step {
	int64_t at;
	enum verb verb;
	struct end *end;
	double values[KEY_COUNT];  /* NAN if absent */
	char optic[256], word[17]; /* the serial, the driver or the cause */
	bool dark;		   /* a flap that is waiting for its light to return */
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

static double value_or(const struct step *step, enum key key, double fallback)
{
	return isnan(step->values[key]) ? fallback : step->values[key];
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

static int add_cable(struct script *script, char **words, struct error *error)
{
	static const char *const drivers[ZFSIM_PERSONALITIES] = { "full", "mlx5", "bnxt", "ice",
								  "locked" };
	struct step step = { .word = "full" };
	unsigned driver = 0;

	if (!words[0] || !words[1] || strlen(words[0]) > 15 || strlen(words[1]) > 15 ||
	    strchr(words[1], '='))
		return error_set(
			error, -EINVAL,
			"a cable needs the names of its two ports, of up to 15 characters");
	if (script->world->cable_count == ZFSIM_MAX_PORTS / 2)
		return error_set(error, -E2BIG, "there can be at most %d cables",
				 ZFSIM_MAX_PORTS / 2);
	if (parse_settings(words + 2, OF_CABLE, &step, error) < 0)
		return -EINVAL;
	while (driver < ZFSIM_PERSONALITIES && !text_equal(drivers[driver], step.word))
		driver++;
	if (driver == ZFSIM_PERSONALITIES)
		return error_set(error, -EINVAL,
				 "driver: \"%s\" is not full, mlx5, bnxt, ice or locked",
				 step.word);

	struct cable *cable = world_add_cable(script->world, words[0], words[1]);

	cable->personality = driver;
	return world_plug(script->world, &cable->ends[0], step.optic, error)
		       ?: world_plug(script->world, &cable->ends[1],
				     text_equal(step.optic, "none") ? "dr8" : step.optic, error);
}

static int add_steps(struct script *script, int64_t at, char **words, struct error *error)
{
	struct step step = { .at = at };
	size_t before = script->step_count;

	while (step.verb < VERB_COUNT && !text_equal(verb_names[step.verb], words[0]))
		step.verb++;
	if (step.verb == VERB_COUNT || !words[1])
		return error_set(error, -EINVAL,
				 "expected flap, cut, mend, loss, set, reset, plug, fault, fail or "
				 "repair, and then a port");
	if (parse_settings(words + 2, OF(step.verb), &step, error) < 0)
		return -EINVAL;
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
		if (!fnmatch(words[1], step.end->name, 0))
			schedule(script, &step);
	}
	return script->step_count > before
		       ? 0
		       : error_set(error, -ENOENT, "there is no port \"%s\"", words[1]);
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

static void change_lane(const struct step *step, struct lane *lane, int64_t now)
{
	if (step->verb == CUT || (step->verb == FLAP && !step->dark))
		lane->cuts++;
	else if (step->verb == MEND || step->verb == FLAP)
		lane->cuts = step->verb == FLAP && lane->cuts ? lane->cuts - 1 : 0;
	else if (step->verb == LOSS)
		ramp_to(&lane->extra_loss_db, value_or(step, DB, 0), now,
			(int64_t)value_or(step, OVER, 0));
	else if (step->verb == SET)
		lane->forced_snr_db = value_or(step, SNR, lane->forced_snr_db);
}

static void set_values(const struct step *step, struct end *end, int64_t now)
{
	struct zfsim_counters *counters = &end->counters;

	if (!isnan(step->values[TEMPERATURE]))
		ramp_to(&end->temperature_c, step->values[TEMPERATURE], now,
			(int64_t)value_or(step, OVER, 0));
	end->forced_ber = value_or(step, BER, end->forced_ber);
	end->firmware[0] = (uint8_t)value_or(step, FIRMWARE, end->firmware[0]);
	counters->crc_errors = (uint64_t)value_or(step, CRC, (double)counters->crc_errors);
	counters->uncorrectable_blocks =
		(uint64_t)value_or(step, LOST, (double)counters->uncorrectable_blocks);
	counters->pfc_pauses = counters->pauses =
		(uint64_t)value_or(step, PAUSES, (double)counters->pauses);
}

/* A flap lasts its full time from when it really began, even if that was late. */
static void continue_flap(struct script *script, struct step *step)
{
	int64_t length = (int64_t)value_or(step, FOR, 20 * MILLISECOND),
		period = (int64_t)value_or(step, EVERY, SECOND);

	step->dark = !step->dark;
	step->at = script->world->now + (step->dark ? length : MAX(period - length, 0));
	if (!step->dark)
		step->values[COUNT] = value_or(step, COUNT, 1) - 1;
	if (step->dark || step->values[COUNT] >= 1)
		schedule(script, step);
}

static void fail(struct script *script, struct step *step)
{
	struct error ignored;
	struct failure failure = { .cause = failure_by_name(step->word, &ignored),
				   .lanes = UINT32_MAX,
				   .severity = value_or(step, SEVERITY, 1),
				   .over = (int64_t)value_or(step, OVER, 0) };

	if (failure_is_of_lanes(failure.cause) || !isnan(step->values[LANE]))
		failure.lanes = ((1U << (unsigned)value_or(step, LANES, 1)) - 1)
				<< (unsigned)(value_or(step, LANE, 1) - 1);
	failure_begin(script->world, step->end, &failure);
	if (isnan(step->values[FOR]))
		return;
	step->verb = REPAIR;
	step->at = script->world->now + (int64_t)step->values[FOR];
	schedule(script, step);
}

struct end *script_peek_end(const struct script *script)
{
	return script->steps[script->step_count - 1]->end;
}

void script_run_next(struct script *script)
{
	CLEANUP(free) struct step *step = script->steps[--script->step_count];
	struct world *world = script->world;
	struct end *end = step->end;
	struct error ignored;

	for (unsigned lane = 0; lane < SIM_LANES; lane++)
		if (value_or(step, LANE, lane + 1) == lane + 1)
			change_lane(step, &end->lanes[lane], world->now);

	if (step->verb == FLAP) {
		continue_flap(script, step);
	} else if (step->verb == SET) {
		set_values(step, end, world->now);
	} else if (step->verb == FAIL) {
		fail(script, step);
	} else if (step->verb == REPAIR) {
		failure_repair(world, end);
	} else if (step->verb == RESET) {
		end->counters = (struct zfsim_counters){ .port = end->counters.port };
	} else if (step->verb == PLUG) {
		(void)world_plug(world, end, step->optic, &ignored);
		if (step->word[0])
			memcpy(end->serial, step->word, sizeof(end->serial));
	} else if (step->verb == FAULT) {
		end->fault = (struct bus_fault){
			.hang = step->values[HANG] > 0,
			.busy = step->values[BUSY] > 0,
			.no_freeze = step->values[NO_FREEZE] > 0,
			.delay = (int64_t)value_or(step, DELAY, 0),
			.khz = (int)value_or(step, KHZ, 0),
			.short_length = (int)value_or(step, SHORT, -1),
			.short_page = (int)value_or(step, PAGE, -1),
			.refused_page = (int)value_or(step, REFUSE, -1),
			.aliased_page = (int)value_or(step, ALIAS, -1),
		};
	}
	world_settle(world, end->counters.port / 2);
}
