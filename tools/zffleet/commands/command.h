/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options and commands of zffleet. Each command is one file. */
#pragma once

#include "cli/command.h"

enum {
	OPTION_DB = OPTION_FIRST_OWN,
	OPTION_HOSTS,
	OPTION_JOB,
	OPTION_LOG,
	OPTION_STEPS,
	OPTION_TOP,
	OPTION_SPARES,
	OPTION_FIT,
	OPTION_GPUS,
	OPTION_LANES_PER_GPU,
	OPTION_CHECKPOINT,
	OPTION_RESTART,
	OPTION_OUTAGE,
	OPTION_WHOLE_MODULE,
	OPTION_CHANNELS,
	OPTION_FAILURE_PROBABILITY,
	OPTION_CORRELATION,
	OPTION_TARGET,
	OPTION_KEEP,
	OPTION_WITHOUT,
	OPTION_FOR,
	OPTION_REASON,
	OPTION_END,
	OPTION_VENDOR,
	OPTION_COUNT,
};

extern const struct command init_command, push_command, why_command, worst_command, optic_command,
	report_command, learn_command, plan_command;
extern const struct command tidy_command, maintenance_command;

#define USUAL_TOP 10

/* --db or $ZEROFLAP_DB; NULL without either. */
static inline const char *database_named(const struct invocation *invocation)
{
	const char *variable = getenv("ZEROFLAP_DB");

	return invocation->options[OPTION_DB] ?: variable && *variable ? variable : NULL;
}

#define DATABASE(variable, invocation, patience)                                                   \
	CLEANUP(database)                                                                          \
	struct database variable = { database_named(invocation), patience,                         \
				     .error = &(invocation)->error }

#define SOURCE_SYNOPSIS "{FILE... | --db DATABASE}"
#define DATABASE_HELP                                                                              \
	"A DATABASE is a name, a postgresql:// URI or settings like \"service=zeroflap\"; the\n"   \
	"default is $ZEROFLAP_DB. libpq's files and variables, such as PGHOST, give the rest.\n"
#define SOURCE_HELP                                                                                \
	"A FILE is the output of \"zfctl export\", of one host or many; - is standard "            \
	"input.\n" DATABASE_HELP
