// SPDX-License-Identifier: GPL-2.0-or-later
/* Each line of a host goes to the first form that it has. */
#include "capture/reader.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"

#define DIGITS "0123456789"

/* Rules, titles and legends, which are understood and say nothing. */
static bool is_ornament(const char *line)
{
	static const char *const patterns[] = { "```*",
						"* Info",
						"Tool Information",
						"Histogram of FEC Errors",
						"Statistics:",
						"hist:",
						"*MonitorValues:",
						"*ThresholdValues:",
						"*[0-9]base*/Full*",
						"*[0-9]base*/Half*",
						"*GAUI*Host Assign*",
						"mA: milliamperes*",
						"Ch: Channel*",
						"*++*high?alarm*",
						"A2D readouts*",
						"The threshold values*",
						"If device is externally*",
						"N/A: not applicable*",
						"SFP Detail Diagnostics*",
						"{master*}",
						"-- Boot *",
						"-- Reboot --",
						"-- No entries --",
						"-- Journal begins *",
						"-- Logs begin *",
						"grep: /sys/*",
						"Range*Occurrences",
						"Header*Range*",
						"Value",
						NULL };
	const char *at = line;

	while (*at && !isalnum((unsigned char)*at))
		at++;
	/* hexdump's star stands for rows, and a dollar is a prompt. */
	if (!*at)
		return !text_equal(line, "*") && *line != '$';
	return matches_any(line, patterns, FNM_CASEFOLD);
}

static bool is_complaint(const char *line)
{
	static const char *const patterns[] = { "-[EW]- *",  "Cannot get *", "netlink error: *",
						"ibwarn: *", "perfquery: *", "dmesg: *",
						NULL };

	return matches_any(line, patterns, FNM_CASEFOLD);
}

