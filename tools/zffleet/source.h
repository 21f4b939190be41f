/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a query gets its fleet: exported files, or the database. */
#pragma once

#include "command.h"
#include "fleet.h"

bool source_is_given(const struct invocation *invocation, char *const *files);

/* Load and settle. `files` ends with NULL. `hosts` is from hostlist_expand(), or is NULL for
 * all; it is then an error if there is no link at all. */
int source_load(struct invocation *invocation, char *const *files, json_t *hosts,
		struct fleet *fleet);

/* The whole fleet, and the part of --since to --until in which it has records. */
int source_load_span(struct invocation *invocation, char *const *files, struct fleet *fleet,
		     struct span *ret);
