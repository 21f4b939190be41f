// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <limits.h>

#include "base/timestamp.h"
#include "cli/input.h"
#include "zffleet/commands/load.h"
#include "zffleet/render/why_text.h"
#include "zffleet/why/answer.h"

/* No zone is further than this from the local one. */
#define ZONE_REACH (26 * HOUR)
/* So much of a database is searched for a log that has no times. */
#define UNDATED_REACH (7 * DAY)

struct question {
	struct invocation *invocation;
	const char *job;
	struct period typed; /* by --since and --until */
	size_t top;

	run_list runs;		/* of the job, or one for --hosts, --since and --until */
	struct error job_error; /* why Slurm did not give them */
	struct job_log *log;	/* NULL without --log */
	struct step_times steps;
	struct fleet fleet;
};

static void question_cleanup(struct question *question)
{
	run_list_cleanup(&question->runs);
	if (question->log)
		job_log_cleanup(question->log);
	free(question->log);
	step_times_cleanup(&question->steps);
	fleet_cleanup(&question->fleet);
}

static int check_options(const struct invocation *invocation, struct error *error)
{
	const char *const *options = invocation->options;
	size_t from_stdin = 0;

	ARRAY_EACH(each, invocation->repeated)
		from_stdin += text_equal(each->value, "-");
	for (char *const *file = invocation->operands; from_stdin && *file; file++)
		from_stdin += text_equal(*file, "-");
	if (from_stdin > 1)
		return error_set(error, -EUSAGE, "only one of the files can be standard input");
	if (options[OPTION_JOB] && options[OPTION_HOSTS])
		return error_set(error, -EUSAGE, "give --job or --hosts, and not both");
	if (options[OPTION_LOG] && options[OPTION_STEPS])
		return error_set(
			error, -EUSAGE,
			"give --log for a job that died or --steps for a slow one, and not both");
	if (!options[OPTION_JOB] && !options[OPTION_SINCE] && !invocation->repeated.count)
		return error_set(error, -EUSAGE,
				 "give --since TIME, or --job ID, or --log FILE, or --steps FILE");
	return 0;
}

static int read_files(struct question *question, struct error *error)
{
	int r = 0;

	if (question->invocation->options[OPTION_LOG])
		question->log = must_calloc(1, sizeof(*question->log));
	ARRAY_EACH(each, question->invocation->repeated) {
		CLEANUP(input) struct input input = {};

		r = r ?: input_open_pasted(each->value, &input, error)
			    ?: question->log ? job_log_read(question->log, input.file, input.name, error)
					     : step_times_read(&question->steps, input.file, input.name, error);
	}
	if (question->log)
		job_log_conclude(question->log);
	if (r == 0 && question->invocation->options[OPTION_STEPS])
		r = step_times_conclude(&question->steps, error);
	return r;
}

/* Of a single run, --since and --until take the place of its times. Several are cut to them. */
static int narrow_runs(struct question *question)
{
	struct invocation *invocation = question->invocation;
	run_list *runs = &question->runs;

	if (runs->count == 1)
		return option_times(invocation, &runs->items->period.since,
				    &runs->items->period.until);
	for (size_t i = runs->count; i--;) {
		struct run *run = &runs->items[i];

		run->period = period_clip(run->period, question->typed);
		if (run->period.since >= run->period.until) {
			hostlist_cleanup(&run->hosts);
			ARRAY_REMOVE(*runs, run);
		}
	}
	return runs->count ? 0
			   : error_set(&invocation->error, -ENODATA,
				       "job %s did not run in that time", question->job);
}

