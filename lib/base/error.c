// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/error.h"

#include <stdarg.h>

#include "base/text.h"

void error_describe(struct error *error, const char *format, ...)
{
	char raw[sizeof(error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	TEXT_COPY(error->message, raw);
}
