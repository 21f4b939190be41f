// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/render/vendor_page.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/csv.h"
#include "cli/words.h"
#include "model/metric.h"

#define TITLE "Optics to return"

static const char *const headings[] = { "SERIAL", "PART",   "LINK", "FAILING VALUE",
					"LIMIT",  "TICKET", NULL };

static struct safe_text value_words(const json_t *optic, const json_t *reading, int metric)
{
	int64_t episodes = json_get_integer(optic, "episodes", 0),
		ports = json_get_integer(optic, "troubled_ports", 0);
	struct safe_text words = { "" };

	if (metric < 0)
		return episodes
			       ? safe_format("%" PRId64 " episode%s of flaps in %" PRId64 " port%s",
					     episodes, text_plural((double)episodes), ports,
					     text_plural((double)ports))
			       : text_at(optic, "summary", "-");
	TEXT_APPEND(words.text, "%s %s", metric_table[metric].label,
		    metric_format_with_unit(metric, json_get_number(reading, "value")).text);
	if (json_get_integer(reading, "lane", 0))
		TEXT_APPEND(words.text, ", lane %" PRId64, json_get_integer(reading, "lane", 0));
	if (!isnan(json_get_number(reading, "baseline")))
		TEXT_APPEND(
			words.text, "; was %s",
			metric_format_with_unit(metric, json_get_number(reading, "baseline")).text);
	return words;
}

static struct safe_text limit_words(const json_t *reading, int metric)
{
	struct safe_text name = text_at(reading, "limit_name", "");

	if (metric < 0 || !name.text[0])
		return safe_format("-");
	for (char *gap; (gap = strchr(name.text, '_'));)
		*gap = ' ';
	return safe_format("%s (%s%s)",
			   metric_format_with_unit(metric, json_get_number(reading, "limit")).text,
			   name.text, json_get_flag(reading, "past_limit") ? "" : ", not reached");
}

static json_t *rows_of(const json_t *report, size_t top)
{
	json_t *rows = must(json_array());

	JSON_EACH(optic, json_object_get(report, "optics_to_return")) {
		const json_t *module = json_object_get(optic, "module"),
			     *reading = json_object_get(optic, "reading");
		const char *vendor =
			json_object_get(report, "vendor") ? NULL : json_get_text(module, "vendor");
		int metric = metric_by_name(json_get_text(reading, "metric") ?: "");

		if (optic_index >= top)
			break;

		json_t *row = must(json_array());

		json_add_text(row, "%s", json_get_text(module, "serial") ?: "?");
		json_add_text(row, "%s%s%s", vendor ?: "", vendor ? " " : "",
			      json_get_text(module, "part") ?: "?");
		json_add_text(row, "%s", place_words(optic).text);
		json_add_text(row, "%s", value_words(optic, reading, metric).text);
		json_add_text(row, "%s", limit_words(reading, metric).text);
		json_add_text(row, SHORT_ID, json_get_text(optic, "ticket") ?: "-");
		json_array_append_new(rows, row);
	}
	return rows;
}

static void print_list(const struct page *page)
{
	size_t count = json_array_size(json_object_get(page->report, "optics_to_return"));

	page_table(page, headings, rows_of(page->report, page->top));
	page_rest(page, count);
	page_note(page, count ? "A limit is the optic's own. One marked \"fleet\" comes from the "
				"other optics of its part.\n"
				"\"zfctl ticket TICKET\" on the link's host gives the plots and "
				"the optic's memory."
			      : "None: no optic is firmly at fault.");
}

void vendor_section_print(const struct page *page)
{
	if (page->document.html)
		puts("<div style=\"break-before:page\"></div>");
	page_heading(page, TITLE);
	print_list(page);
}

void vendor_page_print(const json_t *report, bool html, size_t top)
{
	struct page page = { { html }, report, top };
	json_t *rows = must(json_array());

	if (html)
		document_begin(&page.document, TITLE);
	page_shards_away(&page);
	ADD_FIELD(rows, "Vendor", "%s", json_get_text(report, "vendor"));
	ADD_FIELD(rows, "Period", "%s to %s", time_at(report, "since", "%F").text,
		  time_at(report, "until", "%F").text);
	page_fields(&page, rows);
	print_list(&page);
	if (html)
		document_end(&page.document);
}

void vendor_csv_print(const json_t *report)
{
	CLEANUP(json_decref) json_t *rows = rows_of(report, SIZE_MAX);

	puts("serial,part,link,failing_value,limit,ticket");
	JSON_EACH(row, rows)
		JSON_EACH(cell, row) {
			print_csv_text(text_equal(json_string_value(cell), "-")
					       ? ""
					       : json_string_value(cell));
			putchar(cell_index + 1 < json_array_size(row) ? ',' : '\n');
		}
}
