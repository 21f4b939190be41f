/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers for people. */
#pragma once

#include "base/json.h"
#include "base/units.h"

/* "1,234,567", with three significant digits below 100; "-" for NAN. */
struct short_text figure_words(double value);
struct short_text figure_at(const json_t *object, const char *key);