/* A NIC has thousands of counters. One that sounds like those of the link is not passed over. */
static bool is_other_counter(const struct reader *reader, const char *key, size_t length,
			     const char *value)
{
	static const char *const signs[] = { "crc", "fcs", "symbol", "uncorr", "link_down" };
	const struct capture *capture = reader->block.capture;

	if (!*value || value[strspn(value, DIGITS)] ||
	    (!(capture && capture->tools == TOOL(STATS)) && !memchr(key, '_', length)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(signs) && value[strspn(value, "0")]; i++)
		if (memmem(key, length, signs[i], strlen(signs[i])))
			return false;
	return true;
}

/* "Key : value", perfquery's "Key:.....value", or a line that grep took out of JSON. */
static bool read_pair(struct reader *reader, const char *line)
{
	/* bnxt has the number of a ring before each of its counters. */
	const char *colon = *line == '[' ? strrchr(line, ':') : strchr(line, ':');
	char text[512];

	if (!colon)
		return false;

	const char *value = colon + 1 + strspn(colon + 1, "." BLANKS);
	struct spelling *spelling = key_find(&reader->pastes->keys, line, colon - line);

	if (!spelling->entry.key)
		return is_other_counter(reader, line, colon - line, value);
	if (*line == '"') {
		value += *value == '"';
		(void)text_escape(text, sizeof(text), value,
				  value[-1] == '"' ? strcspn(value, "\"") : strcspn(value, ","));
		value = text;
	}
	if (!reader_take(reader, spelling, value))
		pastes_pass_over(reader->pastes, reader->line);
	return true;
}

/* NX-OS has "part number is X", and mlxlink has no colon after "Bin 3". */
static bool read_phrase(struct reader *reader, const char *line)
{
	const char *end = strstr(line, " is ");

	if (end)
		end += strlen(" is");
	else if (starts_with(line, "Bin "))
		end = line + 4 + strspn(line + 4, DIGITS);
	else
		end = strstr(line, " = ")
			      ?: starts_with(line, "near-end lanes") ||
					 starts_with(line, "far-end lane")
				 ? line + strlen(line)
				 : NULL;
	if (!end)
		return false;

	struct spelling *spelling = key_find(&reader->pastes->keys, line, end - line);
	const struct capture *capture = reader->block.capture;

	/* Anybody's sentence may begin as one of those keys does. */
	if (!spelling->entry.key ||
	    (!spelling->entry.key->take && !(capture && capture->tools & TOOL(NXOS))))
		return false;
	return reader_take(reader, spelling, end + strspn(end, BLANKS));
}

static void end_all(struct reader *reader)
{
	reader_end(reader);
	switch_table_end(reader);
}

static bool read_heading(struct reader *reader, const char *line)
{
	struct heading heading;

	if (!heading_parse(line, &heading))
		return false;
	end_all(reader);
	if (heading.kind == HEADING_DATE || heading.kind >= HEADING_BEGIN) {
		hex_text_end(reader);
		reader->time = heading.time;
	}
	if (heading.kind >= HEADING_BEGIN) {
		reader->uptime_s = heading.uptime_s;
		reader->host->is_collected = true;
		reader->host->is_cut_short = heading.kind == HEADING_BEGIN;
	}
	if (heading.kind != HEADING_DATE)
		reader->names = heading.names;
	hex_text_take_heading(reader);
	/* A port is there, whether or not any tool can say more of it. It may have several names.
	 */
	if (heading.kind == HEADING_TITLE && !names_are_empty(&heading.names) &&
	    (reader->uptime_s.known ||
	     !!heading.names.netdev[0] + !!heading.names.rdma[0] + !!heading.names.address[0] >
		     1)) {
		struct capture *capture = capture_new(TOOL(LINK));

		capture->names = heading.names;
		reader_deliver(reader, capture);
	}
	return true;
}

/* A shell loop may print the device before each line, as pdsh does the host. */
static bool read_after_device(struct reader *reader, const char *line)
{
	const char *rest = strstr(line, ": ");
	struct port_names names = {};

	if (!rest || !word_is_device(line, rest - line))
		return false;
	names_take(&names, line, rest - line);
	if (memcmp(&names, &reader->names, sizeof(names)) != 0) {
		end_all(reader);
		reader->names = names;
	}
	rest += 1 + strspn(rest + 1, BLANKS);
	return read_pair(reader, rest) || is_ornament(rest);
}

static void read_line(struct reader *reader)
{
	const char *line = reader->line->text;

	if (read_json(reader) || read_sysfs(reader) || read_amber(reader) ||
	    read_tool_heading(reader, line) || read_pair(reader, line) ||
	    read_phrase(reader, line) || read_switch_table(reader))
		return;
	if (is_complaint(line))
		reader_complain(reader, line);
	else if (!is_ornament(line) && !read_heading(reader, line) &&
		 !read_after_device(reader, line))
		hex_text_take(reader);
}

static void end_file(struct reader *reader)
{
	end_all(reader);
	hex_text_end(reader);
	ARRAY_CLEAR(reader->amber_columns);
	reader->names = (struct port_names){};
	reader->time = (maybe_time){};
	reader->uptime_s = (maybe_number){};
}

int host_read(struct pastes *pastes, const struct paste_host *paste, struct captured_host *ret,
	      struct error *error)
{
	struct reader reader = { .pastes = pastes, .host = ret };

	*ret = (struct captured_host){ .paste = paste };
	for (size_t first = 0, end = 0; first < paste->lines.count; first = end) {
		reader.line = &paste->lines.items[first];
		reader.file = reader.line->file;
		while (end < paste->lines.count && paste->lines.items[end].file == reader.file)
			end++;
		reader.end = paste->lines.items + end;

		json_t *dump = pastes->files.items[reader.file].dump;

		if (dump)
			reader_deliver_dump(&reader, json_incref(dump), &reader.names);
		for (; !dump && reader.line < reader.end && !ret->has_too_many; reader.line++)
			read_line(&reader);
		reader.line = reader.end - 1;
		end_file(&reader);
	}
	host_conclude(ret, pastes);
	if (ret->has_too_many)
		return error_set(error, -E2BIG, "%s has more than %d ports",
				 paste->name[0] ? paste->name : "the text that names no host",
				 HOST_MAX_PORTS);
	return 0;
}
