// SPDX-License-Identifier: GPL-2.0-or-later
/* The tables in which Arista and NX-OS switches print their optics' readings. */
#include <ctype.h>

#include "base/text.h"
#include "capture/reader.h"

#define DIGITS "0123456789"
#define MOST_LANES_OF_A_CAGE 8

static const struct key *key_named(struct reader *reader, const char *name, size_t length)
{
	const struct key *key = key_find(&reader->pastes->keys, name, length)->entry.key;

	return key && key->take == take_monitor && key->tools & TOOL(ARISTA) ? key : NULL;
}

/* One number, with its unit and the switch's marks, or "N/A". False at the end of the line. */
static bool take_cell(const char **at, char cell[32])
{
	size_t length = strcspn(*at += strspn(*at, BLANKS), BLANKS);

	if (!length)
		return false;
	snprintf(cell, 32, "%.*s", (int)MIN(length, 20), *at);
	for (*at += length;; *at += length) {
		const char *next = *at + strspn(*at, BLANKS);

		length = next - *at + strcspn(next, BLANKS);
		if (isalpha((unsigned char)*next) && !starts_with(next, "N"))
			text_append(cell, 32, "%.*s", (int)length, *at);
		else if (!*next || (*next != '(' && strspn(next, "+-") < strcspn(next, BLANKS)))
			return true;
	}
}

/* A reading, and then as many of its thresholds as the headings have named. */
static bool take_cells(struct reader *reader, const struct key *key, const char **at, int lane)
{
	const struct switch_table *table = &reader->table;
	char cell[32];
	bool is_whole = take_cell(at, cell) &&
			reader_take_entry(reader, (struct entry){ key, lane, -1, cell });

	for (size_t i = 0; is_whole && i < table->limit_count && take_cell(at, cell); i++)
		is_whole = reader_take_entry(reader,
					     (struct entry){ key, -1, table->limits[i], cell });
	return is_whole;
}

/* Those of a pattern's words that the text has, in the order in which it has them. */
static size_t find_in_order(const char *text, const char *const *words, size_t count, size_t *ret)
{
	size_t found = 0;

	for (; *text; text++)
		for (size_t i = 0; i < count && found < LIMIT_COUNT + 1; i++)
			if (starts_with(text, words[i]))
				ret[found++] = i;
	return found;
}

static void find_columns(struct reader *reader)
{
	static const char *const names[] = { "Temp", "Voltage", "Current", "Tx Power", "Rx Power" };
	static const char *const limits[] = { "High Alarm", "Low Alarm", "High Warn", "Low Warn" };
	struct switch_table *table = &reader->table;
	size_t order[LIMIT_COUNT + 1];

	table->column_count = find_in_order(table->headings, names, ARRAY_SIZE(names), order);
	for (size_t i = 0; i < table->column_count; i++)
		table->columns[i] = key_named(reader, names[order[i]], strlen(names[order[i]]));
	table->limit_count = find_in_order(table->headings, limits, ARRAY_SIZE(limits), order);
	table->limit_count = table->column_count == 1 ? MIN(table->limit_count, LIMIT_COUNT) : 0;
	for (size_t i = 0; i < table->limit_count; i++)
		table->limits[i] = order[i];
	table->headings[0] = '\0';
}

static bool is_made_of(const char *line, const char *const *words)
{
	unsigned count = 0;

	for (; *(line += strspn(line, BLANKS)); line += strcspn(line, BLANKS), count++) {
		const char *const *word = words;

		while (*word && !starts_with(line, *word))
			word++;
		if (!*word)
			return false;
	}
	return count > 1;
}

static bool read_headings(struct reader *reader, const char *line)
{
	static const char *const words[] = { "High",   "Low",  "Alarm",	      "Warn", "Threshold",
					     "Temp",   "Volt", "Current",     "Bias", "Optical",
					     "Tx",     "Rx",   "Power",	      "Port", "Last",
					     "Update", "(",    "Measurement", NULL };
	struct switch_table *table = &reader->table;

	if (strpbrk(line, DIGITS) || strstr(line, "N/A") || !is_made_of(line, words) ||
	    key_named(reader, line, strlen(line)))
		return false;
	TEXT_APPEND(table->headings, "%s ", line);
	if (starts_with(line, "Port"))
		find_columns(reader);
	if (starts_with(line, "Measurement")) {
		table->headings[0] = '\0';
		table->column_count = 0;
		for (table->limit_count = 0; table->limit_count < LIMIT_COUNT; table->limit_count++)
			table->limits[table->limit_count] = table->limit_count;
	}
	return true;
}

/* "Et6/1  -0.90  4.40  3.40  -11.50  -10.50" */
static bool read_port_row(struct reader *reader, const char *line)
{
	const struct switch_table *table = &reader->table;
	size_t length = strcspn(line, BLANKS);
	const char *at = line + length;
	struct port_names names = {};
	bool is_whole = true;

	if (!table->column_count || !*at || !word_is_device(line, length))
		return false;
	names_take(&names, line, length);
	reader_begin(reader, TOOL(ARISTA), &names);
	for (size_t i = 0; i < table->column_count && is_whole; i++)
		is_whole = take_cells(reader, table->columns[i], &at, -1);
	if (!is_whole) {
		reader->block.capture->is_damaged = true;
		pastes_pass_over(reader->pastes, reader->line);
	}
	reader_end(reader);
	return true;
}

