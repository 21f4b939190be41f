// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/json.h"

#include <math.h>
#include <stdarg.h>

#include "base/text.h"
#include "base/timestamp.h"

const char *json_get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

bool json_get_flag(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_true(value);
}

int64_t json_get_integer(const json_t *object, const char *key, int64_t fallback)
{
	const json_t *value = json_object_get(object, key);
	double real = json_real_value(value);

	/* Tools such as pandas write 4 as 4.0. */
	if (json_is_real(value) && real == trunc(real) && fabs(real) <= 0x1p53)
		return (int64_t)real;
	return json_is_integer(value) ? json_integer_value(value) : fallback;
}

int64_t json_get_time(const json_t *object, const char *key, int64_t fallback)
{
	const char *text = json_get_text(object, key);
	int64_t time_us;

	return text && timestamp_parse(text, &time_us) == 0 ? time_us : fallback;
}

void json_put(json_t *object, const char *key, json_t *stolen)
{
	if (stolen)
		(void)json_object_set_new(object, key, stolen);
}

void json_put_text(json_t *object, const char *key, const char *text)
{
	if (text && *text)
		json_put(object, key, json_string(text) ?: json_from_format("%s", text));
}

void json_put_number(json_t *object, const char *key, double value)
{
	if (isfinite(value))
		json_put(object, key, json_from_number(value));
}

void json_put_flag(json_t *object, const char *key, bool set)
{
	if (set)
		json_put(object, key, json_true());
}

void json_put_integer(json_t *object, const char *key, int64_t value)
{
	json_put(object, key, json_integer(value));
}

void json_put_time(json_t *object, const char *key, int64_t time_us)
{
	json_put_text(object, key, timestamp_format(time_us).text);
}

json_t *json_from_number(double value)
{
	if (!isfinite(value))
		return json_null();
	if (value == trunc(value) && fabs(value) < 0x1p63)
		return json_integer((json_int_t)value);
	return json_real(value);
}

json_t *json_from_format(const char *format, ...)
{
	char raw[512], clean[4 * sizeof(raw)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	TEXT_COPY(clean, raw);
	return must(json_string(clean));
}

void json_print_line(const json_t *value, FILE *out)
{
	CLEANUP(free) char *line = must(json_dumps(value, JSON_LINE));

	fputs(line, out);
	fputc('\n', out);
}
