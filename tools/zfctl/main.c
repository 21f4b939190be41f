// SPDX-License-Identifier: GPL-2.0-or-later
#include <getopt.h>
#include <limits.h>
#include <locale.h>
#include <time.h>

#include "command.h"
#include "model/text.h"
#include "model/timestamp.h"
#include "model/version.h"

#define EXIT_USAGE 2
#define COMMON_OPTIONS (TAKES(SOCKET) | TAKES(JSON) | TAKES(HELP) | TAKES(VERSION))

static const struct {
	const struct command *command;
	const char *heading; /* of the group that it begins in the help */
} commands[] = {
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
	{ &verify_command, NULL },
	{ &policy_command, "Act" },
	{ &degrade_command, NULL },
	{ &restore_command, NULL },
	{ &check_command, "Tell schedulers and monitoring" },
	{ &slurm_command, NULL },
	{ &metrics_command, NULL },
	{ &dump_command, "Move data" },
	{ &decode_command, NULL },
	{ &export_command, NULL },
	{ &import_command, NULL },
	{ &replay_command, NULL },
};

#define OPTION(id, name, argument) [OPTION_##id] = { name, argument, NULL, 0 }

static const struct option options[OPTION_COUNT + 1] = {
	OPTION(SOCKET, "socket", required_argument),
	OPTION(JSON, "json", no_argument),
	OPTION(HELP, "help", no_argument),
	OPTION(VERSION, "version", no_argument),
	OPTION(SINCE, "since", required_argument),
	OPTION(UNTIL, "until", required_argument),
	OPTION(AT, "at", required_argument),
	OPTION(AROUND, "around", required_argument),
	OPTION(LAST, "last", required_argument),
	OPTION(AFTER, "after", required_argument),
	OPTION(CURSOR_FILE, "cursor-file", required_argument),
	OPTION(CSV, "csv", no_argument),
	OPTION(MINUTES, "minutes", no_argument),
	OPTION(SAMPLES, "samples", no_argument),
	OPTION(CONFIG, "config", required_argument),
	OPTION(SERIAL, "serial", required_argument),
	OPTION(FORMAT, "format", required_argument),
	OPTION(FOR, "for", required_argument),
	OPTION(REASON, "reason", required_argument),
	OPTION(END, "end", no_argument),
	OPTION(LANES, "lanes", required_argument),
	OPTION(FORCE, "force", no_argument),
	OPTION(LISTEN, "listen", optional_argument),
	OPTION(OUTPUT, "output", required_argument),
	OPTION(NODE, "node", required_argument),
	OPTION(MAX_DRAINED, "max-drained", required_argument),
	OPTION(NEW_BASELINE, "new-baseline", no_argument),
	OPTION(INTERVAL, "interval", required_argument),
};

int64_t wall_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int option_time(struct invocation *invocation, enum option_id option, int64_t *value)
{
	const char *text = invocation->options[option];

	if (!text || timestamp_parse_typed(text, wall_now(), value) == 0)
		return 0;
	return error_set(&invocation->error, -EUSAGE,
			 "--%s: \"%s\" is not a time; write it like -2h, 02:10, yesterday or "
			 "2026-03-01T02:10Z",
			 options[option].name, text);
}

int option_number(struct invocation *invocation, enum option_id option, int64_t *value)
{
	const char *text = invocation->options[option];

	if (!text)
		return 0;
	if (!*text || text[strspn(text, "0123456789")] || strlen(text) > 18)
		return error_set(&invocation->error, -EUSAGE, "--%s: \"%s\" is not a whole number",
				 options[option].name, text);
	*value = strtoll(text, NULL, 10);
	return 0;
}

int option_duration(struct invocation *invocation, enum option_id option, int64_t longest,
		    int64_t *value)
{
	const char *text = invocation->options[option];
	int64_t length;

	if (!text)
		return 0;
	if (duration_parse(text, &length) < 0 || length < SECOND || length > longest)
		return error_set(
			&invocation->error, -EUSAGE,
			"--%s: \"%s\" is not a duration from 1 s to %s; write it like 30s or 15m",
			options[option].name, text, duration_format(longest).text);
	*value = length - length % SECOND;
	return 0;
}

