/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cleanup attributes and allocation. Every input has a size limit, so running out of memory is
 * not an error that a caller could handle: the must_ functions abort. */
#pragma once

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

#define CLEANUP(destructor) __attribute__((cleanup(destructor##_cleanup)))
#define DEFINE_CLEANUP(type, destructor)                                                           \
	static inline void destructor##_cleanup(typeof(type) *variable)                            \
	{                                                                                          \
		if (*variable)                                                                     \
			(void)destructor(*variable);                                               \
	}

/* Move a pointer out of a variable that would otherwise clean it up. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		typeof(pointer) taken_ = (pointer);                                                \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

static inline void free_cleanup(void *variable)
{
	free(*(void **)variable);
}

static inline void close_cleanup(const int *fd)
{
	if (*fd >= 0)
		(void)close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(json_t *, json_decref)

void *must(void *pointer) __attribute__((returns_nonnull));
void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
