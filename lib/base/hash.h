/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* FNV-1a. Start with 0, and pass the result back in to add more. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
	hash = hash ?: UINT64_C(0xcbf29ce484222325);
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
	return hash;
}
