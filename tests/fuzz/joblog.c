// SPDX-License-Identifier: GPL-2.0-or-later
/* A job's log or its step times, as far as the answer of "zffleet why" on them. */
#include "fuzz.h"
#include "zffleet/why/answer.h"

static void judge_log(FILE *file)
{
	CLEANUP(free) struct job_log *log = must_calloc(1, sizeof(*log));
	CLEANUP(log_verdict) struct log_verdict verdict = {};
	struct error error = {};

	if (job_log_read(log, file, "input", &error) == 0) {
		job_log_conclude(log);
		log_judge(log, NEVER, 21000 * DAY, &verdict);

		CLEANUP(json_decref) json_t *answer = answer_log(log, &verdict);
		CLEANUP(free) char *text = json_dumps(answer, JSON_LINE);

		REQUIRE(text && verdict.summary.text[0]);
		REQUIRE(verdict.answer != ANSWER_NO || !verdict.suspects.count);
		json_decref(answer_log_and_records(log, &verdict, &(struct fleet){},
						   &(struct run){ .period.until = NEVER }));
	}
	job_log_cleanup(log);
}

static void judge_steps(FILE *file)
{
	CLEANUP(step_times) struct step_times times = {};
	struct slowdown slowdown;
	struct error error = {};

	if (step_times_read(&times, file, "input", &error) < 0 ||
	    step_times_conclude(&times, &error) < 0)
		REQUIRE(error.message[0]);
	else if (slowdown_find(times.steps.items, times.steps.count, &slowdown))
		REQUIRE(slowdown.question.period.since < slowdown.question.period.until);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	CLEANUP(fclose) FILE *file = must(fmemopen((void *)data, size, "r"));

	judge_log(file);
	rewind(file);
	judge_steps(file);
	return 0;
}
