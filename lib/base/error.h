/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The words that go with a negative errno, for the program to show once. */
#pragma once

#include <errno.h>

#include "base/memory.h"

struct error {
	char message[512];
};

/* The message may quote outside text, and `error->message` itself. */
void error_describe(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Describe a failure and yield `code`, for use in a return statement. */
#define error_set(error, code, ...)                                                                \
	({                                                                                         \
		int code_ = (code);                                                                \
		error_describe(error, __VA_ARGS__);                                                \
		code_;                                                                             \
	})

/* -errno, and negative even if a library failed without setting it. */
static inline int negative_errno(void)
{
	int code = -errno;

	return code < 0 ? code : -EIO;
}
