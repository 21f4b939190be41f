/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A program with commands: its options, its help, and what main() hands to a command. */
#pragma once

#include <getopt.h>

#include "model/record.h"

/* The error of a mistake on the command line, which exits with status 2. */
#define EUSAGE EDOM
/* Of the commands whose 1 is a finding, and so cannot stand for an error. */
#define EXIT_CANNOT_TELL 2

/* A program numbers its own options on from these. */
enum {
	OPTION_SOCKET,
	OPTION_JSON,
	OPTION_CSV,
	OPTION_FORMAT,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_AFTER,
	OPTION_FIRST_OWN,
};

#define MAX_OPTIONS 64
#define OPTION(id, name, argument) [OPTION_##id] = { name, argument, NULL, 0 }
#define SHARED_OPTIONS                                                                             \
	OPTION(SOCKET, "socket", required_argument), OPTION(JSON, "json", no_argument),            \
		OPTION(HELP, "help", no_argument), OPTION(VERSION, "version", no_argument),        \
		OPTION(SINCE, "since", required_argument),                                         \
		OPTION(UNTIL, "until", required_argument),                                         \
		OPTION(AFTER, "after", required_argument), OPTION(CSV, "csv", no_argument),        \
		OPTION(FORMAT, "format", required_argument)
#define TAKES(option) (UINT64_C(1) << OPTION_##option)

struct repeated_option {
	int option;
	const char *value;
};

struct invocation {
	const struct program *program;
	const struct command *command;
	const char *options[MAX_OPTIONS];	   /* NULL if absent, and empty for a switch */
	ARRAY_OF(struct repeated_option) repeated; /* each use of those that may be repeated */
	char **operands;			   /* ends with NULL */
	bool json;
	int status; /* to exit with, if the command returns 0 */
	struct error error;
};

struct command {
	const char *name, *synopsis, *summary;
	const char *help; /* the options, and an example */
	uint64_t options;
	int fewest_operands, most_operands;
	bool takes_command; /* its operands are another program's, and so may be empty */
	int failure_status; /* 0 for EXIT_FAILURE */
	int (*run)(struct invocation *invocation);
};

struct listed_command {
	const struct command *command;
	const char *heading; /* of the group that it begins in the help */
};

struct program {
	const char *name, *summary;
	const char *example; /* a command with its arguments */
	const char *common_help;
	uint64_t common_options; /* besides --json, --help and --version */
	uint64_t repeatable_options;
	/* Each ends with an entry of zeros. */
	const struct option *options;
	const struct listed_command *commands;
};

/* Returns the exit status. */
int program_main(const struct program *program, int argc, char **argv);

/* Gives the synopsis of the command. */
int usage_error(struct invocation *invocation);

/* Without its dashes. */
const char *option_name(const struct invocation *invocation, int option);

int64_t wall_now(void);

/* These leave `value` as it is if the option is absent. */
int option_time(struct invocation *invocation, int option, int64_t *value);
int option_past_time(struct invocation *invocation, int option, int64_t *value);
int option_times(struct invocation *invocation, int64_t *since, int64_t *until);
int option_number(struct invocation *invocation, int option, int64_t *value);
/* How many to list. 0 stands for all, and gives INT64_MAX. */
int option_limit(struct invocation *invocation, int option, int64_t *value);
/* Whole seconds, from 1 to `longest`. */
int option_duration(struct invocation *invocation, int option, int64_t longest, int64_t *value);
/* Put --since and --until, where given, into a call's parameters. */
int option_span(struct invocation *invocation, json_t *parameters);
/* The index of the name that --format, --json or --csv gives; 0 by default. They end with NULL. */
int option_format(struct invocation *invocation, const char *const *names);

#define TIME_HELP                                                                                  \
	"A TIME is like -2h, 02:10, yesterday, \"yesterday 23:40\" or 2026-03-01T02:10Z.\n"
