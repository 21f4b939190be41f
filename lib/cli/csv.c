// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/csv.h"

#include <math.h>

#include "base/text.h"

/* A spreadsheet would run a cell that starts like a formula. */
void print_csv_text(const char *text)
{
	char safe[2048];

	TEXT_COPY(safe, text);

	bool quoted = strpbrk(safe, ",;\"");

	printf("%s%s", quoted ? "\"" : "", *safe && strchr("=+-@", *safe) ? "'" : "");
	for (const char *at = safe; *at; at++)
		printf(*at == '"' ? "\"%c" : "%c", *at);
	fputs(quoted ? "\"" : "", stdout);
}

void print_csv_number(double value)
{
	putchar(',');
	if (!isnan(value))
		printf(value == trunc(value) && fabs(value) < 1e19 ? "%.0f" : "%.15g", value);
}
