/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cells of CSV, on standard output. */
#pragma once

void print_csv_text(const char *text);
/* With the comma before it. NAN is an empty cell. */
void print_csv_number(double value);
