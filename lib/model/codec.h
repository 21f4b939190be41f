/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one codec between structs and JSON objects. A table, called a schema, lists a struct's
 * members.
 *
 * A member that is zero is left out of JSON. Where zero is a value of its own, the member is a
 * MAYBE. Every struct begins with `extra`, which keeps whatever its members cannot give back: keys
 * and values of a later release, values of the wrong type, and unusual spellings. So an object
 * that is decoded and encoded again is the same, and keeps its digest in a ledger or a database.
 *
 * A struct owns what it points to if it was decoded or copied. One that is written out as a
 * literal only borrows, and is the way to make one: pass it to codec_copy(). */
#pragma once

#include <stddef.h>

#include "model/codes.h"
#include "model/lanes.h"

#define MAYBE(type)                                                                                \
	struct {                                                                                   \
		type value;                                                                        \
		bool known;                                                                        \
	}
typedef MAYBE(int64_t) maybe_integer, maybe_time;
typedef MAYBE(double) maybe_number;
typedef MAYBE(lane_set) maybe_lanes;

#define KNOWN(...)                                                                                 \
	{                                                                                          \
		(__VA_ARGS__), true                                                                \
	}
#define VALUE_OR(maybe, fallback) ((maybe).known ? (maybe).value : (fallback))

enum field_kind {
	FIELD_FLAG,
	FIELD_INTEGER,
	FIELD_NUMBER, /* a maybe_number */
	FIELD_TIME,   /* a maybe_time, in microseconds */
	FIELD_LANES,
	FIELD_CODE,
	FIELD_TEXT,   /* never empty, but NULL */
	FIELD_JSON,   /* passed on as it is */
	FIELD_OBJECT, /* a pointer to a struct with a schema of its own */
};

struct field {
	const char *key;
	size_t offset;
	enum field_kind kind;
	bool maybe;
	const struct code_set *codes;
	const struct schema *schema;
};

struct schema {
	size_t size;
	const struct field *fields; /* ends with one that has no key */
};

/* Into a zeroed struct. It cannot fail, since what does not fit is kept in `extra`. */
void codec_decode(const struct schema *schema, void *to, json_t *object);
/* Adds to `object`. */
void codec_encode(const struct schema *schema, const void *from, json_t *object);
/* Gives `to` a copy of each member that it lacks, and so makes a zeroed struct a whole copy. */
void codec_copy(const struct schema *schema, void *to, const void *from);
void codec_clear(const struct schema *schema, void *value);
bool codec_is_empty(const struct schema *schema, const void *value);

/* The same for a struct in memory of its own. Each of them passes NULL through. */
void *codec_from_json(const struct schema *schema, json_t *object);
json_t *codec_to_json(const struct schema *schema, const void *value);
void *codec_clone(const struct schema *schema, const void *value);
void codec_free(const struct schema *schema, const void *value);
