/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the suites share. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "model/record.h"

/* 2026-03-01T10:00:00Z */
#define START (INT64_C(1772359200) * SECOND)

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		if (!strstr((text) ?: "", part))                                                   \
			fail_msg("\"%s\" is not in \"%s\"", part, text);                           \
	} while (0)

/* A number below `bound`, from a seeded sequence. */
uint64_t random_below(uint64_t *seed, uint64_t bound);

/* The record in JSON written with ' for ". */
struct record *record_of(const char *format, ...) PRINTF_LIKE(1, 2);
void assert_same_record(const struct record *a, const struct record *b);

/* A cmocka fixture: the state is the path of an empty folder. */
int folder_setup(void **state);
int folder_teardown(void **state);
