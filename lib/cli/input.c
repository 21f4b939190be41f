// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/input.h"

#include <math.h>
#include <sys/stat.h>

#include "model/text.h"

int input_open(const char *path, struct input *input, struct error *error)
{
	bool standard = !path || text_equal(path, "-");
	struct stat status;

	*input = (struct input){ standard ? stdin : fopen(path, "re"),
				 standard ? "standard input" : path };
	if (!input->file)
		return error_set(error, negative_errno(), "%s: %m", path);
	if (fstat(fileno(input->file), &status) == 0 && S_ISDIR(status.st_mode))
		return error_set(error, -EISDIR, "%s is a directory", input->name);
	return 0;
}

void input_cleanup(struct input *input)
{
	if (input->file && input->file != stdin)
		(void)fclose(input->file);
}

int input_dump(const char *path, int (*decode)(FILE *file, json_t **ret, struct error *error),
	       json_t **ret, struct error *error)
{
	CLEANUP(input) struct input input = {};
	int r = input_open(path, &input, error);

	if (r < 0)
		return r;
	if (input.file == stdin && isatty(STDIN_FILENO))
		fputs("Paste the dump, and then press Ctrl-D.\n", stderr);
	r = decode(input.file, ret, error);
	return r < 0 ? error_set(error, r, "%s: %s", input.name, error->message) : 0;
}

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

int input_records(const char *path, const char *activity, input_visitor visit, void *context,
		  struct error *error)
{
	CLEANUP(free) char *line = must_calloc(RECORD_MAX_BYTES + 1, 1);
	CLEANUP(input) struct input input = {};
	int r = input_open(path, &input, error), length;
	struct stat status = {};
	size_t number = 0;
	double bytes = 0;

	if (r < 0)
		return r;
	(void)fstat(fileno(input.file), &status);

	CLEANUP(fclose) FILE *text = text_open(input.file);

	while (r >= 0 && (length = read_line(text, line)) != -ENODATA) {
		CLEANUP(record_free) struct record *record = NULL;
		const char *start = start_of_record(line);

		number++;
		if (length < 0)
			r = error_set(error, length, "the line is longer than 256 KiB");
		else if (start < line + length)
			r = record_parse(start, line + length - start, &record, error)
				    ?: visit(record, number, context, error);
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
