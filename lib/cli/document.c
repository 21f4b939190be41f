// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/document.h"

#include <ctype.h>

#include "cli/terminal.h"

#define MAX_TEXT 2048
/* A longer cell may wrap, so that its table stays on the page. */
#define SHORT_CELL 24

static const char style[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:62em;"
	"margin:2em auto;padding:0 1em}"
	"h1{font-size:1.6em;line-height:1.2}"
	"h2{font-size:1.15em;margin-top:1.8em;border-bottom:1px solid #ccd3dc}"
	"table{border-collapse:collapse;margin:.8em 0;font-variant-numeric:tabular-nums}"
	"th,td{text-align:left;vertical-align:top;padding:.2em 1.1em .2em 0}"
	".fields th,.rows td{white-space:nowrap}"
	".fields td,.rows td.long{white-space:normal;overflow-wrap:anywhere;min-width:7em}"
	".rows tr+tr{border-top:1px solid #e8ecf1}"
	".fields th{color:#566173;font-weight:normal;min-width:9em}"
	"ul{margin-top:-.6em}"
	"pre{font-size:12px;background:#f4f6f9;padding:1em;overflow-x:auto}"
	"svg{width:30em;max-width:100%;margin:0 .6em .8em 0;break-inside:avoid}"
	"svg text{font:11px system-ui,sans-serif}"
	"@media(max-width:45em){.rows{display:block;overflow-x:auto}}"
	"@media print{body{font-size:10px;margin:0;max-width:none}.rows{display:table}"
	"h2{break-after:avoid}tr{break-inside:avoid}pre{font-size:9px}}";

static void put_html(const char *text)
{
	for (; *text; text++)
		if (strchr("&<>\"'", *text))
			printf("&#%d;", *text);
		else
			putchar(*text);
}

/* Ticket systems also make links of addresses, and mentions of names. */
static bool is_markup(const char *start, const char *at)
{
	if (*at == '_')
		return at == start || !isalnum((unsigned char)at[-1]) ||
		       !isalnum((unsigned char)at[1]);
	return strchr("\\`*[]<>|&~#$@", *at) || !strncmp(at, "://", 3) ||
	       (at == start && strchr("+-", *at) && at[1] == ' ');
}

void document_text(const struct document *document, const char *text)
{
	char safe[MAX_TEXT];

	TEXT_COPY(safe, text);
	if (document->html)
		put_html(safe);
	else
		for (const char *at = safe; *at; at++)
			printf(is_markup(safe, at) ? "\\%c" : "%c", *at);
}

static void put_element(const struct document *document, const char *tag, const char *before,
			const char *text, const char *after)
{
	if (document->html)
		printf("<%s>", tag);
	else
		fputs(before, stdout);
	document_text(document, text);
	if (document->html)
		printf("</%.*s>\n", (int)strcspn(tag, " "), tag);
	else
		fputs(after, stdout);
}

void document_begin(const struct document *document, const char *title)
{
	if (document->html) {
		printf("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		       "<meta name=\"viewport\" content=\"width=device-width\">\n"
		       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		       "style-src 'unsafe-inline'\">\n<style>%s</style>\n",
		       style);
		put_element(document, "title", "", title, "");
		puts("</head>\n<body>");
	}
	put_element(document, "h1", "# ", title, "\n");
}

void document_end(const struct document *document)
{
	if (document->html)
		puts("</body>\n</html>");
}

void document_heading(const struct document *document, const char *text)
{
	put_element(document, "h2", "\n## ", text, "\n");
}

void document_paragraph(const struct document *document, const char *format, ...)
{
	char text[MAX_TEXT];

	FORMAT_ARGUMENTS(text, format);
	put_element(document, "p", "\n", text, "\n");
}

void document_list(const struct document *document, const char *caption, const json_t *texts)
{
	if (!json_array_size(texts))
		return;
	document_paragraph(document, "%s", caption);
	puts(document->html ? "<ul>" : "");
	JSON_EACH(text, texts)
		put_element(document, "li", "- ", json_string_value(text), "\n");
	if (document->html)
		puts("</ul>");
}

static void put_row(const struct document *document, const json_t *cells, size_t headings)
{
	fputs(document->html ? "<tr>" : "|", stdout);
	JSON_EACH(cell, cells)
		put_element(document,
			    cell_index < headings		    ? "th"
			    : json_string_length(cell) > SHORT_CELL ? "td class=\"long\""
								    : "td",
			    " ", json_string_value(cell), " |");
	puts(document->html ? "</tr>" : "");
}

void document_table(const struct document *document, json_t *stolen)
{
	CLEANUP(json_decref) json_t *rows = stolen;
	size_t columns = json_array_size(json_array_get(rows, 0));

	puts(document->html ? "<table class=\"rows\">" : "");
	put_row(document, json_array_get(rows, 0), columns);
	for (size_t i = 0; !document->html && i <= columns; i++)
		fputs(i < columns ? "|---" : "|\n", stdout);
	for (size_t i = 1; i < json_array_size(rows); i++)
		put_row(document, json_array_get(rows, i), 0);
	if (document->html)
		puts("</table>");
}

/* In Markdown a list, which also reads well where it is pasted as plain text. */
void document_fields(const struct document *document, json_t *stolen)
{
	CLEANUP(json_decref) json_t *rows = stolen;

	puts(document->html ? "<table class=\"fields\">" : "");
	JSON_EACH(row, rows) {
		if (document->html) {
			put_row(document, row, 1);
			continue;
		}
		put_element(document, "", "- **", json_string_value(json_array_get(row, 0)),
			    ":** ");
		put_element(document, "", "", json_string_value(json_array_get(row, 1)), "\n");
	}
	if (document->html)
		puts("</table>");
}

void fields_add(json_t *rows, const char *label, const char *value)
{
	if (value && *value)
		json_array_append_new(
			rows, json_pack("[so]", label,
					json_string(value) ?: json_from_format("%s", value)));
}

void document_listing_begin(const struct document *document)
{
	puts(document->html ? "<pre>" : "\n```");
}

void document_listing_end(const struct document *document)
{
	puts(document->html ? "</pre>" : "```");
}
