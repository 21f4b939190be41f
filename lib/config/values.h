/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/config: the kinds of value. An error quotes the value, and not the key. */
#pragma once

#include "base/error.h"
#include "engine/common/settings.h"

/* The first returns the number of the choice. */
int parse_choice(const char *value, const char *const *choices, size_t count, struct error *error);
int parse_duration(const char *value, int64_t least, int64_t most, int64_t *ret,
		   struct error *error);
int parse_size(const char *value, int64_t least, int64_t most, int64_t *ret, struct error *error);
int parse_switch(const char *value, bool *ret, struct error *error);
int parse_command(const char *value, char command[COMMAND_SIZE], struct error *error);
int parse_number(const char *value, double least, double most, double *ret, struct error *error);
int parse_share(const char *value, double *ret, struct error *error);
int parse_whole(const char *value, int least, int most, int64_t *ret, struct error *error);
int parse_pattern(const char *value, char pattern[PATTERN_SIZE], struct error *error);
int parse_port_pattern(const char *value, char pattern[PATTERN_SIZE], struct error *error);
