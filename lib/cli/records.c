// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading JSON Lines. */
#include <math.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/input.h"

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

static int visit_line(const char *line, int length, size_t number, input_visitor visit,
		      void *context, struct error *error)
{
	if (length < 0)
		return error_set(error, length, "the line is longer than 256 KiB");

	const char *start = start_of_record(line), *end = line + length;
	CLEANUP(record_free) struct record *record = NULL;

	if (start >= end)
		return 0;
	return record_parse(start, end - start, &record, error)
		       ?: visit(record, number, context, error);
}

int input_records(const char *path, const char *activity, input_visitor visit, void *context,
		  struct error *error)
{
	CLEANUP(input) struct input input = {};
	int r = input_open(path, &input, error);
	struct stat status = {};

	if (r < 0)
		return r;
	(void)fstat(fileno(input.file), &status);

	CLEANUP(fclose) FILE *text = text_open(input.file);
	CLEANUP(free) char *line = must_resize(NULL, RECORD_MAX_BYTES + 1, 1);
	size_t number = 0;
	double bytes = 0;

	for (int length; r >= 0 && (length = read_line(text, line)) != -ENODATA;) {
		r = visit_line(line, length, ++number, visit, context, error);
		bytes += length + 1;
		progress_show(activity, (int64_t)number,
			      status.st_size ? bytes / (double)status.st_size : NAN);
	}
	progress_end();
	/* No mistake after an export with nothing new, but also what a failed one leaves. */
	if (!number && !ferror(text))
		fprintf(stderr, "%s: %s is empty\n", program_invocation_short_name,
			input.file == stdin ? "the input" : input.name);
	if (r < 0)
		return error_set(error, r, "%s, line %zu: %s", input.name, number, error->message);
	return ferror(text) ? error_set(error, -EIO, "%s, line %zu: %m", input.name, number + 1)
			    : 0;
}
