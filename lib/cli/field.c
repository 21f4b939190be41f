// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/field.h"

void report_field(const char *label, const char *format, ...)
{
	va_list arguments;

	printf("%-*s ", LABEL_WIDTH, label);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void report_wrapped(const char *label, const char *format, ...)
{
	/* In a pipe each field keeps to its line, for grep. */
	size_t room =
		isatty(STDOUT_FILENO) ? MAX(terminal_width(), 60) - LABEL_WIDTH - 2 : SIZE_MAX;
	CLEANUP(free) char *raw = NULL;
	va_list arguments;

	va_start(arguments, format);

	int length = vasprintf(&raw, format, arguments);

	va_end(arguments);
	if (length < 0)
		abort();

	/* An escaped byte takes four. */
	size_t size = 4 * (size_t)length + 1;
	CLEANUP(free) char *safe = must_calloc(size, 1);
	const char *rest = safe, *indent = "", *space;

	text_copy(safe, size, raw);
	while (strlen(rest) > room && (space = memrchr(rest, ' ', room))) {
		report_field(label, "%s%.*s", indent, (int)(space - rest), rest);
		rest = space + 1;
		label = "";
		indent = "  ";
	}
	report_field(label, "%s%s", indent, rest);
}

void report_text(const char *label, const char *text)
{
	if (text && *text)
		report_wrapped(label, "%s", text);
}

void report_list(const char *label, const json_t *texts)
{
	JSON_EACH(text, texts)
		report_text(text_index ? "" : label, json_string_value(text));
}
