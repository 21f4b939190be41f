/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a query gets its fleet: exported files, or the database. */
#pragma once

#include "zffleet/analysis/fleet.h"
#include "zffleet/analysis/hostlist.h"
#include "zffleet/commands/command.h"

bool has_input(const struct invocation *invocation, char *const *files);

/* Load and settle. `files` ends with NULL. Without hosts, it is an error if there is no link. */
int load_fleet(struct invocation *invocation, char *const *files, const struct hostlist *hosts,
	       struct fleet *fleet);

/* The whole fleet, and the part of --since to --until in which it has records. */
int load_fleet_period(struct invocation *invocation, char *const *files, struct fleet *fleet,
		      struct period *ret);
