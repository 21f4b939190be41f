// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/map.h"

#include <search.h>

#include "base/array.h"
#include "base/hash.h"

/* By hash first, since keys such as port ids have long beginnings in common. */
static int compare_entries(const void *a, const void *b)
{
	const struct map_entry *left = a, *right = b;

	return COMPARE(left->hash, right->hash) ?: strcmp(left->key, right->key);
}

static struct map_entry *find(const struct map *map, const char *key)
{
	struct map_entry wanted = { .key = key, .hash = hash_bytes(0, key, strlen(key)) };
	struct map_entry **found = tfind(&wanted, &map->tree, compare_entries);

	return found ? *found : NULL;
}

void *map_get(const struct map *map, const char *key)
{
	const struct map_entry *entry = key ? find(map, key) : NULL;

	return entry ? entry->value : NULL;
}

struct map_entry *map_obtain(struct map *map, const char *key)
{
	struct map_entry *entry = find(map, key);
	size_t length = strlen(key);

	if (entry)
		return entry;
	entry = must_calloc(1, sizeof(*entry) + length + 1);
	*entry = (struct map_entry){ .key = memcpy(entry + 1, key, length + 1),
				     .hash = hash_bytes(0, key, length),
				     .previous = map->last };
	must(tsearch(entry, &map->tree, compare_entries));
	*(map->last ? &map->last->next : &map->first) = entry;
	map->last = entry;
	map->count++;
	return entry;
}

void *map_obtain_zeroed(struct map *map, const char *key, size_t size)
{
	struct map_entry *entry = map_obtain(map, key);

	return entry->value = entry->value ?: must_calloc(1, size);
}

void *map_remove(struct map *map, const char *key)
{
	CLEANUP(free) struct map_entry *entry = find(map, key);

	if (!entry)
		return NULL;
	(void)tdelete(entry, &map->tree, compare_entries);
	*(entry->previous ? &entry->previous->next : &map->first) = entry->next;
	*(entry->next ? &entry->next->previous : &map->last) = entry->previous;
	map->count--;
	return entry->value;
}

void map_clear(struct map *map, void (*release)(void *value))
{
	MAP_EACH(entry, *map)
		if (release)
			release(entry->value);
	tdestroy(map->tree, free);
	*map = (struct map){};
}
