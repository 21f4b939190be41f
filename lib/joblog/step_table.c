// SPDX-License-Identifier: GPL-2.0-or-later
/* Step times from a CSV, as TensorBoard, Weights & Biases, Grafana, pandas or a spreadsheet saves
 * it. The first row that has a time decides which columns are read. */
#include <fnmatch.h>
#include <math.h>
#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "joblog/step_times.h"

#define MOST_COLUMNS 256
#define MOST_LINES_BEFORE 100

struct cells {
	char *items[MOST_COLUMNS];
	size_t count;
};

/* "03/04/2026" is of March or of April. A reading that is not possible is 0. */
struct table_row {
	int64_t month_first, day_first;
	double seconds;
};

struct step_table {
	char *heading; /* the last line before the first row */
	size_t lines_before;
	char separator; /* 0 until the first row */
	size_t time_column, value_column;
	double unit; /* in seconds */
	ARRAY_OF(struct table_row) rows;
};

struct step_table *step_table_new(void)
{
	return must_calloc(1, sizeof(struct step_table));
}

void step_table_free(struct step_table *table)
{
	free(table->heading);
	free(table->rows.items);
	free(table);
}

static char *trim(char *text)
{
	size_t length = strlen(text += strspn(text, " \t"));

	while (length && strchr(" \t", text[length - 1]))
		text[--length] = '\0';
	return text;
}

/* In place. Spaces separate only outside a date and its time. */
static void split(char *line, char separator, struct cells *ret)
{
	char *at = separator == ' ' ? trim(line) : line;

	for (ret->count = 0; at && ret->count < MOST_COLUMNS;) {
		char *cell = at + (separator == ' ' ? strspn(at, " ") : 0), *out = cell;
		bool quoted = false;

		for (at = cell; *at; at++) {
			bool joins = separator == ' ' && out - cell >= 8 && at[1] &&
				     strspn(cell, "0123456789-/.") >= (size_t)(out - cell) &&
				     at[1 + strspn(at + 1, "0123456789")] == ':';

			if (*at == separator && !quoted && !joins)
				break;
			if (*at == '"')
				quoted = !quoted;
			else
				*out++ = *at;
		}
		at = *at ? at + 1 : NULL;
		*out = '\0';
		ret->items[ret->count++] = trim(cell);
	}
}

/* With a point or a comma, and perhaps a unit of time, which `*ret_unit` is then set to. */
static double number_of(const char *cell, double *ret_unit)
{
	char text[64], *end;
	int64_t us;

	TEXT_COPY(text, cell);
	if (strchr(text, ',') && !strchr(text, '.'))
		*strchr(text, ',') = '.';

	double value = strtod(text, &end);
	CLEANUP(free) char *one = *end && end != text ? must_format("1%s", end) : NULL;

	if (end == text || (one && duration_parse(one, &us) < 0))
		return NAN;
	if (one)
		*ret_unit = (double)us / SECOND;
	return value;
}

static int64_t local_date(const char *cell, const char *date_format)
{
	static const char *const clocks[] = { " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M" };
	struct tm date = {};
	const char *rest = strptime(cell, date_format, &date);

	for (size_t i = 0;
	     rest && date.tm_year >= 70 && date.tm_year < 300 && i < ARRAY_SIZE(clocks); i++) {
		struct tm tm = date;
		const char *end = strptime(rest + (*rest == ','), clocks[i], &tm);

		tm.tm_isdst = -1;
		if (end && !end[strspn(end, ".,0123456789")])
			return MAX(mktime(&tm), 0) * SECOND;
	}
	return 0;
}

/* Its seconds are 0, and so are both times if the cell has none. */
static struct table_row time_of(const char *cell)
{
	static const char *const plain_dates[] = { "%Y/%m/%d", "%d.%m.%Y", "%d-%b-%Y", "%d %b %Y",
						   "%b %d, %Y" };
	double unit = 0, number = number_of(cell, &unit);
	int64_t time = 0;

	/* Since 1970, in seconds or in some thousandth of them. */
	for (int thousands = 0; !unit && thousands <= 3 && !time; thousands++, number /= 1000)
		if (number >= 1e9 && number < 4e9)
			time = (int64_t)(number * SECOND);
	if (!time && strlen(cell) > 10 && cell[4] == '-' &&
	    timestamp_parse_typed(cell, 0, &time) < 0)
		time = 0;
	for (size_t i = 0; !time && i < ARRAY_SIZE(plain_dates); i++)
		time = local_date(cell, plain_dates[i]);
	if (time)
		return (struct table_row){ time, time, 0 };
	return (struct table_row){ local_date(cell, "%m/%d/%Y") ?: local_date(cell, "%m/%d/%y"),
				   local_date(cell, "%d/%m/%Y") ?: local_date(cell, "%d/%m/%y"),
				   0 };
}

static bool is_time(const char *cell)
{
	struct table_row row = time_of(cell);

	return row.month_first || row.day_first;
}

static bool says(const char *heading, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, heading, FNM_CASEFOLD))
			return true;
	return false;
}

#define SAYS(heading, ...) says(heading, (const char *const[]){ __VA_ARGS__, NULL })

