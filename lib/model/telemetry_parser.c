// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/telemetry_parser.h"

#include <ctype.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"
#include "base/timestamp.h"

/* Each callback returns whether the parser is to go on. */

/* clang-format off */
enum key { KEY_TYPE, KEY_TIME, KEY_PORT, KEY_PORT_ID, KEY_HOST, KEY_BOOT_ID, KEY_SEQ, KEY_BOOT_US,
	   KEY_MIN, KEY_MAX, KEY_FAR, KEY_METRICS, KEY_FLAGS, KEY_SOURCE, KEY_AGE, KEY_COUNT };
static const char *const key_names[] = { "type", "time", "port", "port_id", "host", "boot_id",
	"seq", "boot_us", "min", "max", "far", "metrics", "flags", "source", "age_s" };
/* clang-format on */

struct telemetry_parser {
	const unsigned char *start, *end;
	struct record *record;
	bool in_record, in_far, in_array;
	unsigned seen[2];	 /* a bit for each key of the record, and of its "far" */
	enum key key;		 /* the latest of those */
	struct reading *reading; /* while within its metrics or flags */
	int id;			 /* of the metric or flag at hand */
};

static bool take_text(const struct telemetry_parser *parser, char *out, size_t size,
		      const unsigned char *text, size_t length)
{
	/* yajl passes a copy if there were escapes. */
	return text >= parser->start && text < parser->end && length < size &&
	       text_escape(out, size, text, length);
}

static bool is_named(const char *name, const void *text, size_t length)
{
	return length && *name == *(const char *)text && strlen(name) == length &&
	       !memcmp(name, text, length);
}

/* They come in the order of the table, so the search begins after the last one. */
static bool on_reading_key(struct telemetry_parser *parser, const char *text, size_t length)
{
	bool is_flag = parser->key == KEY_FLAGS;
	int count = is_flag ? FLAG_COUNT : METRIC_COUNT;

	for (int left = count; left--;) {
		int id = parser->id = parser->id + 1 < count ? parser->id + 1 : 0;
		const char *name = is_flag ? flag_table[id].name : metric_table[id].name;

		if (is_named(name, text, length))
			return is_flag ? !parser->reading->flag_read[id]
				       : !parser->reading->length[id];
	}
	return false;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct telemetry_parser *parser = context;
	unsigned *seen = &parser->seen[parser->in_far];

	if (parser->reading)
		return on_reading_key(parser, (const char *)text, length);
	for (int key = parser->in_far ? KEY_METRICS : KEY_TYPE;
	     key < (parser->in_far ? KEY_COUNT : KEY_SOURCE); key++)
		if (is_named(key_names[key], text, length) && !(*seen >> key & 1)) {
			parser->key = key;
			*seen |= 1U << key;
			return true;
		}
	return false;
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	struct telemetry_parser *parser = context;
	struct record *record = parser->record;
	struct origin *origin = &record->origin;
	char word[48];

	switch (parser->in_record ? parser->key : KEY_COUNT) {
	case KEY_TYPE:
		if (take_text(parser, word, sizeof(word), text, length))
			record->type = record_type_by_name(word);
		return record_is_telemetry(record);
	case KEY_TIME:
		return take_text(parser, word, sizeof(word), text, length) &&
		       timestamp_parse(word, &record->at.wall) == 0;
	case KEY_SOURCE:
		return take_text(parser, word, sizeof(word), text, length) &&
		       (record->far.source = code_by_name(&far_source_codes, word));
	case KEY_PORT:
		return take_text(parser, origin->port, sizeof(origin->port), text, length);
	case KEY_PORT_ID:
		return take_text(parser, origin->port_id, sizeof(origin->port_id), text, length);
	case KEY_HOST:
		return take_text(parser, origin->host, sizeof(origin->host), text, length);
	case KEY_BOOT_ID:
		return take_text(parser, origin->boot_id, sizeof(origin->boot_id), text, length);
	default:
		return false;
	}
}

static bool on_element(struct telemetry_parser *parser, double value)
{
	if (parser->key == KEY_FLAGS) {
		if (!parser->in_array || !(value >= 1 && value <= MAX_LANES))
			return false;
		reading_raise(parser->reading, parser->id, lane_bit((unsigned)value - 1));
		return true;
	}

	unsigned index = parser->reading->length[parser->id];

	reading_set(parser->reading, parser->id, index, value);
	return index < metric_table[parser->id].size;
}

