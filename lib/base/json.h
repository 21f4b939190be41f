/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Short ways to use Jansson. Getters take NULL and wrong types, since most JSON is untrusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

/* 15 digits give back every reading exactly, without the noise of binary fractions. */
#define JSON_LINE (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* For each element of an array, which may be NULL. An `item`'s position is in `item_index`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here */
#define JSON_EACH(item, array)                                                                     \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)               \
		for (json_t * item; (item = json_array_get(array, item##_index)); item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL, NAN or false where the key is absent or of another type. */
const char *json_get_text(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);
int64_t json_get_integer(const json_t *object, const char *key, int64_t fallback);
int64_t json_get_time(const json_t *object, const char *key, int64_t fallback);

/* These leave out what is unknown: NULL, an empty text, NAN, and a flag that is not set. */
void json_put(json_t *object, const char *key, json_t *stolen);
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_number(json_t *object, const char *key, double value);
void json_put_flag(json_t *object, const char *key, bool set);
void json_put_integer(json_t *object, const char *key, int64_t value);
void json_put_time(json_t *object, const char *key, int64_t time_us);

/* An integer where the value is whole, and null where it is not finite. */
json_t *json_from_number(double value);
/* A string of printable text. */
json_t *json_from_format(const char *format, ...) PRINTF_LIKE(1, 2);
#define json_add_text(array, ...)                                                                  \
	((void)json_array_append_new(array, json_from_format(__VA_ARGS__)))

void json_print_line(const json_t *value, FILE *out);
