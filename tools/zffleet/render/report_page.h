/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A report for people: in the terminal, or as one HTML page with plots. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

/* No list is longer than `top`. */
void report_print(const json_t *report, bool html, size_t top);