/* yajl has checked its syntax. Its own conversion, by strtod(), would take a fifth of a replay. */
static double number_of(const char *text, size_t length, bool *ret_is_integer)
{
	const char *at = text + (*text == '-'), *end = text + length, *point = NULL;
	int64_t digits = 0;

	for (; at < end && (isdigit((unsigned char)*at) || *at == '.') && digits < SEQ_LIMIT; at++)
		if (*at == '.')
			point = at + 1;
		else
			digits = digits * 10 + *at - '0';
	*ret_is_integer = !point && at == end;
	if (at < end || digits >= SEQ_LIMIT || *text == '-')
		return strtod(text, NULL);
	return decimal_value(digits, point ? (int)(point - end) : 0);
}

static int on_number(void *context, const char *text, size_t length)
{
	struct telemetry_parser *parser = context;
	bool is_integer = false;
	/* Only within an object is it followed by something that ends it. */
	double value =
		text >= (const char *)parser->start && text + length < (const char *)parser->end
			? number_of(text, length, &is_integer)
			: NAN;

	/* Larger ones, and -0, read differently as integers. */
	if (!(fabs(value) < 0x1p63) || (!value && signbit(value)))
		return false;
	if (parser->reading)
		return on_element(parser, value);
	if (parser->key == KEY_AGE)
		parser->record->far.age_s = (maybe_number)KNOWN(value);
	else if (parser->key == KEY_SEQ || parser->key == KEY_BOOT_US)
		*(parser->key == KEY_SEQ ? &parser->record->seq : &parser->record->at.boot) =
			(int64_t)value;
	else
		return false;
	/* The codec would keep an age of 2.0 as it is spelt. */
	return value >= 0 && value < SEQ_LIMIT && (is_integer || value != trunc(value));
}

static int on_null(void *context)
{
	struct telemetry_parser *parser = context;

	return parser->in_array && on_element(parser, NAN);
}

static int on_boolean(void *context, int raised)
{
	struct telemetry_parser *parser = context;

	if (!parser->reading || parser->key != KEY_FLAGS || parser->in_array ||
	    flag_table[parser->id].scope != SCOPE_MODULE)
		return false;
	reading_raise(parser->reading, parser->id, raised);
	return true;
}

static int on_array(void *context)
{
	struct telemetry_parser *parser = context;

	if (!parser->reading || parser->in_array)
		return false;
	if (parser->key == KEY_FLAGS)
		reading_raise(parser->reading, parser->id, 0);
	parser->in_array = true;
	return parser->key == KEY_FLAGS || metric_is_array(parser->id);
}

static int on_array_end(void *context)
{
	((struct telemetry_parser *)context)->in_array = false;
	return true;
}

static int on_object(void *context)
{
	struct telemetry_parser *parser = context;
	enum key key = parser->key;

	if (!parser->in_record)
		return parser->in_record = true;
	if (parser->reading || key < KEY_MIN || key > KEY_FLAGS)
		return false;
	parser->in_far |= key == KEY_FAR;
	parser->id = -1;

	struct reading *part = record_part(parser->record, parser->in_far   ? PART_FAR
							   : key == KEY_MIN ? PART_MIN
							   : key == KEY_MAX ? PART_MAX
									    : PART_LOCAL);

	parser->reading = key == KEY_FAR ? NULL : part;
	return true;
}

static int on_object_end(void *context)
{
	struct telemetry_parser *parser = context;

	parser->in_far &= parser->reading != NULL;
	parser->reading = NULL;
	return true;
}

struct record *telemetry_parse(const char *text, size_t length)
{
	static const yajl_callbacks callbacks = { on_null,	 on_boolean, NULL,	  NULL,
						  on_number,	 on_string,  on_object,	  on_key,
						  on_object_end, on_array,   on_array_end };
	CLEANUP(record_free)
	struct record *record = record_new(RECORD_OTHER, &(struct origin){}, (struct moment_us){});
	struct telemetry_parser parser = { (const void *)text, (const void *)(text + length),
					   .record = record };
	yajl_handle handle = must(yajl_alloc(&callbacks, NULL, &parser));
	bool whole = yajl_parse(handle, parser.start, length) == yajl_status_ok &&
		     yajl_complete_parse(handle) == yajl_status_ok;
	bool is_minute = record->type == RECORD_MINUTE;

	yajl_free(handle);
	if (!whole || !record_is_telemetry(record) || !(parser.seen[0] >> KEY_TIME & 1) ||
	    !record->origin.port[0] || !record->parts[PART_LOCAL] ||
	    is_minute != !!record->parts[PART_MIN] || is_minute != !!record->parts[PART_MAX])
		return NULL;
	return TAKE(record);
}
