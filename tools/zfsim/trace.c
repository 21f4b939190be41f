// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <time.h>

#include "base/text.h"
#include "modes.h"
#include "observer.h"

/* A trace is millions of samples, so each is written straight into a buffer, with no JSON tree. */
struct line {
	char text[8192];
	size_t length;
};

static void put_text(struct line *line, const char *text)
{
	size_t length = strlen(text);

	memcpy(line->text + line->length, text, length);
	line->length += length;
}

/* `scaled` / 10^decimals. */
static void put_fixed(struct line *line, int64_t scaled, int decimals)
{
	char digits[32], *at = digits + sizeof(digits);
	uint64_t rest = llabs(scaled);

	while (decimals && rest % 10 == 0) {
		rest /= 10;
		decimals--;
	}
	*--at = '\0';
	for (int place = 0; rest || place <= decimals; place++, rest /= 10) {
		if (place && place == decimals)
			*--at = '.';
		*--at = (char)('0' + rest % 10);
	}
	if (scaled < 0)
		*--at = '-';
	put_text(line, at);
}

static void put_value(struct line *line, enum metric metric, double value)
{
	int steps = metric_table[metric].steps, exponent;

	if (isnan(value)) {
		put_text(line, "null");
	} else if (steps == RATIO) {
		put_fixed(line, decimal_split(value, 3, &exponent), 0);
		put_text(line, "e");
		put_fixed(line, exponent, 0);
	} else if (steps == COUNTER) {
		put_fixed(line, (int64_t)value, 0);
	} else {
		put_fixed(line, llround(value * steps) * (100000000 / steps), 8);
	}
}

static void put_separator(struct line *line)
{
	put_text(line, strchr("{[", line->text[line->length - 1]) ? "" : ",");
}

static void put_key(struct line *line, const char *key, const char *opening)
{
	put_separator(line);
	put_text(line, "\"");
	put_text(line, key);
	put_text(line, "\":");
	put_text(line, opening);
}

static void put_flag(struct line *line, enum flag flag, lane_set lanes)
{
	if (flag_table[flag].scope == SCOPE_MODULE) {
		put_key(line, flag_table[flag].name, lanes ? "true" : "false");
		return;
	}
	put_key(line, flag_table[flag].name, "[");
	LANES_EACH(lane, lanes) {
		put_separator(line);
		put_fixed(line, lane + 1, 0);
	}
	put_text(line, "]");
}

static void put_reading(struct line *line, const struct reading *reading)
{
	put_key(line, "metrics", "{");
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		if (!reading->length[metric])
			continue;
		put_key(line, metric_table[metric].name, metric_is_array(metric) ? "[" : "");
		for (unsigned i = 0; i < reading->length[metric]; i++) {
			put_text(line, i ? "," : "");
			put_value(line, metric, reading_get(reading, metric, i));
		}
		put_text(line, metric_is_array(metric) ? "]" : "");
	}
	put_text(line, "}");
	put_key(line, "flags", "{");
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (reading->flag_read[flag])
			put_flag(line, flag, reading->flags[flag]);
	put_text(line, "}");
}

static void print(void *context, const struct record *record)
{
	struct record head = *record;
	struct line line;

	memset(head.parts, 0, sizeof(head.parts));

	CLEANUP(json_decref) json_t *object = record_to_json(&head);

	line.length = json_dumpb(object, line.text, sizeof(line.text), JSON_LINE) - 1;
	if (record->parts[PART_LOCAL])
		put_reading(&line, record->parts[PART_LOCAL]);
	if (record->parts[PART_FAR]) {
		put_key(&line, "far", "{");
		put_reading(&line, record->parts[PART_FAR]);
		put_text(&line, "}");
	}
	put_text(&line, "}\n");
	fwrite(line.text, 1, line.length, stdout);
}

static void show_progress(const struct script *script, int64_t now)
{
	static time_t next;

	if (time(NULL) < next)
		return;
	if (next && isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO))
		fprintf(stderr, "\r%.0f%% of %s\033[K",
			100 * (double)now / (double)script->duration,
			duration_format(script->duration).text);
	next = time(NULL) + 1;
}

int trace(const char *scenario, struct error *error)
{
	struct world world = { .noise = 1 };
	struct script script = {
		.world = &world, .start = -1, .duration = HOUR, .interval = SECOND
	};
	struct observer observer = { .script = &script, .emit = print };
	int r = script_load(&script, scenario, error);

	if (script.start < 0)
		script.start = MAX(time(NULL) * SECOND - script.duration, 0);
	if (r == 0)
		observer_start(&observer);
	while (r == 0 && observer.sample_at < script.duration && !ferror(stdout)) {
		observer_sample(&observer);
		show_progress(&script, world.now);
	}
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
	script_clear(&script);
	world_clear(&world);
	return r;
}
