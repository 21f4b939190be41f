/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Little-endian and variable-length integers in byte buffers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

/* Grows as it is written. Starts zeroed. */
struct bytes {
	uint8_t *data;
	size_t size, capacity;
};

void bytes_clear(struct bytes *bytes);
#define bytes_cleanup bytes_clear

/* Append `size` bytes, and return them to be filled in. */
uint8_t *bytes_extend(struct bytes *bytes, size_t size);
void bytes_put_varint(struct bytes *bytes, uint64_t value);
void bytes_put_text(struct bytes *bytes, const char *text);

/* Reading past the end sets `failed`, and gives zeros or NULL. */
struct scanner {
	const uint8_t *data;
	size_t left;
	bool failed;
};

const uint8_t *scan_bytes(struct scanner *scanner, size_t size);
uint64_t scan_varint(struct scanner *scanner);
void scan_text(struct scanner *scanner, char *out, size_t size);

void le_store(uint8_t *at, unsigned width, uint64_t value);
uint64_t le_load(const uint8_t *at, unsigned width);
uint32_t checksum(const void *data, size_t size);

/* Small numbers of either sign become small unsigned ones. */
static inline uint64_t zigzag(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}
