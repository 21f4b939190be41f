/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a query gets its fleet: exported files, or the database. */
#pragma once

#include "command.h"
#include "fleet.h"

bool source_is_given(const struct invocation *invocation, char *const *files);

/* Load and settle. `files` ends with NULL. `hosts` has a key for each wanted host, or is NULL for
 * all; it is then an error if there is no link at all. */
int source_load(struct invocation *invocation, char *const *files, json_t *hosts,
		struct fleet *fleet);

/* The key of `hosts` that names the host, with or without its domain; or NULL. */
const char *host_as_named(json_t *hosts, const char *host);

/* --since and --until, which default to `fallback`. */
int source_span(struct invocation *invocation, struct span fallback, struct span *ret);
/* The whole fleet, and the part of that span in which it has records. */
int source_load_span(struct invocation *invocation, char *const *files, struct fleet *fleet,
		     struct span *ret);
