/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The upkeep of a database. No answer depends on it, only the speed and the size. */
#pragma once

#include "zffleet/database/database.h"

/* Makes partitions, applies the retention, and summarises the links that have changed. On a hub it
 * notes the hosts of each shard. Adds "summarised", or "shards" and "shards_away", to `answer`. */
int database_tidy(struct database *database, json_t *answer);
