// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading JSON Lines. Parsing takes most of the time, so the lines of a file are parsed in batches,
 * on several cores. Those of a pipe are taken one by one, since its source may be live. */
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/input.h"

#define BATCH_LINES 256
#define BATCH_BYTES (256 * KIB)
#define MAX_HELPERS 3

struct line {
	const char *text;
	int length;
	int result;
	struct record *record; /* NULL for a blank line */
	struct error error;
};

struct batch {
	struct line lines[BATCH_LINES];
	size_t count, bytes;
	atomic_size_t parsed; /* the next line that no thread has taken */
	pthread_t helpers[MAX_HELPERS];
	int helper_count;
	char text[BATCH_BYTES + RECORD_MAX_BYTES + 1];
};

/* The length of the line, -ENODATA at the end, or -E2BIG. */
static int read_line(FILE *file, char line[RECORD_MAX_BYTES + 1])
{
	int length = 0, c;

	while ((c = getc_unlocked(file)) != EOF && c != '\n' && c != '\r') {
		if (length == RECORD_MAX_BYTES)
			return -E2BIG;
		line[length++] = (char)c;
	}
	if (c == '\r' && (c = getc_unlocked(file)) != '\n')
		(void)ungetc(c, file);
	line[length] = '\0';
	return c == EOF && !length ? -ENODATA : length;
}

/* Past what comes with a record: the "gpu001: " of pdsh, or the mark of a file that was joined. */
static const char *start_of_record(const char *line)
{
	if (!strncmp(line, "\xef\xbb\xbf", 3))
		line += 3;
	line += strspn(line, " \t\x1a");

	size_t host = strcspn(line, " :{\"");

	return host && !strncmp(line + host, ": {", 3) ? line + host + 2 : line;
}

/* False if there was no more to read. A line that is too long ends the batch. */
static bool read_batch(FILE *file, size_t most_lines, struct batch *batch)
{
	batch->count = batch->bytes = 0;
	batch->parsed = 0;
	while (batch->count < most_lines && batch->bytes < BATCH_BYTES) {
		struct line *line = &batch->lines[batch->count];

		line->text = batch->text + batch->bytes;
		line->length = read_line(file, batch->text + batch->bytes);
		if (line->length == -ENODATA)
			break;
		batch->count++;
		if (line->length < 0)
			break;
		batch->bytes += line->length + 1;
	}
	return batch->count;
}

static int parse_line(struct line *line)
{
	if (line->length < 0)
		return error_set(&line->error, line->length, "the line is longer than 256 KiB");

	const char *start = start_of_record(line->text), *end = line->text + line->length;

	return start < end ? record_parse(start, end - start, &line->record, &line->error) : 0;
}

static void *parse_lines(void *context)
{
	struct batch *batch = context;

	for (size_t i; (i = batch->parsed++) < batch->count;)
		batch->lines[i].result = parse_line(&batch->lines[i]);
	return NULL;
}

/* A helper that cannot be started only leaves more to the others. */
static void begin_parsing(struct batch *batch)
{
	int wanted = 0;
	cpu_set_t cores;

	if (batch->count > 1 && sched_getaffinity(0, sizeof(cores), &cores) == 0)
		wanted = MIN(CPU_COUNT(&cores) - 1, MAX_HELPERS);
	while (batch->helper_count < wanted &&
	       pthread_create(&batch->helpers[batch->helper_count], NULL, parse_lines, batch) == 0)
		batch->helper_count++;
}

static void finish_parsing(struct batch *batch)
{
	parse_lines(batch);
	while (batch->helper_count)
		pthread_join(batch->helpers[--batch->helper_count], NULL);
}

struct visiting {
	const char *activity;
	input_visitor visit;
	void *context;
	struct error *error;
	int result;
	size_t number; /* of the last line that was visited */
	double bytes, size;
};

/* Empties the batch, also after a failure. */
static void visit_batch(struct batch *batch, struct visiting *state)
{
	for (struct line *line = batch->lines; line < batch->lines + batch->count; line++) {
		CLEANUP(record_free) struct record *record = TAKE(line->record);

		if (state->result < 0)
			continue;
		state->number++;
		if (line->result < 0)
			state->result =
				error_set(state->error, line->result, "%s", line->error.message);
		else if (record)
			state->result =
				state->visit(record, state->number, state->context, state->error);
		state->bytes += line->length + 1;
		progress_show(state->activity, (int64_t)state->number,
			      state->size ? state->bytes / state->size : NAN);
	}
	batch->count = 0;
}

/* One batch is visited while the next is parsed, unless that would wait for a pipe. */
static void visit_all(FILE *text, bool is_file, struct visiting *state)
{
	CLEANUP(free) struct batch *batches = must_calloc(2, sizeof(*batches));
	int next = 0;

	for (; state->result >= 0 && read_batch(text, is_file ? BATCH_LINES : 1, &batches[next]);
	     next = !next) {
		begin_parsing(&batches[next]);
		visit_batch(&batches[!next], state);
		finish_parsing(&batches[next]);
		if (!is_file)
			visit_batch(&batches[next], state);
	}
	visit_batch(&batches[!next], state);
}

int input_records(const char *path, const char *activity, input_visitor visit, void *context,
		  struct error *error)
{
	struct visiting state = {
		.activity = activity, .visit = visit, .context = context, .error = error
	};
	CLEANUP(input) struct input input = {};
	int r = input_open(path, &input, error);
	struct stat status = {};

	if (r < 0)
		return r;
	(void)fstat(fileno(input.file), &status);
	state.size = (double)status.st_size;

	CLEANUP(fclose) FILE *text = text_open(input.file);

	visit_all(text, S_ISREG(status.st_mode), &state);
	progress_end();
	/* No mistake after an export with nothing new, but also what a failed one leaves. */
	if (!state.number && !ferror(text))
		fprintf(stderr, "%s: %s is empty\n", program_invocation_short_name,
			input.file == stdin ? "the input" : input.name);
	if (state.result < 0)
		return error_set(error, state.result, "%s, line %zu: %s", input.name, state.number,
				 error->message);
	return ferror(text)
		       ? error_set(error, -EIO, "%s, line %zu: %m", input.name, state.number + 1)
		       : 0;
}
