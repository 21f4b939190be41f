// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/memory.h"

#include <stdarg.h>

void *must(void *pointer)
{
	if (!pointer) {
		fputs("out of memory\n", stderr);
		abort();
	}
	return pointer;
}

void *must_calloc(size_t count, size_t size)
{
	return must(calloc(count ?: 1, size ?: 1));
}

void *must_resize(void *array, size_t count, size_t size)
{
	return must(reallocarray(array, count ?: 1, size));
}

char *must_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return must(text);
}
