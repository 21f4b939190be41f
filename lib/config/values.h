/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/config: the kinds of value. An error quotes the value, and not the key. */
#pragma once

#include "base/error.h"
#include "engine/common/settings.h"

/* Of a duration in microseconds, a size in bytes or a count. The other kinds ignore them. */
struct bounds {
	int64_t least, most;
};
#define BOUNDS(least, most) ((struct bounds){ least, most })

typedef int value_parser(const char *value, struct bounds bounds, void *ret, struct error *error);

/* Into an int64_t; "off" is 0. */
value_parser parse_duration, parse_duration_or_off, parse_size, parse_count;
/* Into an int64_t, in Mb/s. */
value_parser parse_speed;
/* Into a lane_set. */
value_parser parse_lanes;
/* Into a bool, and a double. */
value_parser parse_switch, parse_share, parse_ber;
/* Into an array of COMMAND_SIZE, or of PATTERN_SIZE. */
value_parser parse_command, parse_pattern, parse_port_pattern;

/* Returns the number of the choice. */
int parse_choice(const char *value, const char *const *choices, size_t count, struct error *error);
