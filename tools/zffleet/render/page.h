/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of a report, each of which goes to a terminal or into an HTML page. */
#pragma once

#include "cli/document.h"
#include "cli/terminal.h"

struct page {
	struct document document;
	const json_t *report;
	size_t top; /* no list is longer */
};

void page_heading(const struct page *page, const char *text);
/* The rows are arrays of a label and a value. */
void page_fields(const struct page *page, json_t *stolen);
#define ADD_FIELD(rows, label, ...)                                                                \
	json_array_append_new(rows, json_pack("[so]", label, json_from_format(__VA_ARGS__)))
/* The headings are as for table_new(), and the rows are arrays of strings. */
void page_table(const struct page *page, const char *const *headings, json_t *stolen);
/* The text has the line breaks of a terminal, and nothing from outside. */
void page_note(const struct page *page, const char *text);
/* Says how many of a list were left out, if any. */
void page_rest(const struct page *page, size_t count);
void page_shards_away(const struct page *page);

/* "gpu017 eth3" */
struct safe_text place_words(const json_t *link);
