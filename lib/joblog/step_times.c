// SPDX-License-Identifier: GPL-2.0-or-later
#include "joblog/step_times.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "base/timestamp.h"

#define MOST_KINDS 4096
#define MOST_HOSTS 200000
#define FEWEST_STEPS 8
/* Ranks write their kinds of collectives in turns, so a like one is among the last few. */
#define JOIN_REACH 32

struct collective_kind {
	uint32_t number;
	double seconds;
};

static void join(struct timed_step *into, const struct timed_step *step)
{
	into->seconds +=
		(step->seconds - into->seconds) * step->count / (into->count + step->count);
	into->count += step->count;
}

static bool are_alike(const struct timed_step *a, const struct timed_step *b)
{
	return a->kind == b->kind && a->time / SECOND == b->time / SECOND;
}

/* Returns whether the line has a collective. */
static bool add_collective(struct step_times *times, const char *line)
{
	CLEANUP(json_decref) json_t *object = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);
	const json_t *metadata = json_object_get(object, "metadata");
	const json_t *perf = json_object_get(object, "coll_perf");
	double hosts = json_get_number(json_object_get(object, "header"), "nnodes");
	double time = json_get_number(metadata, "dump_timestamp_us");
	struct timed_step step = { .seconds = json_get_number(perf, "coll_exec_time_us") / SECOND,
				   .count = 1 };
	char name[96] = "", host[72];

	if (!(time > 0 && time < (double)TIMESTAMP_MAX && step.seconds > 0 && step.seconds < 1e6))
		return false;
	TEXT_COPY(host, json_get_text(metadata, "hostname"));
	if (host[0] && times->hosts.count < MOST_HOSTS)
		(void)map_obtain(&times->hosts, host);
	if (hosts > (double)times->job_hosts && hosts <= MOST_HOSTS)
		times->job_hosts = (int64_t)hosts;
	TEXT_APPEND(name, "%.30s of %.15g bytes", json_get_text(perf, "coll") ?: "a collective",
		    json_get_number(perf, "coll_msg_size_bytes"));
	/* One within a host does not cross the network. */
	if (hosts == 1 || (times->kinds.count == MOST_KINDS && !map_get(&times->kinds, name)))
		return true;

	struct collective_kind *kind = map_obtain_zeroed(&times->kinds, name, sizeof(*kind));

	step.kind = kind->number = kind->number ?: times->kinds.count;
	step.time = (int64_t)time;
	kind->seconds += step.seconds;
	for (size_t back = 1; back <= MIN(times->steps.count, JOIN_REACH); back++)
		if (are_alike(&times->steps.items[times->steps.count - back], &step)) {
			join(&times->steps.items[times->steps.count - back], &step);
			return true;
		}
	ARRAY_ADD(times->steps, step);
	return true;
}

/* Old Macs end a line with a return alone. Returns its length, or -1 at the end. */
static ssize_t read_line(FILE *in, char *line)
{
	ssize_t length = 0;
	int next;

	while (length < MAX_STEP_LINE && (next = getc_unlocked(in)) != EOF && next != '\n' &&
	       next != '\r')
		line[length++] = (char)next;
	if (length < MAX_STEP_LINE && next == '\r' && (next = getc_unlocked(in)) != '\n')
		(void)ungetc(next, in);
	line[length] = '\0';
	return length || !feof(in) ? length : -1;
}

int step_times_read(struct step_times *times, FILE *file, const char *name, struct error *error)
{
	CLEANUP(step_table_free) struct step_table *table = step_table_new();
	CLEANUP(free) char *line = must_calloc(1, MAX_STEP_LINE + 1);
	CLEANUP(fclose) FILE *in = text_open(file);
	bool is_json = false, has_text = false;
	size_t number = 0;
	ssize_t length;
	int r = 0;

	while (r >= 0 && !ferror(in) && (length = read_line(in, line)) >= 0) {
		char *text = line + strspn(line, " \t");

		number++;
		if (length == MAX_STEP_LINE)
			r = error_set(error, -E2BIG, "it is longer than %" PRId64 " KiB",
				      MAX_STEP_LINE / KIB);
		if (r < 0 || !*text || *text == '#')
			continue;
		is_json |= !has_text && *text == '{';
		has_text = true;
		r = is_json ? !add_collective(times, text) : step_table_add(table, line, error);
		times->skipped_lines += r > 0;
		if (times->steps.count > MAX_JOB_STEPS)
			r = error_set(error, -E2BIG, "there are over %d steps; give fewer files",
				      MAX_JOB_STEPS);
	}
	if (r < 0)
		return error_set(error, r, "%s, line %zu: %s", name, number, error->message);
	if (ferror(in))
		return error_set(error, -EIO, "cannot read %s: %m", name);
	r = is_json ? 0 : step_table_end(table, times, error);
	return r < 0 ? error_set(error, r, "%s: %s", name, error->message) : 0;
}

static int compare_steps(const void *a, const void *b)
{
	const struct timed_step *left = a, *right = b;

	return COMPARE(left->time, right->time) ?: COMPARE(left->seconds, right->seconds);
}

int step_times_conclude(struct step_times *times, struct error *error)
{
	const struct collective_kind *longest = &(struct collective_kind){};
	struct timed_step *items = times->steps.items;
	size_t kept = 0;

	MAP_EACH(entry, times->kinds)
		if (((const struct collective_kind *)entry->value)->seconds > longest->seconds) {
			longest = entry->value;
			times->collective = entry->key;
		}
	ARRAY_SORT(times->steps, compare_steps);
	ARRAY_EACH(step, times->steps)
		if (step->kind == longest->number && step->kind && kept &&
		    are_alike(&items[kept - 1], step))
			join(&items[kept - 1], step);
		else if (step->kind == longest->number)
			items[kept++] = *step;
	times->steps.count = kept;
	if (kept >= FEWEST_STEPS && items[0].time < items[kept - 1].time)
		return 0;
	if (times->collective)
		return error_set(
			error, -ENODATA,
			"the Inspector wrote at only %zu moment%s; set "
			"NCCL_INSPECTOR_DUMP_THREAD_INTERVAL_MICROSECONDS, so that it writes "
			"while the job runs",
			kept, text_plural((double)kept));
	return error_set(error, -ENODATA,
			 "--steps needs at least %d steps at different times, and found %zu",
			 FEWEST_STEPS, kept);
}

void step_times_cleanup(struct step_times *times)
{
	free(times->steps.items);
	map_clear(&times->hosts, NULL);
	map_clear(&times->kinds, free);
}