/* Slurm goes first, since it also knows the hosts that have no records. */
static int find_runs(struct question *question, struct error *error)
{
	struct invocation *invocation = question->invocation;
	const char *list = invocation->options[OPTION_HOSTS];

	if (!question->job) {
		struct run *run = ARRAY_ADD(question->runs, { .period = question->typed });

		if (list && hostlist_expand(list, &run->hosts, error) < 0)
			return error_set(error, -EUSAGE, "--hosts: %s", error->message);
		return 0;
	}
	if (!isalnum((unsigned char)*question->job) || strlen(question->job) > 200 ||
	    question->job[strcspn(question->job, " \t\n;,|&$`'\"\\")])
		return error_set(error, -EUSAGE,
				 "--job: \"%s\" is not the id of a Slurm job or the name of a pod",
				 question->job);

	int r = runs_from_slurm(question->job, &question->runs, &question->job_error);

	if (r < 0 && r != -ENOENT)
		return error_set(error, r, "%s", question->job_error.message);
	if (r == 0)
		return narrow_runs(question);
	if (has_input(invocation, invocation->operands))
		r = load_job(invocation, question->job, &question->fleet);
	if (r < 0 && r != -ENOENT)
		return r;
	runs_from_records(&question->fleet, question->job, &question->runs);
	if (!question->runs.count)
		return error_set(
			error, -ENOENT,
			"cannot find job %s (%.300s), and no host has noted it on a port. Give "
			"--hosts and --since instead.",
			question->job, question->job_error.message);
	return narrow_runs(question);
}

/* `hosts` may be NULL, for those of all runs. Files that were searched for the job are read
 * already. */
static int load(struct question *question, const struct hostlist *hosts, struct period period)
{
	struct invocation *invocation = question->invocation;
	CLEANUP(hostlist) struct hostlist of_runs = {};

	if (*invocation->operands && question->fleet.links.count)
		return 0;
	fleet_cleanup(&question->fleet);
	question->fleet = (struct fleet){};
	ARRAY_EACH(run, question->runs)
		MAP_EACH(host, run->hosts.names)
			hostlist_add(&of_runs, host->key);
	period.since = MAX(period.since - LOOK_BACK, 0);
	return load_fleet(invocation, invocation->operands, hosts ?: &of_runs, period,
			  &question->fleet);
}

/* The one that is nearest to that time; or for 0 the last that did not end well. */
static struct run *run_at(const struct question *question, int64_t time)
{
	struct run *best = question->runs.items;
	int64_t least = NEVER;

	ARRAY_EACH(run, question->runs) {
		int64_t distance =
			time ? MAX(MAX(run->period.since - time, time - run->period.until), 0)
			     : text_equal(run->state, "COMPLETED") ||
					text_equal(run->state, "RUNNING");

		if (distance <= least) {
			least = distance;
			best = run;
		}
	}
	return best;
}

static void finish(const struct question *question, json_t *answer)
{
	json_put_text(answer, "job", question->job);
	if (question->job && question->job_error.message[0])
		json_add_text(
			answer_list(answer, "notes"),
			"The job was found by the ports that it used (%.300s). A host that runs no "
			"daemon would be missing.",
			question->job_error.message);
}

static void print_answer(const struct question *question, json_t *answer)
{
	finish(question, answer);
	if (question->invocation->json) {
		json_print_line(answer, stdout);
		return;
	}
	why_print_headline(answer);
	why_print_details(answer, question->top);
}

/* The database is first asked for the log's hosts. A file is read only once, and so for all. */
static int load_for_log(struct question *question, const struct log_verdict *verdict,
			const struct run *run)
{
	int64_t reach = verdict->dating == DATED && !verdict->zone_is_assumed ? HOUR : ZONE_REACH;
	struct period period = { MAX(wall_now() - UNDATED_REACH, 0), NEVER };
	CLEANUP(hostlist) struct hostlist named = {};

	if (verdict->dating)
		period = (struct period){ MAX(verdict->span.since - reach, 0),
					  verdict->span.until + reach };
	if (run->period.since)
		period = (struct period){ MIN(period.since, run->period.since),
					  MAX(period.until, run->period.until) };
	if (run->hosts.names.count)
		return load(question, &run->hosts, period);
	MAP_EACH(host, question->log->hosts)
		if (verdict->knows_hosts && !*question->invocation->operands)
			hostlist_add(&named, host->key);

	int r = load(question, &named, period);

	/* They may be the names of pods. */
	if (r == 0 && named.names.count && !question->fleet.links.count)
		r = load(question, &(struct hostlist){}, period);
	return r;
}

