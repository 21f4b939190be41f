// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/drawing.h"

#include "cli/document.h"

void draw_line(double x1, double y1, double x2, double y2, const char *colour, bool dashed)
{
	printf("<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"%s/>\n", x1, y1, x2, y2, colour,
	       dashed ? " stroke-dasharray=\"4 3\"" : "");
}

void draw_label(double x, double y, const char *anchor, const char *colour, const char *text)
{
	printf("<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" fill=\"%s\">", x, y, anchor, colour);
	document_text(&(struct document){ .html = true }, text);
	puts("</text>");
}
