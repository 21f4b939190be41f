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

static const struct command *const commands[] = {
	&status_command,  &show_command,   &top_command,     &events_command, &monitor_command,
	&history_command, &optic_command,  &restore_command, &decode_command, &dump_command,
	&export_command,  &import_command, &replay_command,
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
		     "host.\n");
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
			printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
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

static int run(struct invocation *invocation)
{
	const struct command *command = NULL;

	if (text_equal(*invocation->operands, "help")) {
		invocation->options[OPTION_HELP] = "";
		invocation->operands++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_equal(commands[i]->name, *invocation->operands))
			command = commands[i];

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
	return check_use(command, invocation) ?: command->run(invocation);
}

int main(int argc, char **argv)
{
	struct invocation invocation = {};

	/* Only the character set: numbers are written the same everywhere. */
	(void)setlocale(LC_CTYPE, "");

	int r = parse_options(argc, argv, &invocation) ?: run(&invocation);

	if ((fflush(stdout) != 0 || ferror(stdout)) && r >= 0)
		r = error_set(&invocation.error, -EIO, "cannot write the output: %m");
	if (r >= 0)
		return EXIT_SUCCESS;
	fprintf(stderr, "zfctl: %s\n", invocation.error.message);
	return r == -EUSAGE ? EXIT_USAGE : EXIT_FAILURE;
}
