/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What main() hands to a command. Each command is one file. */
#pragma once

#include "model/record.h"

/* The error of a mistake on the command line, which exits with status 2. */
#define EUSAGE EDOM
/* Of the commands whose 1 is a finding, and so cannot stand for an error. */
#define EXIT_CANNOT_TELL 2

enum option_id {
	OPTION_SOCKET,
	OPTION_JSON,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_AT,
	OPTION_AROUND,
	OPTION_LAST,
	OPTION_AFTER,
	OPTION_CURSOR_FILE,
	OPTION_CSV,
	OPTION_MINUTES,
	OPTION_SAMPLES,
	OPTION_CONFIG,
	OPTION_SERIAL,
	OPTION_FORMAT,
	OPTION_FOR,
	OPTION_REASON,
	OPTION_END,
	OPTION_LANES,
	OPTION_FORCE,
	OPTION_LISTEN,
	OPTION_OUTPUT,
	OPTION_NODE,
	OPTION_MAX_DRAINED,
	OPTION_INTERVAL,
	OPTION_NEW_BASELINE,
	OPTION_COUNT,
};

#define TAKES(option) (1U << OPTION_##option)

struct invocation {
	const char *options[OPTION_COUNT]; /* NULL if absent, and empty for a switch */
	char **operands;		   /* ends with NULL */
	bool json;
	int status; /* to exit with, if the command returns 0 */
	struct error error;
};

struct command {
	const char *name, *synopsis, *summary;
	const char *help; /* the options, and an example */
	unsigned options;
	int fewest_operands, most_operands;
	int failure_status; /* 0 for EXIT_FAILURE */
	int (*run)(struct invocation *invocation);
};

extern const struct command status_command, show_command, top_command, events_command,
	monitor_command, history_command, optic_command, restore_command, decode_command,
	dump_command, export_command, import_command, replay_command, why_command,
	incidents_command, ticket_command, verify_command, doctor_command, policy_command,
	degrade_command, maintenance_command, far_end_command, locate_command, check_command,
	metrics_command, slurm_command;

int64_t wall_now(void);

/* These leave `value` as it is if the option is absent. */
int option_time(struct invocation *invocation, enum option_id option, int64_t *value);
int option_number(struct invocation *invocation, enum option_id option, int64_t *value);
/* Whole seconds, from 1 to `longest`. */
int option_duration(struct invocation *invocation, enum option_id option, int64_t longest,
		    int64_t *value);
/* Put --since and --until, where given, into a call's parameters. */
int option_span(struct invocation *invocation, json_t *parameters);

#define TIME_HELP                                                                                  \
	"A TIME is like -2h, 02:10, yesterday, \"yesterday 23:40\" or 2026-03-01T02:10Z.\n"
