/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text for people. Colour only ever repeats what words say. */
#pragma once

#include <stdarg.h>

#include "base/text.h"
#include "model/record.h"

/* In a function like printf(), whose last named parameter is `format`. */
#define FORMAT_ARGUMENTS(array, format)                                                            \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		vsnprintf(array, sizeof(array), format, arguments);                                \
		va_end(arguments);                                                                 \
	} while (0)

enum colour {
	COLOUR_NONE,
	COLOUR_GREEN,
	COLOUR_AMBER,
	COLOUR_RED,
	COLOUR_DIM
};

/* Empty unless the output is a terminal that wants colour. */
const char *colour_on(enum colour colour);
const char *colour_off(void);
enum colour colour_of_health(enum health health);
/* A whole line. */
void print_coloured(enum colour colour, const char *format, ...) PRINTF_LIKE(2, 3);

bool terminal_has_unicode(void);
unsigned terminal_width(void);
/* One cell of a plot, filled to so many eighths. */
void print_bar(int eighths);
/* A dot and the state: "● warning". */
struct short_text health_light(enum health health);

/* Text that may have come from outside, made safe to print. */
struct safe_text {
	char text[512];
};
struct safe_text safe_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* A key's value as one of the set, or as lanes. */
#define code_at(object, key, set) code_by_name(&set##_codes, json_get_text(object, key))
#define lanes_at(object, key) json_to_lanes(json_object_get(object, key))
/* A key's text, or `fallback`. */
struct safe_text text_at(const json_t *object, const char *key, const char *fallback);
/* A key's time in the local zone, or "-". */
struct short_text time_at(const json_t *object, const char *key, const char *format);
/* Of an event: local, and to the millisecond. */
struct short_text time_with_ms(int64_t time);
/* A key's seconds as a duration, or "?". */
struct short_text seconds_at(const json_t *object, const char *key);
/* The strings of an array, made safe. */
struct safe_text join_texts(const json_t *array, const char *separator);
/* Append a key's text, if it is there, after a comma and the prefix. */
void add_part(struct safe_text *line, const char *prefix, const json_t *object, const char *key);

/* The types that tell people nothing that another record does not. */
bool record_is_bookkeeping(enum record_type type);
enum record_type record_type_of(const json_t *object);
/* As a line of JSON. */
void write_record(const struct record *record, FILE *out);
/* One line: the time, the port, the type and the rest in words. */
void print_record(const struct record *record);
/* The same for a record as the daemon sent it, or that JSON itself. */
void print_record_json(json_t *object, bool as_json);
