// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/commands/command.h"

static const struct listed_command commands[] = {
	{ &why_command, "Ask" },
	{ &worst_command, NULL },
	{ &optic_command, NULL },
	{ &report_command, NULL },
	{ &learn_command, NULL },
	{ &plan_command, NULL },
	{ &init_command, "Collect in PostgreSQL" },
	{ &push_command, NULL },
	{ &tidy_command, NULL },
	{ &maintenance_command, NULL },
	{},
};

static const struct option options[OPTION_COUNT + 1] = {
	SHARED_OPTIONS,
	OPTION(DB, "db", required_argument),
	OPTION(HOSTS, "hosts", required_argument),
	OPTION(JOB, "job", required_argument),
	OPTION(LOG, "log", required_argument),
	OPTION(STEPS, "steps", required_argument),
	OPTION(TOP, "top", required_argument),
	OPTION(SPARES, "spares", required_argument),
	OPTION(FIT, "fit", required_argument),
	OPTION(GPUS, "gpus", required_argument),
	OPTION(LANES_PER_GPU, "lanes-per-gpu", required_argument),
	OPTION(CHECKPOINT, "checkpoint", required_argument),
	OPTION(RESTART, "restart", required_argument),
	OPTION(OUTAGE, "outage", required_argument),
	OPTION(WHOLE_MODULE, "whole-module", required_argument),
	OPTION(CHANNELS, "channels", required_argument),
	OPTION(FAILURE_PROBABILITY, "failure-probability", required_argument),
	OPTION(CORRELATION, "correlation", required_argument),
	OPTION(TARGET, "target", required_argument),
	OPTION(KEEP, "keep", required_argument),
	OPTION(WITHOUT, "without", required_argument),
	OPTION(FOR, "for", required_argument),
	OPTION(REASON, "reason", required_argument),
	OPTION(END, "end", no_argument),
	OPTION(VENDOR, "vendor", required_argument),
};

int main(int argc, char **argv)
{
	static const struct program zffleet = {
		.name = "zffleet",
		.summary = "Ask about the links and optics of many hosts",
		.example = "report exports/*.jsonl",
		.common_help = "Every command takes --json, and --db DATABASE (or $ZEROFLAP_DB).",
		.common_options = TAKES(DB),
		.repeatable_options = TAKES(LOG) | TAKES(STEPS),
		.options = options,
		.commands = commands,
	};

	return program_main(&zffleet, argc, argv);
}
