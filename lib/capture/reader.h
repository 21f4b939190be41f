/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/capture: the way through one host's lines, and the forms that they can have. */
#pragma once

#include "capture/heading.h"
#include "capture/host.h"

#define MOST_COLUMNS 8

/* switch_table.c: what the headings of a table have said. */
struct switch_table {
	char headings[256];
	const struct key *columns[MOST_COLUMNS];
	size_t column_count;
	enum limit limits[LIMIT_COUNT]; /* of the columns that follow a lone reading */
	size_t limit_count;
	const struct key *of_channels;
	ARRAY_OF(struct capture *) rows; /* of an Arista switch, which has one for each lane */
};

/* hex_text.c: the lines of dumps that have not been decoded yet. */
struct hex_text {
	ARRAY_OF(const struct paste_line *) lines;
	size_t rows;
	size_t doubtful; /* how many of the last are not understood, unless a row follows */
	struct port_names names;
};

struct reader {
	struct pastes *pastes;
	struct captured_host *host;
	const struct paste_line *line, *end;
	uint32_t file;
	/* What the latest headings have said. */
	struct port_names names;
	maybe_time time;
	maybe_number uptime_s;

	struct block block;
	struct switch_table table;
	struct hex_text hex;
	ARRAY_OF(struct entry) amber_columns;
	char amber_separator;
};

/* block.c. A block begins by itself with its first key, and ends when a key comes again or is
 * another tool's. These begin and end one on other signs. `names` may be NULL. */
void reader_begin(struct reader *reader, unsigned tools, const struct port_names *names);
void reader_end(struct reader *reader);
/* False if the key or its value is not understood. */
bool reader_take(struct reader *reader, struct spelling *spelling, const char *value);
bool reader_take_key(struct reader *reader, const char *key, const char *value);
/* Into the block that has been begun, whatever came before. */
bool reader_take_entry(struct reader *reader, struct entry entry);
/* A tool has said why it prints nothing. */
void reader_complain(struct reader *reader, const char *text);
/* Takes over the capture, and gives it what the headings have said. */
void reader_deliver(struct reader *reader, struct capture *capture);
/* Takes over what dump_decode() gave. */
void reader_deliver_dump(struct reader *reader, json_t *decoded, const struct port_names *names);

/* Each of these returns whether the present line is of its form. It may take further lines. */
bool read_json(struct reader *reader);
bool read_amber(struct reader *reader);
bool read_sysfs(struct reader *reader);
bool read_tool_heading(struct reader *reader, const char *line);
bool read_switch_table(struct reader *reader);

void switch_table_add_row(struct reader *reader, struct capture *row);
void switch_table_end(struct reader *reader);

/* Any line that nothing else has taken. */
void hex_text_take(struct reader *reader);
/* A prompt or a heading, which may be between the pages of a dump. */
void hex_text_take_heading(struct reader *reader);
void hex_text_end(struct reader *reader);
