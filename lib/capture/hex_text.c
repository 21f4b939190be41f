// SPDX-License-Identifier: GPL-2.0-or-later
/* Hex listings among other text. This finds where each begins and ends; lib/optics reads them. */
#include "base/text.h"
#include "capture/reader.h"
#include "optics/dump.h"

/* So many lines before a row may be its headings, whatever they say. */
#define MOST_HEADINGS 8
/* The first two half pages, in rows of four bytes. */
#define IDENTITY_LINES 80
#define MOST_LINES 100000

static int decode(const struct hex_text *hex, size_t first, size_t end, json_t **ret,
		  struct error *error)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	for (size_t i = first; i < end; i++)
		fprintf(stream, "%s\n", hex->lines.items[i]->text);
	fclose(stream);
	return dump_decode(text, size, ret, error);
}

static int64_t offset_at(const struct hex_text *hex, size_t index)
{
	return dump_row_offset(hex->lines.items[index]->text);
}

/* The serial number of the optic whose lower page begins at that row; empty if none does. */
static struct short_text serial_from(const struct hex_text *hex, size_t first, size_t row)
{
	CLEANUP(json_decref) json_t *decoded = NULL;
	struct short_text serial = { "" };
	struct error error;
	size_t end = row + 1;

	for (unsigned starts = 1; end < MIN(hex->lines.count, row + IDENTITY_LINES); end++)
		if (offset_at(hex, end) == 0 && ++starts > 2)
			break;
	/* The second start is its upper page, or else the next optic. */
	if (decode(hex, first, end, &decoded, &error) < 0) {
		for (end--; end > row && offset_at(hex, end) != 0;)
			end--;
		if (end > row)
			(void)decode(hex, first, end, &decoded, &error);
	}
	if (json_get_text(json_object_get(decoded, "module"), "vendor"))
		TEXT_APPEND(serial.text, "%.20s %.20s",
			    json_get_text(json_object_get(decoded, "module"), "part") ?: "",
			    json_get_text(json_object_get(decoded, "module"), "serial") ?: "");
	return serial;
}

static void deliver(struct reader *reader, const struct hex_text *hex, size_t first, size_t end)
{
	struct paste_file *file = &reader->pastes->files.items[reader->file];
	json_t *decoded = NULL;
	struct error error;

	if (decode(hex, first, end, &decoded, &error) == 0) {
		reader_deliver_dump(reader, decoded, &hex->names);
		return;
	}
	if (!file->complaint[0])
		snprintf(file->complaint, sizeof(file->complaint), "the dump from line %u: %.200s",
			 hex->lines.items[first]->number, error.message);
	for (size_t i = first; i < end; i++)
		if (offset_at(hex, i) >= 0)
			pastes_pass_over(reader->pastes, hex->lines.items[i]);
}

/* Many pages are counted from 0. Only a lower page has an identity after it. */
static void deliver_all(struct reader *reader, const struct hex_text *hex)
{
	struct short_text serial = { "" };
	size_t first = 0, headings = 0;

	for (size_t i = 0; i < hex->lines.count; i++) {
		int64_t offset = offset_at(hex, i);
		struct short_text found =
			offset ? (struct short_text){ "" } : serial_from(hex, headings, i);

		if (found.text[0] && serial.text[0] && !text_equal(found.text, serial.text)) {
			deliver(reader, hex, first, headings);
			first = headings;
		}
		serial = found.text[0] ? found : serial;
		headings = offset >= 0 ? i + 1 : headings;
	}
	deliver(reader, hex, first, hex->lines.count);
}

static void pass_over_doubtful(struct reader *reader, size_t kept)
{
	struct hex_text *hex = &reader->hex;

	for (; hex->doubtful > kept; hex->doubtful--) {
		const struct paste_line *line = hex->lines.items[hex->lines.count - hex->doubtful];

		if (!hex->rows || !strcasestr(line->text, "stale"))
			pastes_pass_over(reader->pastes, line);
	}
}

void hex_text_end(struct reader *reader)
{
	struct hex_text *hex = &reader->hex;

	pass_over_doubtful(reader, 0);
	if (hex->rows)
		deliver_all(reader, hex);
	free(hex->lines.items);
	*hex = (struct hex_text){};
}

void hex_text_take_heading(struct reader *reader)
{
	struct hex_text *hex = &reader->hex;

	if (!hex->rows || (!names_are_empty(&reader->names) &&
			   memcmp(&hex->names, &reader->names, sizeof(hex->names)) != 0))
		hex_text_end(reader);
	pass_over_doubtful(reader, 0);
	ARRAY_ADD(hex->lines, reader->line);
}

/* sfputil and Junos name the port in a heading, as in "EEPROM hexdump for port Ethernet8". */
static void find_name(struct hex_text *hex)
{
	for (size_t i = hex->lines.count - hex->doubtful; i < hex->lines.count; i++) {
		const char *last = strrchr(hex->lines.items[i]->text, ' ');

		if (last && strstr(hex->lines.items[i]->text, "EEPROM") &&
		    (word_is_device(last + 1, strlen(last + 1)) || starts_with(last, " xcvr-")))
			TEXT_COPY(hex->names.netdev, last + 1);
	}
}

void hex_text_take(struct reader *reader)
{
	struct hex_text *hex = &reader->hex;
	const char *text = reader->line->text;

	if (hex->lines.count == MOST_LINES)
		hex_text_end(reader);
	if (dump_row_offset(text) < 0 && !(hex->rows && text_equal(text, "*"))) {
		ARRAY_ADD(hex->lines, reader->line);
		hex->doubtful++;
		pass_over_doubtful(reader, MOST_HEADINGS);
		return;
	}
	if (!hex->rows++) {
		reader_end(reader);
		hex->names = reader->names;
		if (names_are_empty(&hex->names))
			find_name(hex);
	}
	hex->doubtful = 0;
	ARRAY_ADD(hex->lines, reader->line);
}
