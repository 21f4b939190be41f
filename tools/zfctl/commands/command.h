/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options and commands of zfctl. Each command is one file. */
#pragma once

#include "cli/command.h"

enum {
	OPTION_AT = OPTION_FIRST_OWN,
	OPTION_AROUND,
	OPTION_LAST,
	OPTION_CURSOR_FILE,
	OPTION_MINUTES,
	OPTION_SAMPLES,
	OPTION_CONFIG,
	OPTION_SERIAL,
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

extern const struct command status_command, show_command, top_command, events_command,
	monitor_command, history_command, optic_command, restore_command, decode_command,
	dump_command, export_command, import_command, replay_command, why_command,
	incidents_command, ticket_command, verify_command, doctor_command, policy_command,
	degrade_command, maintenance_command, far_end_command, locate_command, check_command,
	metrics_command, slurm_command;
