// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "cli/output.h"
#include "cli/progress.h"
#include "command.h"

static int print_line(json_t *record, void *context)
{
	int64_t *count = context;

	json_print_line(record, stdout);
	if (!isatty(STDOUT_FILENO))
		progress_show("Exported", ++*count, NAN);
	return 0;
}

static int load_cursor(const char *path, int64_t *cursor, struct error *error)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	char text[32] = "", *end;

	if (!file)
		return errno == ENOENT ? 0 : error_set(error, negative_errno(), "%s: %m", path);
	if (!fgets(text, sizeof(text), file) && !ferror(file))
		return 0;
	*cursor = strtoll(text, &end, 10);
	if (end == text || *cursor < 0 || end[strspn(end, " \r\n")])
		return error_set(error, -EINVAL,
				 "%s does not hold a cursor, which is a whole number", path);
	return 0;
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *parameters = parameters_with("port", invocation->operands[0]);
	const char *cursor_path = invocation->options[OPTION_CURSOR_FILE];
	int64_t cursor = 0, count = 0;
	char text[32];
	CLIENT(client, invocation);
	int r = cursor_path ? load_cursor(cursor_path, &cursor, &invocation->error) : 0;

	r = r ?: option_number(invocation, OPTION_AFTER, &cursor) ?: option_span(invocation, parameters);
	if (r < 0)
		return r;
	json_put_integer(parameters, "after", cursor);
	r = client_records(&client, parameters, print_line, &count);
	progress_end();

	/* The cursor moves only past what was written. */
	if (r < 0 || !cursor_path || fflush(stdout) != 0)
		return r;
	(void)fsync(STDOUT_FILENO);
	cursor = json_get_integer(parameters, "after", cursor);
	snprintf(text, sizeof(text), "%" PRId64 "\n", cursor);
	return output_replace(cursor_path, text, &invocation->error);
}

const struct command export_command = {
	.name = "export",
	.synopsis = "[PORT] [--since TIME] [--until TIME] [--after SEQ] [--cursor-file FILE]",
	.summary = "Print every stored record as JSON Lines, oldest first",
	.help = "  --after SEQ          go on after the record with this seq\n"
		"  --cursor-file FILE   go on from where the last export with this file "
		"ended\n\n" TIME_HELP
		"\nExample: zfctl export --cursor-file export.cursor >> history.jsonl\n",
	.options = TAKES(SINCE) | TAKES(UNTIL) | TAKES(AFTER) | TAKES(CURSOR_FILE),
	.most_operands = 1,
	.run = run,
};
