/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options and commands of zfctl. Each command is a file of this folder. */
#pragma once

#include "cli/client.h"
#include "cli/terminal.h"

/* clang-format off */
#define OWN_OPTIONS(X) \
	X(AT, "at", required_argument), \
	X(AROUND, "around", required_argument), \
	X(LAST, "last", required_argument), \
	X(CURSOR_FILE, "cursor-file", required_argument), \
	X(MINUTES, "minutes", no_argument), \
	X(SAMPLES, "samples", no_argument), \
	X(CONFIG, "config", required_argument), \
	X(COST, "cost", no_argument), \
	X(SERIAL, "serial", required_argument), \
	X(FOR, "for", required_argument), \
	X(REASON, "reason", required_argument), \
	X(END, "end", no_argument), \
	X(LANES, "lanes", required_argument), \
	X(FORCE, "force", no_argument), \
	X(LISTEN, "listen", optional_argument), \
	X(OUTPUT, "output", required_argument), \
	X(NODE, "node", required_argument), \
	X(MAX_DRAINED, "max-drained", required_argument), \
	X(RESUME_CHECK, "resume-check", required_argument), \
	X(RESUME_DOWN, "resume-down", no_argument), \
	X(NO_RESUME, "no-resume", no_argument), \
	X(INTERVAL, "interval", required_argument), \
	X(SIGNAL, "signal", required_argument), \
	X(JOB, "job", required_argument), \
	X(DID, "did", required_argument), \
	X(PRIORS, "priors", required_argument), \
	X(FAR, "far", required_argument), \
	X(FAR_PORT, "far-port", required_argument), \
	X(PORT, "port", required_argument), \
	X(RECORDS, "records", no_argument), \
	X(CHECK, "check", no_argument), \
	X(NEW_BASELINE, "new-baseline", no_argument)

#define OPTION_CONSTANT(constant, ...) OPTION_##constant
enum { OPTION_LAST_SHARED = OPTION_FIRST_OWN - 1, OWN_OPTIONS(OPTION_CONSTANT), OPTION_COUNT };
/* clang-format on */

extern const struct command status_command, show_command, top_command, events_command,
	monitor_command, history_command, optic_command, restore_command, decode_command,
	dump_command, export_command, import_command, replay_command, why_command,
	incidents_command, ticket_command, verify_command, doctor_command, policy_command,
	degrade_command, maintenance_command, far_end_command, locate_command, check_command,
	metrics_command, slurm_command, env_command, repair_command, inspect_command;
extern const struct command notify_me_command, slurm_notify_command, epilog_command;

/* What one command lends to others. */
/* The optic in a file, as decode gives it. `port_option` is the one that says which, of several. */
int optic_of_file(struct invocation *invocation, const char *path, int port_option, bool or_reading,
		  json_t **ret);
/* Leaves `ret` as it is without --lanes. */
int option_lanes(struct invocation *invocation, lane_set *ret);
void status_print(const json_t *status);
/* The events that the parameters of Records select: the `last` so many, or all for 0. */
int events_print(struct client *client, json_t *parameters, int64_t last);
/* Like client_ask(): the incident whose id begins so, or else the latest of the port of that name,
 * which may have had none. `ret_is_port` may be NULL. */
json_t *incident_find(struct client *client, const char *name, bool *ret_is_port);
/* Call the method, wait as long as the action takes, and tell how it ended. `participle` is like
 * "restored", and `success` is what to say if it was done. */
int action_run(struct invocation *invocation, const char *method, json_t *stolen,
	       const char *participle, const char *success);
