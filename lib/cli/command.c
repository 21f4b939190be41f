// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"

#include <locale.h>
#include <time.h>

#include "base/text.h"
#include "base/version.h"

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
		printf("\n\"%s COMMAND --help\" tells more, and --version gives the "
		       "release.\n\nExample: %s %s\n",
		       program->name, program->name, program->example);
	}
	printf("\n%s\n", program->common_help);
}

int usage_error(struct invocation *invocation)
{
	const struct command *command = invocation->command;

	return error_set(&invocation->error, -EUSAGE, "usage: %s %s%s%s", invocation->program->name,
			 command->name, *command->synopsis ? " " : "", command->synopsis);
}

/* `word` is the option as it was typed. */
static int take_option(struct invocation *invocation, int option, const char *word)
{
	const struct option *known = &invocation->program->options[option];
	struct error *error = &invocation->error;
	int length = (int)strcspn(word, "=");

	/* An abbreviation that works today would break when a later release adds an option. */
	if ((size_t)length != 2 + strlen(known->name))
		return error_set(error, -EUSAGE, "unknown option %.*s", length, word);
	/* An unset variable in a script must not turn a filter off. */
	if (known->has_arg == required_argument && !*optarg)
		return error_set(error, -EUSAGE, "--%s needs a value", known->name);
	/* A second list would not add to the first. What an alias gives may be overridden. */
	if (invocation->program->repeatable_options >> option & 1)
		ARRAY_ADD(invocation->repeated, { option, optarg });
	else if (optarg && invocation->options[option] &&
		 !(invocation->program->common_options >> option & 1))
		return error_set(error, -EUSAGE, "--%s is given twice", known->name);
	invocation->options[option] = optarg ?: "";
	return 0;
}

static int parse_options(int argc, char **argv, struct invocation *invocation)
{
	const struct option *options = invocation->program->options;
	struct error *error = &invocation->error;
	int r = 0, found, index;

	while (r == 0 && (found = getopt_long(argc, argv, ":h", options, &index)) != -1) {
		const char *word = argv[optind - 1];

		if (found == 'h')
			invocation->options[OPTION_HELP] = "";
		else if (found == ':')
			r = error_set(error, -EUSAGE, "%s needs a value", word);
		else if (found == '?' && optopt)
			r = error_set(error, -EUSAGE, "unknown option -%c", optopt);
		else if (found == '?')
			r = error_set(error, -EUSAGE, "unknown option %s", word);
		else
			r = take_option(invocation, index,
					optarg == word ? argv[optind - 2] : word);
	}
	invocation->json = invocation->options[OPTION_JSON];
	invocation->operands = argv + optind;
	return r;
}

static int check_use(struct invocation *invocation)
{
	const struct command *command = invocation->command;
	uint64_t taken = command->options | invocation->program->common_options | COMMON_OPTIONS;
	int count = 0;

	for (int option = 0; option < MAX_OPTIONS; option++)
		if (invocation->options[option] && !(taken >> option & 1))
			return error_set(&invocation->error, -EUSAGE, "%s does not take --%s",
					 command->name, option_name(invocation, option));
	for (; invocation->operands[count]; count++)
		if (!*invocation->operands[count] && !command->takes_command)
			return error_set(&invocation->error, -EUSAGE, "argument %d of %s is empty",
					 count + 1, command->name);
	return count < command->fewest_operands || count > command->most_operands
		       ? usage_error(invocation)
		       : 0;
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
	invocation->command = command;
	*failure_status = command->failure_status ?: EXIT_FAILURE;
	return check_use(invocation) ?: command->run(invocation);
}

int program_main(const struct program *program, int argc, char **argv)
{
	struct invocation invocation = { .program = program };
	int failure_status = EXIT_FAILURE;

	/* Only the character set: numbers are written the same everywhere. */
	(void)setlocale(LC_CTYPE, "");

	int r = parse_options(argc, argv, &invocation) ?: run(&invocation, &failure_status);

	free(invocation.repeated.items);
	if ((fflush(stdout) != 0 || ferror(stdout)) && r >= 0)
		r = error_set(&invocation.error, -EIO, "cannot write the output: %m");
	if (r >= 0)
		return invocation.status;
	fprintf(stderr, "%s: %s\n", program->name, invocation.error.message);
	return r == -EUSAGE ? EXIT_USAGE : failure_status;
}
