// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/command.h"

static const struct listed_command commands[] = {
	{ &inspect_command, "Start here, with no daemon" },
	{ &status_command, "See the present" },
	{ &show_command, NULL },
	{ &top_command, NULL },
	{ &monitor_command, NULL },
	{ &doctor_command, NULL },
	{ &why_command, "Look back" },
	{ &incidents_command, NULL },
	{ &events_command, NULL },
	{ &history_command, NULL },
	{ &optic_command, NULL },
	{ &ticket_command, "Repair" },
	{ &locate_command, NULL },
	{ &far_end_command, NULL },
	{ &maintenance_command, NULL },
	{ &repair_command, NULL },
	{ &verify_command, NULL },
	{ &policy_command, "Act" },
	{ &degrade_command, NULL },
	{ &restore_command, NULL },
	{ &check_command, "Tell schedulers and monitoring" },
	{ &env_command, NULL },
	{ &slurm_command, NULL },
	{ &metrics_command, NULL },
	{ &notify_me_command, "Tell jobs" },
	{ &slurm_notify_command, NULL },
	{ &epilog_command, NULL },
	{ &dump_command, "Move data" },
	{ &decode_command, NULL },
	{ &export_command, NULL },
	{ &import_command, NULL },
	{ &replay_command, NULL },
	{},
};

static const struct option options[OPTION_COUNT + 1] = { SHARED_OPTIONS, OWN_OPTIONS(OPTION) };

int main(int argc, char **argv)
{
	static const struct program zfctl = {
		.name = "zfctl",
		.summary = "See the links and optics of this host",
		.example = "status",
		.common_help =
			"Every command takes --json, and --socket PATH (or $ZEROFLAP_SOCKET).",
		.common_options = TAKES(SOCKET),
		.options = options,
		.commands = commands,
	};

	return program_main(&zfctl, argc, argv);
}
