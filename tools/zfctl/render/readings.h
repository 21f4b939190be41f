/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An optic and its readings, for people. `object` has "module", "metrics" and "flags". */
#pragma once

#include "cli/field.h"

/* The "metrics" and "flags" of an object, which may be NULL. To be freed. */
struct reading *reading_of(const json_t *object);

void report_module(const json_t *module);
void report_readings(const json_t *object);

/* NAN if it is unknown. `element` is a lane's series in a reply of Series. */
double series_value(const json_t *element, const char *statistic, size_t step);
/* Of the "downs", "planned" or "gaps" of such a reply. */
int64_t series_count(const json_t *reply, const char *events, size_t step);
/* The least that a plot's axis should span, so that noise does not look like an event. */
double least_span(enum metric metric);

/* Those of the object's "module". */
const json_t *thresholds_of(const json_t *object);
double limit_of(const json_t *thresholds, enum metric metric, enum limit limit);
/* Amber or red if the value is past one of the metric's thresholds. */
enum colour colour_of_value(const json_t *thresholds, enum metric metric, double value);
/* "warning outside -7.00..5.00, alarm outside -10.00..7.00"; empty without thresholds. */
struct safe_text describe_thresholds(const json_t *thresholds, enum metric metric);

/* A row holds all the lanes of a pluggable optic. A wider port gets several, of this many each. */
unsigned row_length(unsigned lanes);
/* ", lanes 9-16", for the row that starts at `first`; empty if it is the only one. */
struct short_text row_name(enum metric metric, unsigned first, unsigned lanes);
