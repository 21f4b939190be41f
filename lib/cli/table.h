/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tables for people, on standard output. */
#pragma once

#include <libsmartcols.h>

#include "cli/terminal.h"

/* A heading that starts with '>' is of a column of numbers. The list ends with NULL. */
struct libscols_table *table_new(const char *const *headings);
#define TABLE_NEW(...) table_new((const char *const[]){ __VA_ARGS__, NULL })
struct libscols_line *table_row(struct libscols_table *table);
/* Fill the row's next cell. */
void table_cell(struct libscols_line *row, enum colour colour, const char *format, ...)
	PRINTF_LIKE(3, 4);
#define table_text(row, text) table_cell(row, COLOUR_NONE, "%s", text)
/* And free it. */
void table_print(struct libscols_table *table);
