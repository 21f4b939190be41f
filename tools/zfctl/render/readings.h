/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A module and its readings, for people. `object` has "module", "metrics" and "flags". */
#pragma once

#include "cli/field.h"

/* The "metrics" and "flags" of an object, which may be NULL. To be freed. */
struct reading *reading_of(const json_t *object);

void report_module(const json_t *module);
void report_readings(const json_t *object);

/* Amber or red if the value is past one of the metric's thresholds. */
enum colour colour_of_value(const json_t *thresholds, enum metric metric, double value);
/* "warning outside -7.00..5.00, alarm outside -10.00..7.00"; empty without thresholds. */
struct safe_text describe_thresholds(const json_t *thresholds, enum metric metric);
