/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One transaction on the servers that hold the fleet: those of a hub, or the database itself, which
 * is then the only shard. queries.sql says how they are asked. */
#pragma once

#include "base/array.h"
#include "zffleet/database/database.h"

/* It starts zeroed, apart from the database, which is open. */
struct shards {
	struct database *database;
	bool is_hub;
	ARRAY_OF(char *) names; /* of those that answer; NULL for the database itself */
	json_t *away;		/* the "shard" and "why" of each of the others */
};

void shards_cleanup(struct shards *shards);

/* Begins the transaction, with one snapshot of each shard, and finds out which are away. */
int shards_begin(struct shards *shards);

/* The schema that has the views of hub.sql. */
static inline const char *shards_schema(const struct shards *shards)
{
	return shards->is_hub ? "zeroflap_hub" : "zeroflap_shard";
}

/* Gives keys of the question to one shard, or to all. */
int shards_ask_one(struct shards *shards, size_t shard, const json_t *question);
int shards_ask(struct shards *shards, json_t *stolen);

/* Reads a view on all shards at once. `rest` is like "AND x > 1 ORDER BY y", and may be NULL. */
typedef void (*shard_visitor)(size_t shard, char *const *fields, void *context);
int shards_select(struct shards *shards, const char *columns, const char *view, const char *rest,
		  shard_visitor visit, void *context);
