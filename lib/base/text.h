/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Outside text, made safe to store and to show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

/* Copy `length` bytes as printable UTF-8: any other byte becomes \xNN. The result is cut to fit,
 * between characters. Returns whether nothing had to be escaped. */
bool text_escape(char *out, size_t size, const void *bytes, size_t length);

void text_copy(char *out, size_t size, const char *text);
#define TEXT_COPY(array, text) text_copy(array, sizeof(array), text)

/* Append to the string in `out`, cutting it to fit. */
void text_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

static inline bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

/* For bsearch() and tsearch(), over texts or structs that begin with one. */
static inline int text_compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static inline const char *text_plural(double count)
{
	return count == 1 ? "" : "s";
}

/* Wrap `file` so that it reads as UTF-8, whether it has a UTF-8 or UTF-16 byte order mark or
 * none. Closing the result leaves `file` open. */
FILE *text_open(FILE *file);