int option_span(struct invocation *invocation, json_t *parameters)
{
	int64_t since = -1, until = NEVER;
	int r = option_time(invocation, OPTION_SINCE, &since)
			?: option_time(invocation, OPTION_UNTIL, &until);

	if (r < 0)
		return r;
	if (since >= until)
		return error_set(
			&invocation->error, -EUSAGE, "--since (%s) is not before --until (%s)",
			timestamp_local(since, "%F %T").text, timestamp_local(until, "%F %T").text);
	if (since >= 0)
		json_put_time(parameters, "since", since);
	if (until != NEVER)
		json_put_time(parameters, "until", until);
	return 0;
}

static void print_help(const struct command *command)
{
	if (command) {
		printf("Usage: zfctl %s%s%s\n%s.\n\n%s", command->name,
		       *command->synopsis ? " " : "", command->synopsis, command->summary,
		       command->help);
	} else {
		puts("Usage: zfctl COMMAND [ARGUMENT]...\nSee the links and optics of this "
		     "host.");
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
			if (commands[i].heading)
				printf("\n%s:\n", commands[i].heading);
			printf("  %-11s %s\n", commands[i].command->name,
			       commands[i].command->summary);
		}
		puts("\n\"zfctl COMMAND --help\" tells more.\n\nExample: zfctl status");
	}
	puts("\nEvery command takes --json, and --socket PATH (or $ZEROFLAP_SOCKET).");
}

static int parse_options(int argc, char **argv, struct invocation *invocation)
{
	for (int option, index; (option = getopt_long(argc, argv, ":h", options, &index)) != -1;) {
		if (option == ':')
			return error_set(&invocation->error, -EUSAGE, "%s needs a value",
					 argv[optind - 1]);
		if (option == '?' && optopt)
			return error_set(&invocation->error, -EUSAGE, "unknown option -%c", optopt);
		if (option == '?')
			return error_set(&invocation->error, -EUSAGE, "unknown option %s",
					 argv[optind - 1]);
		invocation->options[option == 'h' ? OPTION_HELP : index] = optarg ?: "";
	}
	invocation->json = invocation->options[OPTION_JSON];
	invocation->operands = argv + optind;
	return 0;
}

static int check_use(const struct command *command, struct invocation *invocation)
{
	int count = 0;

	for (int option = 0; option < OPTION_COUNT; option++)
		if (invocation->options[option] &&
		    !((command->options | COMMON_OPTIONS) >> option & 1))
			return error_set(&invocation->error, -EUSAGE, "%s does not take --%s",
					 command->name, options[option].name);
	while (invocation->operands[count])
		count++;
	if (count < command->fewest_operands || count > command->most_operands)
		return error_set(&invocation->error, -EUSAGE, "usage: zfctl %s %s", command->name,
				 command->synopsis);
	return 0;
}

static int run(struct invocation *invocation, int *failure_status)
{
	const struct command *command = NULL;

	if (text_equal(*invocation->operands, "help")) {
		invocation->options[OPTION_HELP] = "";
		invocation->operands++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_equal(commands[i].command->name, *invocation->operands))
			command = commands[i].command;

	if (!command && *invocation->operands)
		return error_set(&invocation->error, -EUSAGE,
				 "unknown command \"%s\"; \"zfctl --help\" lists them",
				 *invocation->operands);
	if (invocation->options[OPTION_VERSION]) {
		puts("zfctl " ZEROFLAP_VERSION);
		return 0;
	}
	if (invocation->options[OPTION_HELP]) {
		print_help(command);
		return 0;
	}
	if (!command)
		return error_set(
			&invocation->error, -EUSAGE,
			"give a command, such as \"zfctl status\"; \"zfctl --help\" lists them");
	invocation->operands++;
	*failure_status = command->failure_status ?: EXIT_FAILURE;
	return check_use(command, invocation) ?: command->run(invocation);
}

int main(int argc, char **argv)
{
	struct invocation invocation = {};
	int failure_status = EXIT_FAILURE;

	/* Only the character set: numbers are written the same everywhere. */
	(void)setlocale(LC_CTYPE, "");

	int r = parse_options(argc, argv, &invocation) ?: run(&invocation, &failure_status);

	if ((fflush(stdout) != 0 || ferror(stdout)) && r >= 0)
		r = error_set(&invocation.error, -EIO, "cannot write the output: %m");
	if (r >= 0)
		return invocation.status;
	fprintf(stderr, "zfctl: %s\n", invocation.error.message);
	return r == -EUSAGE ? EXIT_USAGE : failure_status;
}
