/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parts of an SVG plot, on standard output. */
#pragma once

#include <stdbool.h>

#define GREY "#566173"
#define RED "#c62828"

void draw_line(double x1, double y1, double x2, double y2, const char *colour, bool dashed);
/* The text is escaped. */
void draw_label(double x, double y, const char *anchor, const char *colour, const char *text);
