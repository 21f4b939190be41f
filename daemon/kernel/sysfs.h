/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small files in sysfs, by a format for their path. */
#pragma once

#include <glob.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

/* The contents without their final newline; false, and an empty text, on failure. */
bool sysfs_text(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
/* The number that the file starts with, or -1. */
int64_t sysfs_number(const char *format, ...) PRINTF_LIKE(1, 2);
bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1, 2);
/* The last part of a link's target. */
bool sysfs_link_name(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
/* The paths that match a pattern. */
glob_t sysfs_glob(const char *format, ...) PRINTF_LIKE(1, 2);
#define globfree_cleanup globfree
