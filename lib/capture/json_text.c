// SPDX-License-Identifier: GPL-2.0-or-later
/* JSON as keys and values, which are then the same as those of text. It is read as a stream,
 * because ethtool has some keys twice in an object, and because a paste may be cut off. */
#include <ctype.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"
#include "capture/reader.h"
#include "optics/dump.h"

#define MOST_DEPTH 12
#define NAME_SIZE 72

struct json_text {
	struct reader *reader;
	char path[MOST_DEPTH + 1][NAME_SIZE]; /* the key at each depth of objects, from 1 */
	unsigned depth, arrays;
	bool in_list;
	char list[1024];
	bool is_ours; /* a dump or a reading as this product writes them */
};

static const char *key_above(const struct json_text *json, unsigned levels)
{
	return json->depth > levels ? json->path[json->depth - levels] : "";
}

static struct spelling *find_joined(struct reader *reader, const char *first, const char *second)
{
	char name[2 * NAME_SIZE];

	return key_find(&reader->pastes->keys, name, stpcpy(stpcpy(name, first), second) - name);
}

static void take_value(struct json_text *json, const char *value)
{
	const char *key = key_above(json, 0), *parent = key_above(json, 1);
	struct reader *reader = json->reader;
	char words[2 * NAME_SIZE];

	if (json->is_ours || text_equal(key, "output") || text_equal(key, "configurations"))
		return;
	if (text_equal(parent, "status") || text_equal(parent, "warning")) {
		if (text_equal(key, "message") && !text_equal(value, "success"))
			reader_complain(reader, value);
		return;
	}

	struct spelling *spelling;

	if (text_equal(parent, "channels")) {
		snprintf(words, sizeof(words), "%s%.8s",
			 isdigit((unsigned char)*key) ? "channel" : "", key);
		spelling = find_joined(reader, key_above(json, 2), words);
	} else {
		spelling = find_joined(
			reader, text_equal(key_above(json, 2), "interfaces") ? "" : parent, key);
	}
	if (!spelling->entry.key)
		spelling = find_joined(
			reader, "",
			text_equal(key, "values") || text_equal(key, "total") ? parent : key);
	if (!reader_take(reader, spelling, value))
		pastes_pass_over_key(reader->pastes, reader->line,
				     text_equal(key, "values") ? parent : key);
}

static int on_text(void *context, const char *text, size_t length)
{
	struct json_text *json = context;
	size_t used = json->in_list ? strlen(json->list) : 0;

	if (used && used + 1 < sizeof(json->list))
		json->list[used++] = ',';
	while (length && text[length - 1] == ' ')
		length--;
	(void)text_escape(json->list + used, sizeof(json->list) - used, text, length);
	if (!json->in_list)
		take_value(json, json->list);
	return true;
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	return on_text(context, (const char *)text, length);
}

static int on_null(void *context)
{
	return on_text(context, "N/A", 3);
}

static int on_boolean(void *context, int value)
{
	return value ? on_text(context, "true", 4) : on_text(context, "false", 5);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct json_text *json = context;
	char *key = json->path[json->depth];

	(void)text_escape(key, NAME_SIZE, text, length);
	json->is_ours |=
		json->depth == 1 && (text_equal(key, "pages") || text_equal(key, "module") ||
				     text_equal(key, "metrics") || text_equal(key, "time"));
	return true;
}

static int on_object(void *context)
{
	struct json_text *json = context;
	struct port_names names = {};

	if (json->depth == MOST_DEPTH)
		return false;
	if (!json->depth)
		reader_end(json->reader);
	if (text_equal(key_above(json, 1), "interfaces")) {
		TEXT_COPY(names.netdev, key_above(json, 0));
		reader_begin(json->reader, TOOL(ARISTA), &names);
	}
	json->in_list = false;
	json->path[++json->depth][0] = '\0';
	return true;
}

static int on_object_end(void *context)
{
	((struct json_text *)context)->depth--;
	return true;
}

static int on_array(void *context)
{
	struct json_text *json = context;

	json->in_list = true;
	json->list[0] = '\0';
	return ++json->arrays <= MOST_DEPTH;
}

static int on_array_end(void *context)
{
	struct json_text *json = context;

	if (json->in_list && json->list[0])
		take_value(json, json->list);
	json->in_list = false;
	json->arrays--;
	return true;
}

static bool begins_json(const struct reader *reader)
{
	const char *at = reader->line->text;

	if (*at != '{' && *at != '[')
		return false;
	at += strspn(at, "[" BLANKS);
	if (!*at && reader->line + 1 < reader->end)
		at = reader->line[1].text;
	return *at == '{' && strchr("\"}", at[1 + strspn(at + 1, BLANKS)]);
}

static void take_ours(struct reader *reader, const struct paste_line *first)
{
	CLEANUP(free) char *text = NULL;
	json_t *decoded = NULL;
	struct error error;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	for (const struct paste_line *line = first; line <= reader->line; line++)
		fprintf(stream, "%s\n", line->text);
	fclose(stream);
	/* A record without pages is for "zfctl replay". */
	if ((strstr(text, "\"pages\"") || !strstr(text, "\"time\"")) &&
	    dump_decode(text, size, &decoded, &error) == 0)
		reader_deliver_dump(reader, decoded, &reader->names);
	else
		pastes_pass_over(reader->pastes, first);
}

static void report_break(struct reader *reader)
{
	struct paste_file *file = &reader->pastes->files.items[reader->file];

	if (!file->complaint[0])
		snprintf(file->complaint, sizeof(file->complaint),
			 "the JSON is cut off or damaged at line %u", reader->line->number);
	if (reader->block.capture) {
		capture_warn(reader->block.capture, "its JSON is cut off or damaged at line %u",
			     reader->line->number);
		reader->block.capture->is_damaged = true;
	}
}

bool read_json(struct reader *reader)
{
	static const yajl_callbacks callbacks = { on_null,	 on_boolean, NULL,	  NULL,
						  on_text,	 on_string,  on_object,	  on_key,
						  on_object_end, on_array,   on_array_end };

	if (!begins_json(reader))
		return false;

	struct json_text json = { .reader = reader };
	const struct paste_line *first = reader->line;
	yajl_handle handle = must(yajl_alloc(&callbacks, NULL, &json));
	bool is_whole;

	yajl_config(handle, yajl_allow_multiple_values, 1);
	yajl_config(handle, yajl_dont_validate_strings, 1);
	/* A mail program may have broken a line at a space, even within a string. */
	for (;; reader->line++) {
		const char *text = reader->line->text;

		is_whole = yajl_parse(handle, (const unsigned char *)text, strlen(text)) ==
				   yajl_status_ok &&
			   yajl_parse(handle, (const unsigned char *)" ", 1) == yajl_status_ok;
		if (!is_whole || (!json.depth && !json.arrays) || reader->line + 1 == reader->end)
			break;
	}
	yajl_free(handle);
	if (!is_whole || json.depth || json.arrays)
		report_break(reader);
	else if (json.is_ours)
		take_ours(reader, first);
	/* The line that broke it may be the next prompt. */
	if (!is_whole && reader->line > first)
		reader->line--;
	else
		reader_end(reader);
	return true;
}