/* How much a column looks like the one with the steps' seconds; 0 if it cannot be. */
static int fitness_of(const char *heading, const char *cell)
{
	double unit = 1;

	if (!(number_of(cell, &unit) >= 0) || is_time(cell) ||
	    SAYS(heading, "*__M[IA][NX]", "*loss*", "*per?s", "*per?sec*", "*persec*", "*/s",
		 "*/sec*", "*throughput*", "*flops*", "*relative*", "*runtime*", "lr", "*learning*",
		 "epoch", "rank", "index", "step", "steps", "*_step", "iter", "iteration"))
		return SAYS(heading, "*time*step", "*sec*step", "s_per_step") && !is_time(cell) ? 5
												: 0;
	if (SAYS(heading, "*step*time*", "*iter*time*", "*time*iter*", "*time*step*", "*duration*",
		 "*batch*time*"))
		return 5;
	if (SAYS(heading, "*sec*", "*time*", "*elapsed*", "*latency*", "*[ _(/]s", "*(s)", "s",
		 "*ms", "*(ms)"))
		return 4;
	return SAYS(heading, "value") ? 3 : strpbrk(cell, ".,") ? 2 : 1;
}

static int choose_value(struct step_table *table, const struct cells *row, struct error *error)
{
	CLEANUP(free) char *copy = must_format("%s", table->heading ?: "");
	struct cells headings;
	size_t equals = 0;
	int best = 0;

	split(copy, table->separator, &headings);
	for (size_t i = 0; i < row->count; i++) {
		const char *heading = i < headings.count ? headings.items[i] : "";
		int fitness = fitness_of(heading, row->items[i]);

		equals += fitness == best;
		if (fitness <= best)
			continue;
		best = fitness;
		equals = 1;
		table->value_column = i;
		table->unit =
			SAYS(heading, "ms", "*[!a-z]ms", "*[!a-z]ms[!a-z]*", "*millis*") ? 1e-3 : 1;
	}
	if (best && equals > 1)
		return error_set(
			error, -EINVAL,
			"%zu columns could hold the seconds of a step; keep only one of them "
			"beside the time, or name it step_time",
			equals);
	return best > 0;
}

/* Returns 1 if the line is the first row. */
static int find_columns(struct step_table *table, const char *line, struct error *error)
{
	for (const char *separator = "\t;,| "; *separator; separator++) {
		CLEANUP(free) char *copy = must_format("%s", line);
		struct cells row;

		split(copy, *separator, &row);
		for (size_t i = 0; row.count > 1 && i < row.count; i++)
			if (is_time(row.items[i])) {
				table->separator = *separator;
				table->time_column = i;

				int r = choose_value(table, &row, error);

				table->separator = (char)(r > 0 ? *separator : 0);
				return r ?: -EAGAIN;
			}
	}
	return 0;
}

static int no_rows(struct error *error)
{
	return error_set(
		error, -EINVAL,
		"no row has both a date with its time of day and the seconds of a step, as in "
		"\"2026-03-01 02:10:07,1.52\" or \"1772331007,1.52\"");
}

int step_table_add(struct step_table *table, char *line, struct error *error)
{
	int r = table->separator ? 1 : find_columns(table, line, error);
	struct cells cells;

	/* A row whose value is empty, as the first may be, is no heading. */
	if (r < 0)
		return r == -EAGAIN ? 1 : r;
	if (r == 0) {
		free(table->heading);
		table->heading = must_format("%s", line);
		return ++table->lines_before > MOST_LINES_BEFORE ? no_rows(error) : 0;
	}
	split(line, table->separator, &cells);
	if (cells.count <= MAX(table->time_column, table->value_column))
		return 1;

	struct table_row row = time_of(cells.items[table->time_column]);
	double unit = table->unit;

	row.seconds = number_of(cells.items[table->value_column], &unit);
	row.seconds *= unit;
	if (!(row.month_first || row.day_first) || !(row.seconds > 1e-9 && row.seconds < 1e6))
		return 1;
	if (table->rows.count == MAX_JOB_STEPS)
		return error_set(error, -E2BIG, "there are over %d steps", MAX_JOB_STEPS);
	ARRAY_ADD(table->rows, row);
	return 0;
}

/* NEVER if some row cannot be read so. */
static int64_t span_of(const struct step_table *table, bool day_first)
{
	int64_t first = NEVER, last = 0;

	ARRAY_EACH(row, table->rows) {
		int64_t time = day_first ? row->day_first : row->month_first;

		if (!time)
			return NEVER;
		first = MIN(first, time);
		last = MAX(last, time);
	}
	return last - first;
}

int step_table_end(struct step_table *table, struct step_times *times, struct error *error)
{
	if (!table->rows.count)
		return no_rows(error);

	int64_t by_day = span_of(table, true), by_month = span_of(table, false);
	/* Countries that separate with a semicolon put the day first. */
	bool day_first = by_day == by_month ? table->separator == ';' : by_day < by_month;

	if (MIN(by_day, by_month) == NEVER)
		return error_set(error, -EINVAL,
				 "some dates have the day first, and others the month");
	if (by_day == by_month && table->rows.items->day_first != table->rows.items->month_first)
		times->guessed_first = day_first ? "day" : "month";
	ARRAY_EACH(row, table->rows)
		ARRAY_ADD(times->steps, { day_first ? row->day_first : row->month_first,
					  row->seconds, .count = 1 });
	return 0;
}
