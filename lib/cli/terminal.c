// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/terminal.h"

#include <langinfo.h>
#include <math.h>
#include <sys/ioctl.h>

#include "base/timestamp.h"
#include "model/summary.h"

static bool wants_colour(void)
{
	static int wanted = -1;

	if (wanted < 0)
		wanted = isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") &&
			 !text_equal(getenv("TERM"), "dumb");
	return wanted;
}

const char *colour_on(enum colour colour)
{
	static const char *const codes[] = { "", "\033[32m", "\033[33m", "\033[1;31m", "\033[2m" };

	return wants_colour() ? codes[colour] : "";
}

const char *colour_off(void)
{
	return wants_colour() ? "\033[0m" : "";
}

enum colour colour_of_health(enum health health)
{
	static const enum colour colours[] = { [HEALTH_UNKNOWN] = COLOUR_DIM,
					       [HEALTH_OK] = COLOUR_GREEN,
					       [HEALTH_WARNING] = COLOUR_AMBER,
					       [HEALTH_CRITICAL] = COLOUR_RED };

	return colours[health];
}

void print_coloured(enum colour colour, const char *format, ...)
{
	char line[1024];

	FORMAT_ARGUMENTS(line, format);
	printf("%s%s%s\n", colour_on(colour), line, colour_off());
}

bool terminal_has_unicode(void)
{
	return text_equal(nl_langinfo(CODESET), "UTF-8");
}

void print_bar(int eighths)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };

	if (terminal_has_unicode())
		fputs(bars[CLAMP(eighths, 0, 8)], stdout);
	else
		putchar(" _..:-=*#"[CLAMP(eighths, 0, 8)]);
}

unsigned terminal_width(void)
{
	struct winsize size = {};

	(void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ?: CLAMP(strtoul(getenv("COLUMNS") ?: "80", NULL, 10), 40, 500);
}

struct short_text health_light(enum health health)
{
	struct short_text light = { "" };

	TEXT_APPEND(light.text, "%s %s", terminal_has_unicode() ? "●" : "*",
		    code_name(&health_codes, health));
	return light;
}

struct safe_text safe_format(const char *format, ...)
{
	struct safe_text raw, safe;

	FORMAT_ARGUMENTS(raw.text, format);
	TEXT_COPY(safe.text, raw.text);
	return safe;
}

struct safe_text text_at(const json_t *object, const char *key, const char *fallback)
{
	return safe_format("%s", json_get_text(object, key) ?: fallback ?: "");
}

struct short_text time_at(const json_t *object, const char *key, const char *format)
{
	int64_t time = json_get_time(object, key, -1);

	return time < 0 ? (struct short_text){ "-" } : timestamp_local(time, format);
}

struct short_text time_with_ms(int64_t time)
{
	struct short_text text = timestamp_local(time, "%F %T");

	TEXT_APPEND(text.text, ".%03d", (int)(time % SECOND / MILLISECOND));
	return text;
}

struct short_text seconds_at(const json_t *object, const char *key)
{
	double seconds = json_get_number(object, key);

	return seconds >= 0 && seconds < 1e10 ? duration_format(llround(seconds * SECOND))
					      : (struct short_text){ "?" };
}

struct safe_text join_texts(const json_t *array, const char *separator)
{
	struct safe_text raw = { "" };

	JSON_EACH(text, array)
		TEXT_APPEND(raw.text, "%s%s", text_index ? separator : "",
			    json_string_value(text) ?: "");
	return safe_format("%s", raw.text);
}

void add_part(struct safe_text *line, const char *prefix, const json_t *object, const char *key)
{
	if (json_get_text(object, key))
		TEXT_APPEND(line->text, "%s%s%s", line->text[0] ? ", " : "", prefix,
			    text_at(object, key, "").text);
}

static enum colour colour_of_record(const struct record *record)
{
	if (record->type == RECORD_HEALTH)
		return colour_of_health(record->health.state);
	if (record->type == RECORD_INCIDENT && record->incident.planned)
		return COLOUR_DIM;
	if (record->type == RECORD_LINK_DOWN)
		return record->link.planned ? COLOUR_DIM : COLOUR_RED;
	if (record->type == RECORD_LINK_UP)
		return record->link.planned ? COLOUR_DIM : COLOUR_GREEN;
	return record->type == RECORD_ACTION || record->type == RECORD_GAP ? COLOUR_AMBER
									   : COLOUR_NONE;
}

bool record_is_bookkeeping(enum record_type type)
{
	return type == RECORD_OUTCOME || type == RECORD_GUARD || type == RECORD_BASELINE;
}

enum record_type record_type_of(const json_t *object)
{
	return record_type_by_name(json_get_text(object, "type"));
}

void write_record(const struct record *record, FILE *out)
{
	CLEANUP(json_decref) json_t *object = record_to_json(record);

	json_print_line(object, out);
}

void print_record(const struct record *record)
{
	struct summary summary = summary_of(record);
	char type[32];

	if (record_is_bookkeeping(record->type))
		return;
	TEXT_COPY(type, record_type_name(record));
	printf("%s  %-8s  %s%-*s%s%s%s\n", time_with_ms(record->at.wall).text, record->origin.port,
	       colour_on(colour_of_record(record)), summary.text[0] ? 9 : 0, type, colour_off(),
	       summary.text[0] ? "  " : "", summary.text);
}

void print_record_json(json_t *object, bool as_json)
{
	CLEANUP(record_free) struct record *record = NULL;
	struct error ignored;

	if (as_json)
		json_print_line(object, stdout);
	else if (record_from_json(object, &record, &ignored) == 0)
		print_record(record);
}
