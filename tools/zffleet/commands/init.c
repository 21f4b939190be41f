// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/commands/command.h"
#include "zffleet/database/database.h"

extern const char schema_sql[];
__asm__(".pushsection .rodata\n"
	"schema_sql:\n"
	".incbin \"tools/zffleet/database/schema.sql\"\n"
	".byte 0\n"
	".popsection");

static int run(struct invocation *invocation)
{
	DATABASE(database, invocation);
	int version = database_connect(&database);
	int r = version ?: database_run(&database, schema_sql, NULL, NULL);

	if (r < 0)
		return r;

	CLEANUP(json_decref)
	json_t *answer =
		json_pack("{si sb}", "schema_version", SCHEMA_VERSION, "created", !version);

	if (invocation->json)
		json_print_line(answer, stdout);
	else if (version)
		printf("The schema is at version %d already.\n", version);
	else
		printf("Created the schema, at version %d. Now make a login for the hosts, and one "
		       "for people:\n"
		       "  createuser --pwprompt --role zeroflap_push zfhost\n"
		       "  createuser --pwprompt --role zeroflap_read zfreader\n",
		       SCHEMA_VERSION);
	return 0;
}

const struct command init_command = {
	.name = "init",
	.synopsis = "[--db DATABASE]",
	.summary = "Create the schema, and the roles zeroflap_push and zeroflap_read",
	.help = "It changes nothing if the schema is there.\n\n" DATABASE_HELP
		"\nExample: createdb zeroflap && zffleet init --db zeroflap\n",
	.run = run,
};
