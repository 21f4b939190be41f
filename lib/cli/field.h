/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lines of a label and a value, for people. */
#pragma once

#include "cli/terminal.h"

#define LABEL_WIDTH 24

void report_field(const char *label, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same for outside text, which is made safe, and wrapped to the terminal's width. */
void report_wrapped(const char *label, const char *format, ...) PRINTF_LIKE(2, 3);
/* Nothing for a text that is NULL or empty. */
void report_text(const char *label, const char *text);
/* A line for each string of the array, with the label on the first. */
void report_list(const char *label, const json_t *texts);
