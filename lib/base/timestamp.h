/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Wall-clock times, in microseconds since 1970. */
#pragma once

#include "base/units.h"

/* The start of the year 2200. Times, and differences of times, then fit any arithmetic. */
#define TIMESTAMP_MAX (INT64_C(7258118400) * SECOND)

/* RFC 3339: written in UTC with microseconds, read with any offset. */
struct short_text timestamp_format(int64_t time_us);
int timestamp_parse(const char *text, int64_t *ret_us);

/* For people, in the local zone, with strftime()'s format. */
struct short_text timestamp_local(int64_t time_us, const char *format);

/* A time as people type it: "now", "-2h", "2h ago", "02:10", "yesterday", "yesterday 23:40",
 * "@1772359200", or ISO 8601 with or without a zone. Without one it is local, and a time of day
 * alone is its latest occurrence. */
int timestamp_parse_typed(const char *text, int64_t now_us, int64_t *ret_us);
