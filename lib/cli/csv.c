// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/csv.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* A spreadsheet would run a cell that starts like a formula. */
void print_csv_text(const char *text)
{
	bool quoted = strpbrk(text, ",\"");

	printf("%s%s", quoted ? "\"" : "", *text && strchr("=+-@", *text) ? "'" : "");
	for (; *text; text++)
		printf(*text == '"' ? "\"%c" : "%c", *text);
	fputs(quoted ? "\"" : "", stdout);
}

void print_csv_number(double value)
{
	putchar(',');
	if (!isnan(value))
		printf(value == trunc(value) && fabs(value) < 1e19 ? "%.0f" : "%.15g", value);
}
