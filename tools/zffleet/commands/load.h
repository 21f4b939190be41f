/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a query gets its fleet: exported files, or the database. */
#pragma once

#include "zffleet/analysis/scope.h"
#include "zffleet/commands/command.h"

/* The type of the record that "zffleet maintenance" prints. */
#define SWITCH_MAINTENANCE "switch-maintenance"

/* On standard error. `away` may be NULL. */
void warn_of_shards(const json_t *away);

bool has_input(const struct invocation *invocation, char *const *files);

/* Load and settle. `files` ends with NULL. Without hosts, it is an error if there is no link. */
int load_scope(struct invocation *invocation, char *const *files, const struct fleet_scope *scope,
	       struct fleet *fleet);

/* With NEED_PERIOD. */
int load_fleet(struct invocation *invocation, char *const *files, const struct hostlist *hosts,
	       struct period period, struct fleet *fleet);

/* With NEED_TOTALS and NEED_REPORT. They give the part of --since to --until in which the fleet has
 * records. */
int load_fleet_period(struct invocation *invocation, char *const *files, struct fleet *fleet,
		      struct period *ret);
int load_for_report(struct invocation *invocation, struct fleet *fleet, struct period *ret);

/* At least the links on which a host has noted the job, as runs_from_records() names it. */
int load_job(struct invocation *invocation, const char *job, struct fleet *fleet);
