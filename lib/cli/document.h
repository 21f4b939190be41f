/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A document on standard output, as Markdown or as one HTML page. All text is escaped here. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

struct document {
	bool html;
};

void document_begin(const struct document *document, const char *title);
void document_end(const struct document *document);

/* Within an element that the caller writes. */
void document_text(const struct document *document, const char *text);
void document_heading(const struct document *document, const char *text);
void document_paragraph(const struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);
/* An array of strings under a caption. Nothing is written for an empty one. */
void document_list(const struct document *document, const char *caption, const json_t *texts);
/* Rows of strings, of which the first has the headings. */
void document_table(const struct document *document, json_t *stolen);
/* Rows of a label and a value. */
void document_fields(const struct document *document, json_t *stolen);
/* Adds such a row, unless the value is NULL or empty. */
void fields_add(json_t *rows, const char *label, const char *value);

/* What is printed between these is shown as it is, and must not be outside text. */
void document_listing_begin(const struct document *document);
void document_listing_end(const struct document *document);
