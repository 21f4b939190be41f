// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/log.h"

#include <stdarg.h>

#include "base/text.h"

static bool stderr_is_journal;

void log_init(void)
{
	stderr_is_journal = getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO);
}

bool log_goes_to_journal(void)
{
	return stderr_is_journal;
}

void log_message(int priority, const char *format, ...)
{
	char raw[1024], text[sizeof(raw)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	TEXT_COPY(text, raw);
	if (stderr_is_journal)
		fprintf(stderr, "<%d>%s\n", priority, text);
	else
		fprintf(stderr, "zeroflapd: %s\n", text);
}
