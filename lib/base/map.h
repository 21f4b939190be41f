/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A map from texts to pointers, which keeps the order of insertion. It starts zeroed. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct map_entry {
	const char *key; /* the map's own copy, whose address lasts as long as the entry */
	void *value;
	uint64_t hash;
	struct map_entry *next, *previous;
};

struct map {
	void *tree;
	struct map_entry *first, *last;
	size_t count;
};

/* The entry must not be removed meanwhile. */
#define MAP_EACH(entry, map)                                                                       \
	for (struct map_entry * (entry) = (map).first; entry; (entry) = (entry)->next)

/* NULL if the key is absent or NULL. */
void *map_get(const struct map *map, const char *key);
/* The key's entry, which is added with a NULL value if there was none. */
struct map_entry *map_obtain(struct map *map, const char *key);
/* The key's value, which is so many zeroed bytes if it had none. They are to be freed. */
void *map_obtain_zeroed(struct map *map, const char *key, size_t size);
/* Returns the value that the key had, or NULL. */
void *map_remove(struct map *map, const char *key);
/* `release` is called with each value, and may be NULL. */
void map_clear(struct map *map, void (*release)(void *value));