/* "Rx Power  -1.2 dBm ...", or that name alone with a "Channel 1" on each line below it. */
static bool read_reading_row(struct reader *reader, const char *line)
{
	struct switch_table *table = &reader->table;
	const char *at = line + strcspn(line, DIGITS "-");
	const struct key *key = table->of_channels;
	long channel = 0;
	char *end;

	at = strstr(line, "N/A") && strstr(line, "N/A") < at ? strstr(line, "N/A") : at;
	if (key && starts_with(line, "Channel ")) {
		channel = CLAMP(strtol(at, &end, 10), 1, MAX_LANES);
		at = end;
	} else {
		key = table->of_channels = key_named(reader, line, at - line);
	}
	if (!key || !*at)
		return key;
	if (!reader->block.capture || !(reader->block.capture->tools & (TOOL(NXOS) | TOOL(ARISTA))))
		reader_begin(reader, table->limit_count ? TOOL(NXOS) : TOOL(ARISTA), NULL);
	if (!take_cells(reader, key, &at, (int)channel - 1))
		pastes_pass_over(reader->pastes, reader->line);
	return true;
}

bool read_switch_table(struct reader *reader)
{
	const char *line = reader->line->text;
	struct port_names names = {};

	/* Arista's "show interfaces transceiver dom" goes by the number of the cage. */
	if (starts_with(line, "Port ") && line[5] && !line[5 + strspn(line + 5, DIGITS "/")]) {
		snprintf(names.netdev, sizeof(names.netdev), "Ethernet%.16s", line + 5);
		reader->table.limit_count = 0;
		reader_begin(reader, TOOL(ARISTA), &names);
		return true;
	}
	return !strchr(line, '=') && (read_headings(reader, line) || read_port_row(reader, line) ||
				      read_reading_row(reader, line));
}

/* Of "Et6/3", 3; 0 if it cannot be one lane of a cage. */
static unsigned lane_of(const struct capture *row)
{
	const char *slash = strrchr(row->names.netdev, '/');

	return slash && slash[1] >= '1' && slash[1] <= '0' + MOST_LANES_OF_A_CAGE && !slash[2] &&
			       row->reading.length[METRIC_RX_POWER] <= 1
		       ? slash[1] - '0'
		       : 0;
}

static bool is_in_same_slot(const struct capture *a, const struct capture *b)
{
	const char *slash = strrchr(a->names.netdev, '/');

	size_t length = slash ? slash + 1 - a->names.netdev : 0;

	return slash && !strncmp(a->names.netdev, b->names.netdev, length) &&
	       !strchr(b->names.netdev + length, '/');
}

/* In a chassis, such names may be those of one line card's ports. But lanes have one serial number,
 * one temperature and one supply. */
static bool are_lanes(struct capture *const *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *serial = json_get_text(rows[i]->module, "serial");

		if (lane_of(rows[i]) <= (i ? lane_of(rows[i - 1]) : 0) ||
		    (serial && !text_equal(serial, json_get_text(rows[0]->module, "serial"))))
			return false;
		for (int metric = METRIC_TEMPERATURE; !serial && metric <= METRIC_VOLTAGE; metric++)
			if (fabs(reading_get(&rows[i]->reading, metric, 0) -
				 reading_get(&rows[0]->reading, metric, 0)) >
			    (metric == METRIC_VOLTAGE ? 0.015 : 0.3))
				return false;
	}
	return true;
}

static void join_lanes(struct capture **rows, size_t count)
{
	static const enum metric by_lane[] = { METRIC_RX_POWER, METRIC_TX_POWER, METRIC_TX_BIAS };
	struct capture *port = rows[0];
	unsigned first = lane_of(port);

	for (size_t i = 1; i < count; i++) {
		for (size_t n = 0; n < ARRAY_SIZE(by_lane); n++) {
			if (rows[i]->reading.length[by_lane[n]])
				reading_set(&port->reading, by_lane[n], lane_of(rows[i]) - first,
					    reading_get(&rows[i]->reading, by_lane[n], 0));
			rows[i]->reading.length[by_lane[n]] = 0;
		}
		capture_fill(port, rows[i]);
		capture_free(TAKE(rows[i]));
	}
	if (port->reading.length[METRIC_RX_POWER])
		json_put_integer(port->module, "media_lane_count",
				 port->reading.length[METRIC_RX_POWER]);
}

static int compare_rows(const void *a, const void *b)
{
	return strverscmp((*(struct capture *const *)a)->names.netdev,
			  (*(struct capture *const *)b)->names.netdev);
}

/* JSON has them in any order. */
static void deliver_rows(struct reader *reader)
{
	struct capture **rows = reader->table.rows.items;
	size_t count = reader->table.rows.count;

	ARRAY_SORT(reader->table.rows, compare_rows);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && is_in_same_slot(rows[first], rows[end]);)
			end++;
		if (end - first > 1 && are_lanes(rows + first, end - first))
			join_lanes(rows + first, end - first);
		for (size_t i = first; i < end; i++)
			if (rows[i])
				reader_deliver(reader, rows[i]);
	}
	ARRAY_CLEAR(reader->table.rows);
}

/* The tables of "detail" each have another reading of the same ports. */
void switch_table_add_row(struct reader *reader, struct capture *row)
{
	struct capture *known = NULL;

	ARRAY_EACH(each, reader->table.rows)
		known = text_equal((*each)->names.netdev, row->names.netdev) ? *each : known;
	if (known && !capture_overlaps(known, row)) {
		capture_fill(known, row);
		capture_free(row);
		return;
	}
	if (known || reader->table.rows.count == (size_t)HOST_MAX_PORTS * MOST_LANES_OF_A_CAGE)
		deliver_rows(reader);
	ARRAY_ADD(reader->table.rows, row);
}

void switch_table_end(struct reader *reader)
{
	deliver_rows(reader);
	reader->table = (struct switch_table){};
}
