// SPDX-License-Identifier: GPL-2.0-or-later
/* The CSV of "mlxlink --amber_collect": a header, and then a row for each run. Its columns differ
 * between versions. A spreadsheet may have saved it with quotes, semicolons or tabs. */
#include "base/text.h"
#include "capture/reader.h"

#define CELL_SIZE 256
#define MOST_AMBER_COLUMNS 8192
#define FEWEST_KNOWN 2

/* Moves `at` to the next cell, or makes it NULL after the last. */
static void take_cell(const char **at, char separator, char cell[CELL_SIZE])
{
	const char *start = *at + strspn(*at, " ");
	bool is_quoted = *start == '"';
	size_t length =
		strchrnul(start + is_quoted, is_quoted ? '"' : separator) - start - is_quoted;

	*at = strchr(start + is_quoted + length, separator);
	if (*at)
		++*at;
	while (length && start[is_quoted + length - 1] == ' ')
		length--;
	(void)text_escape(cell, CELL_SIZE, start + is_quoted, length);
}

/* Where amBER has another unit than other tools have, its key has "amber" before it. */
static struct entry find_column(struct reader *reader, const char *name)
{
	char own[CELL_SIZE + 8];
	struct entry entry;

	snprintf(own, sizeof(own), "amber%s", name);
	entry = key_find(&reader->pastes->keys, own, strlen(own))->entry;
	if (!entry.key)
		entry = key_find(&reader->pastes->keys, name, strlen(name))->entry;
	return entry.key && entry.key->tools & TOOL(AMBER) ? entry : (struct entry){};
}

static bool read_header(struct reader *reader, const char *line)
{
	const char *separator = line + strcspn(line, ",;\t:");
	typeof(reader->amber_columns) columns = {};
	unsigned known = 0;

	if (!*separator || *separator == ':' || !strchr(line, '_') || strchr(line, ':'))
		return false;
	for (const char *at = line; at && columns.count < MOST_AMBER_COLUMNS;) {
		char name[CELL_SIZE];

		take_cell(&at, *separator, name);
		known += ARRAY_ADD(columns, find_column(reader, name))->key != NULL;
		/* A row has numbers here. */
		if (columns.count == 64 && !known && reader->amber_columns.count)
			break;
	}
	if (known < FEWEST_KNOWN) {
		ARRAY_CLEAR(columns);
		return false;
	}
	ARRAY_CLEAR(reader->amber_columns);
	reader->amber_columns = columns;
	reader->amber_separator = *separator;
	return true;
}

static size_t count_cells(const char *line, char separator)
{
	size_t count = 1;
	bool is_quoted = false;

	for (; *line; line++) {
		is_quoted ^= *line == '"';
		count += *line == separator && !is_quoted;
	}
	return count;
}

static void read_row(struct reader *reader, const char *line)
{
	const char *at = line;

	reader_begin(reader, TOOL(AMBER), NULL);
	ARRAY_EACH(column, reader->amber_columns) {
		char cell[CELL_SIZE], *comma;

		if (!at)
			break;
		take_cell(&at, reader->amber_separator, cell);
		/* mlxlink writes no comma in a value, so one that is there is a decimal point. */
		if (reader->amber_separator != ',' && (comma = strchr(cell, ',')) &&
		    !strchr(comma + 1, ','))
			*comma = '.';
		if (column->key && cell[0] &&
		    !reader_take_entry(reader, (struct entry){ column->key, column->number,
							       column->limit, cell }))
			pastes_pass_over_key(reader->pastes, reader->line, cell);
	}
	reader_end(reader);
}

bool read_amber(struct reader *reader)
{
	const char *line = reader->line->text;

	if (read_header(reader, line))
		return true;
	if (!reader->amber_columns.count)
		return false;

	size_t cells = count_cells(line, reader->amber_separator);
	const char separators[] = { reader->amber_separator, '"', '\0' };

	/* Cells of another version would be taken for the wrong things. Empty ones at the end of a
	 * line with tabs are gone. */
	if (!line[strspn(line, separators)] ||
	    (cells != reader->amber_columns.count &&
	     (reader->amber_separator != '\t' || cells > reader->amber_columns.count ||
	      cells < reader->amber_columns.count * 3 / 4)))
		return false;
	read_row(reader, line);
	return true;
}