static int ask_of_log(struct question *question)
{
	struct invocation *invocation = question->invocation;
	CLEANUP(log_verdict) struct log_verdict verdict = {};
	CLEANUP(json_decref) json_t *answer = NULL;
	int64_t now = wall_now();

	log_judge(question->log, question->typed.until, now, &verdict);
	if (!has_input(invocation, invocation->operands)) {
		answer = answer_log(question->log, &verdict);
		print_answer(question, answer);
		return 0;
	}

	const struct run *run = run_at(question, verdict.began_at);

	/* A time in the wrong zone may lie in no run at all. */
	if (!period_overlap(run->period, verdict.span))
		run = run_at(question, 0);

	int r = load_for_log(question, &verdict, run);

	if (r < 0)
		return r;
	/* Times without a year are of the year of the records. */
	if (question->fleet.links.count && question->fleet.watched.until < now - 30 * DAY) {
		log_verdict_cleanup(&verdict);
		log_judge(question->log, question->typed.until,
			  question->fleet.watched.until + 30 * DAY, &verdict);
	}
	answer = answer_log_and_records(question->log, &verdict, &question->fleet, run);
	print_answer(question, answer);
	return 0;
}

static json_t *answer_steps(const struct question *question, const struct run *run,
			    const struct slowdown *slowdown, suspect_list *suspects)
{
	const struct step_times *times = &question->steps;
	json_t *answer =
		slowdown ? answer_slowdown(&question->fleet, &run->hosts, slowdown, suspects)
			 : answer_period(&question->fleet, run, suspects);
	json_t *notes = answer_list(answer, "notes");

	json_put_integer(answer, "steps", (int64_t)times->steps.count);
	if (!slowdown)
		json_add_text(
			notes,
			"The job did not slow down: its steps took about %.3g s throughout. So "
			"this is what the links did in all of that time.",
			steps_median(times->steps.items, times->steps.count));
	else if (slowdown->others)
		json_add_text(notes,
			      "It slowed %zu more time%s, at less cost. --since and --until choose "
			      "among them.",
			      slowdown->others, text_plural((double)slowdown->others));
	if (times->guessed_first)
		json_add_text(notes,
			      "The dates of --steps were taken to have the %s first. If that is "
			      "wrong, write them like 2026-03-01.",
			      times->guessed_first);
	if (times->skipped_lines)
		json_add_text(notes, "%zu line%s of --steps had no step.", times->skipped_lines,
			      text_plural((double)times->skipped_lines));
	if (!run->hosts.names.count)
		json_add_text(notes,
			      "All hosts that have records were examined. --hosts or --job narrows "
			      "that to the job's.");
	return answer;
}

static int ask_of_steps(struct question *question)
{
	struct step_times *times = &question->steps;
	size_t first = ARRAY_COUNT_WHILE(step, times->steps, step->time < question->typed.since);
	size_t end = ARRAY_COUNT_WHILE(step, times->steps, step->time <= question->typed.until);
	CLEANUP(suspect_list) suspect_list suspects = {};
	struct slowdown slowdown = {};

	if (end < first + 2 || times->steps.items[first].time == times->steps.items[end - 1].time)
		return error_set(
			&question->invocation->error, -ENODATA,
			"--steps has no steps in that time; they run from %s to %s",
			timestamp_local(times->steps.items->time, "%F %T").text,
			timestamp_local(times->steps.items[times->steps.count - 1].time, "%F %T")
				.text);
	memmove(times->steps.items, times->steps.items + first,
		(end - first) * sizeof(struct timed_step));
	times->steps.count = end - first;

	bool slowed = slowdown_find(times->steps.items, times->steps.count, &slowdown);
	struct period all = { times->steps.items->time,
			      times->steps.items[times->steps.count - 1].time };
	struct run *run = run_at(question, slowed ? slowdown.question.onset.until : all.until);

	if (!run->hosts.names.count && (int64_t)times->hosts.count >= times->job_hosts)
		MAP_EACH(host, times->hosts)
			hostlist_add(&run->hosts, host->key);
	run->period = all;

	int r = load(question, &run->hosts, all);

	if (r < 0)
		return r;

	CLEANUP(json_decref)
	json_t *answer = answer_steps(question, run, slowed ? &slowdown : NULL, &suspects);

	finish(question, answer);
	if (question->invocation->json) {
		json_print_line(answer, stdout);
		return 0;
	}
	why_print_headline(answer);
	step_plot_print(times, slowed ? &slowdown : NULL, &suspects);
	why_print_details(answer, question->top);
	return 0;
}

