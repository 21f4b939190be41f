// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/database/tidy.h"

#include "cli/terminal.h"
#include "zffleet/commands/load.h"

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *answer = must(json_object());
	DATABASE(database, invocation, PATIENCE_ENDLESS);
	int r = database_open(&database, SCHEMA_VERSION) ?: database_tidy(&database, answer);
	const json_t *shards = json_object_get(answer, "shards");
	double count =
		shards ? (double)json_array_size(shards) : json_get_number(answer, "summarised");

	if (r < 0)
		return r;
	warn_of_shards(json_object_get(answer, "shards_away"));
	if (invocation->json)
		json_print_line(answer, stdout);
	else if (isatty(STDOUT_FILENO))
		printf(shards ? "Noted the hosts of %.0f shard%s.\n" : "Summarised %.0f link%s.\n",
		       count, text_plural(count));
	return 0;
}

const struct command tidy_command = {
	.name = "tidy",
	.synopsis = "[--db DATABASE]",
	.summary = "Bring the summaries up to date, and drop the months that are not to be kept",
	.help = "Answers are right without it, but slow. zffleet-tidy.timer runs it every minute.\n"
		"On a hub, it notes which hosts each shard has.\n\n" DATABASE_HELP
		"\nExample: zffleet tidy --db zeroflap\n",
	.run = run,
};
