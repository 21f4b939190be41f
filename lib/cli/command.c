// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"

#include <locale.h>
#include <time.h>

#include "model/text.h"
#include "model/timestamp.h"
#include "model/version.h"

#define EXIT_USAGE 2
#define COMMON_OPTIONS (TAKES(JSON) | TAKES(HELP) | TAKES(VERSION))

const char *option_name(const struct invocation *invocation, int option)
{
	return invocation->program->options[option].name;
}

int64_t wall_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int option_time(struct invocation *invocation, int option, int64_t *value)
{
	const char *text = invocation->options[option];

	if (!text || timestamp_parse_typed(text, wall_now(), value) == 0)
		return 0;
	return error_set(&invocation->error, -EUSAGE,
			 "--%s: \"%s\" is not a time; write it like -2h, 02:10, yesterday or "
			 "2026-03-01T02:10Z",
			 option_name(invocation, option), text);
}

int option_number(struct invocation *invocation, int option, int64_t *value)
{
	const char *text = invocation->options[option];

	if (!text)
		return 0;
	if (!*text || text[strspn(text, "0123456789")] || strlen(text) > 18)
		return error_set(&invocation->error, -EUSAGE, "--%s: \"%s\" is not a whole number",
				 option_name(invocation, option), text);
	*value = strtoll(text, NULL, 10);
	return 0;
}

int option_duration(struct invocation *invocation, int option, int64_t longest, int64_t *value)
{
	const char *text = invocation->options[option];
	int64_t length;

	if (!text)
		return 0;
	if (duration_parse(text, &length) < 0 || length < SECOND || length > longest)
		return error_set(
			&invocation->error, -EUSAGE,
			"--%s: \"%s\" is not a duration from 1 s to %s; write it like 30s or 15m",
			option_name(invocation, option), text, duration_format(longest).text);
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

static void print_help(const struct program *program, const struct command *command)
{
	if (command) {
		printf("Usage: %s %s%s%s\n%s.\n\n%s", program->name, command->name,
		       *command->synopsis ? " " : "", command->synopsis, command->summary,
		       command->help);
	} else {
		printf("Usage: %s COMMAND [ARGUMENT]...\n%s.\n", program->name, program->summary);
		for (const struct listed_command *listed = program->commands; listed->command;
		     listed++) {
			if (listed->heading)
				printf("\n%s:\n", listed->heading);
			printf("  %-11s %s\n", listed->command->name, listed->command->summary);
		}
		printf("\n\"%s COMMAND --help\" tells more.\n\nExample: %s %s\n", program->name,
		       program->name, program->example);
	}
	printf("\n%s\n", program->common_help);
}

static int parse_options(int argc, char **argv, struct invocation *invocation)
{
	const struct option *options = invocation->program->options;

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
	uint64_t taken = command->options | invocation->program->common_options | COMMON_OPTIONS;
	int count = 0;

	for (int option = 0; option < MAX_OPTIONS; option++)
		if (invocation->options[option] && !(taken >> option & 1))
			return error_set(&invocation->error, -EUSAGE, "%s does not take --%s",
					 command->name, option_name(invocation, option));
	while (invocation->operands[count])
		count++;
	if (count < command->fewest_operands || count > command->most_operands)
		return error_set(&invocation->error, -EUSAGE, "usage: %s %s %s",
				 invocation->program->name, command->name, command->synopsis);
	return 0;
}

static int run(struct invocation *invocation, int *failure_status)
{
	const struct program *program = invocation->program;
	const struct command *command = NULL;

	if (text_equal(*invocation->operands, "help")) {
		invocation->options[OPTION_HELP] = "";
		invocation->operands++;
	}
	for (const struct listed_command *listed = program->commands; listed->command; listed++)
		if (text_equal(listed->command->name, *invocation->operands))
			command = listed->command;

	if (!command && *invocation->operands)
		return error_set(&invocation->error, -EUSAGE,
				 "unknown command \"%s\"; \"%s --help\" lists them",
				 *invocation->operands, program->name);
	if (invocation->options[OPTION_VERSION]) {
		printf("%s " ZEROFLAP_VERSION "\n", program->name);
		return 0;
	}
	if (invocation->options[OPTION_HELP]) {
		print_help(program, command);
		return 0;
	}
	if (!command)
		return error_set(&invocation->error, -EUSAGE,
				 "give a command, such as \"%s %s\"; \"%s --help\" lists them",
				 program->name, program->example, program->name);
	invocation->operands++;
	*failure_status = command->failure_status ?: EXIT_FAILURE;
	return check_use(command, invocation) ?: command->run(invocation);
}

int program_main(const struct program *program, int argc, char **argv)
{
	struct invocation invocation = { .program = program };
	int failure_status = EXIT_FAILURE;

	/* Only the character set: numbers are written the same everywhere. */
	(void)setlocale(LC_CTYPE, "");

	int r = parse_options(argc, argv, &invocation) ?: run(&invocation, &failure_status);

	if ((fflush(stdout) != 0 || ferror(stdout)) && r >= 0)
		r = error_set(&invocation.error, -EIO, "cannot write the output: %m");
	if (r >= 0)
		return invocation.status;
	fprintf(stderr, "%s: %s\n", program->name, invocation.error.message);
	return r == -EUSAGE ? EXIT_USAGE : failure_status;
}
