// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/render/page.h"

#include "base/text.h"
#include "cli/field.h"
#include "cli/table.h"
#include "zffleet/render/figure.h"

void page_heading(const struct page *page, const char *text)
{
	if (page->document.html)
		document_heading(&page->document, text);
	else
		printf("\n%s\n", text);
}

void page_fields(const struct page *page, json_t *stolen)
{
	CLEANUP(json_decref) json_t *rows = stolen;

	if (page->document.html && json_array_size(rows))
		document_fields(&page->document, TAKE(rows));
	for (size_t i = 0; i < json_array_size(rows); i++)
		report_text(json_string_value(json_array_get(json_array_get(rows, i), 0)),
			    json_string_value(json_array_get(json_array_get(rows, i), 1)));
}

void page_table(const struct page *page, const char *const *headings, json_t *stolen)
{
	CLEANUP(json_decref) json_t *rows = stolen;

	if (!json_array_size(rows))
		return;
	if (page->document.html) {
		json_array_insert_new(rows, 0, json_array());
		for (; *headings; headings++)
			json_add_text(json_array_get(rows, 0), "%s",
				      *headings + (**headings == '>'));
		document_table(&page->document, TAKE(rows));
		return;
	}

	struct libscols_table *table = table_new(headings);

	for (size_t i = 0; i < json_array_size(rows); i++) {
		struct libscols_line *line = table_row(table);

		for (size_t cell = 0; headings[cell]; cell++)
			table_cell(
				line, COLOUR_NONE, "%s",
				json_string_value(json_array_get(json_array_get(rows, i), cell)));
	}
	table_print(table);
}

void page_note(const struct page *page, const char *text)
{
	if (!page->document.html) {
		puts(text);
		return;
	}

	CLEANUP(free) char *line = must(strdup(text));

	for (char *end = line; (end = strchr(end, '\n'));)
		*end = ' ';
	document_paragraph(&page->document, "%s", line);
}

void page_rest(const struct page *page, size_t count)
{
	char text[96] = "";

	if (count <= page->top)
		return;
	TEXT_APPEND(text, "And %zu more; --top N shows them.", count - page->top);
	page_note(page, text);
}

void page_shards_away(const struct page *page)
{
	json_t *rows = must(json_array());

	JSON_EACH(shard, json_object_get(page->report, "shards_away"))
		ADD_FIELD(rows, "Incomplete",
			  "shard %s is away, so its %s hosts are left out of all that follows",
			  text_at(shard, "shard", "?").text, figure_at(shard, "hosts").text);
	page_fields(page, rows);
}

struct safe_text place_words(const json_t *link)
{
	return safe_format("%s %s", json_get_text(link, "host") ?: "?",
			   json_get_text(link, "port") ?: "?");
}
