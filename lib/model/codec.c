// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/codec.h"

#include <math.h>

#include "base/text.h"
#include "base/timestamp.h"

/* Any member. Only the part that its kind names is ever touched. */
union member {
	bool flag;
	unsigned code;
	const char *text;
	json_t *json;
	void *object;
	int64_t integer;
	lane_set lanes;
	maybe_integer maybe;
	maybe_number number;
};

#define EACH_FIELD(field, schema)                                                                  \
	for (const struct field *(field) = (schema)->fields; (field)->key; (field)++)
#define EXTRA_OF(value) (*(json_t **)(value))

static size_t size_of(const struct field *field)
{
	return field->kind == FIELD_FLAG   ? sizeof(bool)
	       : field->kind == FIELD_CODE ? sizeof(unsigned)
	       : field->maybe		   ? offsetof(maybe_integer, known) + sizeof(bool)
	       : field->kind >= FIELD_TEXT ? sizeof(void *)
					   : sizeof(int64_t);
}

static union member load(const struct field *field, const void *value)
{
	union member member = { .maybe = {} };

	memcpy(&member, (const char *)value + field->offset, size_of(field));
	return member;
}

static void store(const struct field *field, void *value, union member member)
{
	memcpy((char *)value + field->offset, &member, size_of(field));
}

static bool is_set(const struct field *field, union member member)
{
	if (field->kind == FIELD_TEXT)
		return member.text && *member.text;
	return field->maybe ? member.maybe.known : member.integer != 0;
}

static union member decode(const struct field *field, json_t *json)
{
	const char *text = json_string_value(json);
	double number = json_number_value(json);
	union member member = { .maybe = {} };

	switch (field->kind) {
	case FIELD_FLAG:
		member.flag = json_is_true(json);
		break;
	case FIELD_INTEGER:
		/* Tools such as pandas write 4 as 4.0. */
		if (json_is_integer(json))
			member.maybe = (maybe_integer)KNOWN(json_integer_value(json));
		else if (json_is_real(json) && number == trunc(number) && fabs(number) <= 0x1p53)
			member.maybe = (maybe_integer)KNOWN((int64_t)number);
		break;
	case FIELD_NUMBER:
		member.number = (maybe_number){ number, json_is_number(json) };
		break;
	case FIELD_TIME:
		member.maybe.known = text && timestamp_parse(text, &member.maybe.value) == 0;
		break;
	case FIELD_LANES:
		member.maybe = (maybe_integer){ (int64_t)json_to_lanes(json), json_is_array(json) };
		break;
	case FIELD_CODE:
		member.code = code_by_name(field->codes, text);
		break;
	case FIELD_TEXT:
		member.text = text && *text ? must(strdup(text)) : NULL;
		break;
	case FIELD_JSON:
		member.json = json_incref(json);
		break;
	case FIELD_OBJECT:
		member.object = codec_from_json(field->schema, json);
		break;
	}
	return member;
}

static json_t *encode(const struct field *field, union member member)
{
	if (!is_set(field, member) && field->kind != FIELD_CODE)
		return NULL;
	switch (field->kind) {
	case FIELD_FLAG:
		return json_true();
	case FIELD_INTEGER:
		return json_integer(member.integer);
	case FIELD_NUMBER:
		return isfinite(member.number.value) ? json_from_number(member.number.value) : NULL;
	case FIELD_TIME:
		return json_string(timestamp_format(member.integer).text);
	case FIELD_LANES:
		return json_from_lanes(member.lanes);
	case FIELD_CODE:
		return json_string(code_name(field->codes, member.code));
	case FIELD_TEXT:
		return json_string(member.text) ?: json_from_format("%s", member.text);
	case FIELD_JSON:
		return json_incref(member.json);
	default:
		return codec_to_json(field->schema, member.object);
	}
}

static void release(const struct field *field, union member member)
{
	if (field->kind == FIELD_TEXT)
		free(member.object);
	else if (field->kind == FIELD_JSON)
		json_decref(member.json);
	else if (field->kind == FIELD_OBJECT)
		codec_free(field->schema, member.object);
}

static bool encodes_as(const struct field *field, union member member, const json_t *json)
{
	CLEANUP(json_decref) json_t *encoded = encode(field, member);

	return encoded == json || json_equal(encoded, json);
}

void codec_decode(const struct schema *schema, void *to, json_t *object)
{
	CLEANUP(json_decref) json_t *extra = must(json_copy(object));

	EACH_FIELD(field, schema) {
		json_t *json = json_object_get(object, field->key);

		if (!json)
			continue;
		store(field, to, decode(field, json));
		if (encodes_as(field, load(field, to), json))
			json_object_del(extra, field->key);
	}
	EXTRA_OF(to) = json_object_size(extra) ? TAKE(extra) : NULL;
}

void codec_encode(const struct schema *schema, const void *from, json_t *object)
{
	CLEANUP(json_decref) json_t *extra = json_copy(EXTRA_OF(from));

	EACH_FIELD(field, schema) {
		json_t *json = encode(field, load(field, from));
		json_t *spelling = json_object_get(extra, field->key);

		json_put(object, field->key, json);
		if (!spelling)
			continue;

		/* It is kept only while the member has not been changed. */
		union member spelt = decode(field, spelling), stored = { .maybe = {} };

		memcpy(&stored, &spelt, size_of(field));
		if (!encodes_as(field, stored, json))
			json_object_del(extra, field->key);
		release(field, spelt);
	}
	json_object_update(object, extra);
}

void codec_copy(const struct schema *schema, void *to, const void *from)
{
	EACH_FIELD(field, schema) {
		union member member = load(field, from);

		if (is_set(field, load(field, to)))
			continue;
		if (field->kind == FIELD_TEXT)
			member.text = is_set(field, member) ? must(strdup(member.text)) : NULL;
		else if (field->kind == FIELD_JSON)
			member.json = json_deep_copy(member.json);
		else if (field->kind == FIELD_OBJECT)
			member.object = codec_clone(field->schema, member.object);
		store(field, to, member);
	}
	if (!EXTRA_OF(to))
		EXTRA_OF(to) = json_deep_copy(EXTRA_OF(from));
}

void codec_clear(const struct schema *schema, void *value)
{
	EACH_FIELD(field, schema)
		if (field->kind >= FIELD_TEXT)
			release(field, load(field, value));
	json_decref(EXTRA_OF(value));
	memset(value, 0, schema->size);
}

bool codec_is_empty(const struct schema *schema, const void *value)
{
	EACH_FIELD(field, schema)
		if (value && is_set(field, load(field, value)))
			return false;
	return !value || !EXTRA_OF(value);
}

void *codec_from_json(const struct schema *schema, json_t *object)
{
	void *value = json_is_object(object) ? must_calloc(1, schema->size) : NULL;

	if (value)
		codec_decode(schema, value, object);
	return value;
}

json_t *codec_to_json(const struct schema *schema, const void *value)
{
	json_t *object = value ? must(json_object()) : NULL;

	if (value)
		codec_encode(schema, value, object);
	return object;
}

void *codec_clone(const struct schema *schema, const void *value)
{
	void *copy = value ? must_calloc(1, schema->size) : NULL;

	if (value)
		codec_copy(schema, copy, value);
	return copy;
}

void codec_free(const struct schema *schema, const void *value)
{
	if (value)
		codec_clear(schema, (void *)value);
	free((void *)value);
}
