// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/table.h"

struct libscols_table *table_new(const char *const *headings)
{
	struct libscols_table *table = must(scols_new_table());

	scols_table_enable_colors(table, *colour_off());
	scols_table_set_column_separator(table, "  ");
	/* Nothing is cut or hidden to fit: at 3 a.m. the end of a reason may be what matters. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	/* Cells are escaped already, and a second pass would double the backslashes. */
	scols_table_enable_noencoding(table, true);
	for (; *headings; headings++)
		must(scols_table_new_column(table, *headings + (**headings == '>'), 0,
					    **headings == '>' ? SCOLS_FL_RIGHT : 0));
	return table;
}

struct libscols_line *table_row(struct libscols_table *table)
{
	return must(scols_table_new_line(table, NULL));
}

void table_cell(struct libscols_line *row, enum colour colour, const char *format, ...)
{
	char raw[600], safe[sizeof(raw)];
	size_t column = 0;

	FORMAT_ARGUMENTS(raw, format);
	TEXT_COPY(safe, raw);

	while (column + 1 < scols_line_get_ncells(row) &&
	       scols_cell_get_data(scols_line_get_cell(row, column)))
		column++;
	scols_line_set_data(row, column, safe);
	if (*colour_on(colour))
		scols_cell_set_color(scols_line_get_cell(row, column), colour_on(colour));
}

void table_print(struct libscols_table *table)
{
	scols_print_table(table);
	scols_unref_table(table);
}
