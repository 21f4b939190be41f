// SPDX-License-Identifier: GPL-2.0-or-later
/* Where one run of a tool ends and the next begins. */
#include "base/text.h"
#include "capture/reader.h"

void reader_deliver(struct reader *reader, struct capture *capture)
{
	/* Those that count from the driver's start do not say so. */
	if (!capture->counted_s.known && capture_has_counters(capture))
		capture->counted_s = reader->uptime_s;
	/* amBER's own time has no zone, and zeroflap-collect's has. */
	if (reader->uptime_s.known || !capture->taken_at.known)
		capture->taken_at = reader->time;
	reader->pastes->files.items[reader->file].was_of_use = true;
	host_add(reader->host, capture, reader->file);
}

void reader_deliver_dump(struct reader *reader, json_t *decoded, const struct port_names *names)
{
	struct capture *capture = capture_new(TOOL(DUMP));
	struct error ignored;

	capture->names = *names;
	(void)reading_from_json(&capture->reading, decoded, &ignored);
	if (json_is_object(json_object_get(decoded, "module")))
		capture->module = json_incref(json_object_get(decoded, "module"));
	capture->subport = json_get_integer(decoded, "subport", 0);
	JSON_EACH(warning, json_object_get(decoded, "warnings"))
		capture_warn(capture, "%s", json_string_value(warning) ?: "");
	json_decref(decoded);
	reader_deliver(reader, capture);
}

static bool tells_anything(const struct capture *capture)
{
	return !reading_is_empty(&capture->reading) || capture->link || capture->module ||
	       capture->cage_is_empty || capture->lost_ber.known || capture->is_damaged ||
	       capture->firmware.status.known || capture->firmware.status_text[0] ||
	       capture->pcie.width || capture->fec || !names_are_empty(&capture->names);
}

void reader_end(struct reader *reader)
{
	struct block *block = &reader->block;

	if (!block->capture)
		return;
	block_finish_link(block);
	block_finish_counters(block);
	block_finish_optic(block);

	struct capture *capture = TAKE(block->capture);
	const struct port_names *own = &capture->names;

	capture->tools = 1U << capture_tool(capture);
	/* A tool that names its port may have gone on to another than the heading's. */
	if (names_are_empty(own) || (reader->uptime_s.known && capture->tools == TOOL(AMBER)) ||
	    (!own->netdev[0] && !own->rdma[0] && capture->tools == TOOL(LINK)))
		names_fill(&capture->names, &reader->names);
	if (!tells_anything(capture))
		capture_free(capture);
	else if (capture->tools == TOOL(ARISTA))
		switch_table_add_row(reader, capture);
	else
		reader_deliver(reader, capture);
}

void reader_begin(struct reader *reader, unsigned tools, const struct port_names *names)
{
	reader_end(reader);
	hex_text_end(reader);
	reader->block = (struct block){ .capture = capture_new(tools) };
	reader->pastes->blocks++;
	if (names)
		reader->block.capture->names = *names;
}

bool reader_take_entry(struct reader *reader, struct entry entry)
{
	struct block *block = &reader->block;
	bool (*take)(struct block *, const struct entry *) = entry.key->take;

	if (take(block, &entry)) {
		block->previous = take == take_fec_lane ? block->previous : entry.key;
		return true;
	}
	/* What was not understood may be the very reading that is wrong. */
	if (take == take_monitor || take == take_counter || take == take_total ||
	    take == take_flag || take == take_bin || !reading_is_empty(&block->capture->reading) ||
	    block->previous) {
		capture_warn(block->capture,
			     "line %u has a value that is not understood: \"%.60s\"",
			     reader->line->number, entry.value);
		block->capture->is_damaged = true;
	}
	return false;
}

static bool comes_again(struct reader *reader, struct spelling *spelling)
{
	return spelling->block == reader->pastes->blocks &&
	       lanes_have(spelling->seen, reader->block.lane) && !spelling->entry.key->may_repeat &&
	       spelling->entry.limit < 0;
}

bool reader_take(struct reader *reader, struct spelling *spelling, const char *value)
{
	const struct key *key = spelling->entry.key;
	struct block *block = &reader->block;
	struct entry entry = spelling->entry;

	if (!key || !key->take)
		return key;
	if (!block->capture || !(block->capture->tools & key->tools) ||
	    comes_again(reader, spelling))
		reader_begin(reader, key->tools, NULL);
	block->capture->tools &= key->tools;
	if (spelling->block != reader->pastes->blocks)
		spelling->seen = 0;
	spelling->block = reader->pastes->blocks;
	spelling->seen |= lane_bit(block->lane);
	entry.value = value;
	return reader_take_entry(reader, entry);
}

bool reader_take_key(struct reader *reader, const char *key, const char *value)
{
	return reader_take(reader, key_find(&reader->pastes->keys, key, strlen(key)), value);
}

void reader_complain(struct reader *reader, const char *text)
{
	struct paste_file *file = &reader->pastes->files.items[reader->file];

	if (!reader->block.capture && !names_are_empty(&reader->names))
		reader_begin(reader, (1U << TOOL_LOG) - 1, NULL);
	if (reader->block.capture)
		capture_warn(reader->block.capture, "a tool said: %.200s", text);
	if (names_are_empty(&reader->names) && !file->complaint[0])
		snprintf(file->complaint, sizeof(file->complaint), "a tool said: %.200s", text);
}