static int ask_of_runs(struct question *question)
{
	CLEANUP(json_decref) json_t *answers = must(json_array());
	struct period all = { NEVER, 0 };

	ARRAY_EACH(run, question->runs)
		all = (struct period){ MIN(all.since, run->period.since),
				       MAX(all.until, run->period.until) };

	int r = load(question, NULL, all);

	if (r < 0)
		return r;
	ARRAY_EACH(run, question->runs) {
		CLEANUP(suspect_list) suspect_list suspects = {};

		json_array_append_new(answers, answer_period(&question->fleet, run, &suspects));
	}
	if (question->invocation->json && question->job) {
		CLEANUP(json_decref) json_t *answer = answer_runs(&question->runs, answers);

		print_answer(question, answer);
		return 0;
	}
	JSON_EACH(answer, answers) {
		const struct run *run = &question->runs.items[answer_index];

		if (question->runs.count > 1)
			printf("%s== Run %zu of %zu: %s\n", answer_index ? "\n" : "",
			       answer_index + 1, question->runs.count,
			       safe_format("job %s%s%s", run->job, run->state[0] ? ", " : "",
					   run->state)
				       .text);
		print_answer(question, answer);
	}
	return 0;
}

static int run(struct invocation *invocation)
{
	CLEANUP(question)
	struct question question = { invocation, invocation->options[OPTION_JOB],
				     .typed = { 0, NEVER } };
	struct error *error = &invocation->error;
	int64_t top = USUAL_TOP;
	int r = check_options(invocation, error) ?: option_limit(invocation, OPTION_TOP, &top)
			?: option_times(invocation, &question.typed.since, &question.typed.until)
			?: read_files(&question, error) ?: find_runs(&question, error);

	question.top = top;
	if (r < 0)
		return r;
	return question.log		    ? ask_of_log(&question)
	       : question.steps.steps.count ? ask_of_steps(&question)
					    : ask_of_runs(&question);
}

const struct command why_command = {
	.name = "why",
	.synopsis = "[--log FILE | --steps FILE]... [--job ID | --hosts LIST] [--since TIME] "
		    "[--until TIME] " SOURCE_SYNOPSIS,
	.summary = "Tell whether it was the network that killed or slowed a job, and which link",
	.help = "Yes if a link of these hosts failed, lost frames or was slow, can't tell if a "
		"host\n"
		"has a gap or no data, and otherwise no. A no mentions any fault in the hour "
		"before.\n\n"
		"  --log FILE     the output of a job that died; this needs no records at all\n"
		"  --steps FILE   a CSV of times and seconds, or a file of NCCL's Inspector\n"
		"  --job ID       the hosts and times of each run of a Slurm job, or of a pod\n"
		"  --hosts LIST   like 'gpu[001-512]'; the default is all that have records\n"
		"  --top N        show the first N faults; 10 by default, and all for 0 and with "
		"--json\n\n" TIME_HELP SOURCE_HELP "\nExample: zffleet why --log slurm-48213.out "
		"--db zeroflap\n",
	.options = TAKES(HOSTS) | TAKES(JOB) | TAKES(LOG) | TAKES(STEPS) | TAKES(SINCE) |
		   TAKES(UNTIL) | TAKES(TOP),
	.most_operands = INT_MAX,
	.run = run,
};
