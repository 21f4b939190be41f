// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "zffleet/commands/load.h"
#include "zffleet/database/tidy.h"

#define SHORTEST_KEEP (30 * DAY)
#define LONGEST_KEEP (3650 * DAY)
/* With a view's name, it must fit in a name of PostgreSQL's. */
#define LONGEST_SHARD_NAME 32
#define SHARD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

#define SQL_FILE(name) ".incbin \"tools/zffleet/database/" name ".sql\"\n"

extern const char schema_sql[], migrate_sql[];
/* clang-format off */
__asm__(".pushsection .rodata\n"
	"schema_sql:\n"
	SQL_FILE("schema") SQL_FILE("push") SQL_FILE("queries") SQL_FILE("upkeep") SQL_FILE("hub")
	".byte 0\n"
	"migrate_sql:\n"
	SQL_FILE("migrate")
	".byte 0\n"
	".popsection");
/* clang-format on */

/* In any other encoding, one character that it lacks would block all pushes of a host. SQL_ASCII
 * does that only to release 0.1.0, so a database that is in use already may stay in it. */
static int check_encoding(struct database *database)
{
	const char *encoding = PQparameterStatus(database->connection, "server_encoding") ?: "?";

	if (text_equal(encoding, "UTF8") ||
	    (database->version && text_equal(encoding, "SQL_ASCII")))
		return 0;
	return error_set(database->error, -EILSEQ,
			 "the database \"%s\" is in %s, and must be in UTF8; make one with "
			 "\"createdb -E UTF8 -T template0 NAME\"%s",
			 PQdb(database->connection), encoding,
			 database->version ? ", and restore a dump of this one into it" : "");
}

static int make_schema(struct database *database)
{
	int r = 0;

	if (database->version == SCHEMA_VERSION)
		return 0;
	/* In the order in which a push takes them. */
	if (database->version)
		r = database_run(database,
				 "LOCK zeroflap.version, zeroflap.cursors, zeroflap.links, "
				 "zeroflap.observed, zeroflap.records, zeroflap.facts, "
				 "zeroflap.windows; ALTER SCHEMA zeroflap RENAME TO zeroflap_1",
				 NULL, NULL);
	r = r ?: database_run(database, schema_sql, NULL, NULL);
	return r || !database->version ? r : database_run(database, migrate_sql, NULL, NULL);
}

/* `value` is 0 for ever, and stays as it is if the option is absent. */
static int read_keep(struct invocation *invocation, int64_t *value)
{
	const char *text = invocation->options[OPTION_KEEP];

	if (text_equal(text, "forever"))
		*value = 0;
	else if (text && (duration_parse(text, value) < 0 || *value < SHORTEST_KEEP ||
			  *value > LONGEST_KEEP))
		return error_set(
			&invocation->error, -EUSAGE,
			"--keep: \"%s\" is not \"forever\", or a duration from 30d to 3650d", text);
	return 0;
}

/* Adds the libpq settings of "NAME=DATABASE" under its name. */
static int read_shard(const char *operand, json_t *shards, struct error *error)
{
	size_t length = strspn(operand, SHARD_LETTERS);

	if (!length || length > LONGEST_SHARD_NAME || operand[length] != '=' ||
	    !operand[length + 1])
		return error_set(
			error, -EUSAGE,
			"give a shard like east=postgresql://zfhub@db1/zeroflap; its name is "
			"up to %d letters, digits, - and _",
			LONGEST_SHARD_NAME);

	CLEANUP(free) char *name = must(strndup(operand, length));
	PQconninfoOption *options = PQconninfoParse(operand + length + 1, NULL);

	/* The text is not quoted, since it may hold a password. */
	if (!options || json_object_get(shards, name)) {
		PQconninfoFree(options);
		return error_set(error, -EUSAGE, "shard %s: %s", name,
				 json_object_get(shards, name)
					 ? "it is given twice"
					 : "give a postgresql:// URI, or settings like "
					   "\"host=db1 dbname=zeroflap user=zfhub\"");
	}
	json_put(shards, name, json_object());
	for (const PQconninfoOption *option = options; option->keyword; option++)
		json_put_text(json_object_get(shards, name), option->keyword, option->val);
	PQconninfoFree(options);
	return 0;
}

/* It must answer, so that a mistake in its address is not taken for a shard that is away. */
static int add_shard(struct database *database, const char *name, const json_t *settings)
{
	CLEANUP(free) char *text = database_json(settings);
	int r = database_run(database, "SELECT zeroflap.add_shard($1, $2)", PARAMETERS(name, text),
			     NULL);

	if (r < 0)
		return r;
	r = database_run(database,
			 "INSERT INTO zeroflap_hub.questions "
			 "SELECT $1, json_build_object('schema', schema) FROM zeroflap.version",
			 PARAMETERS(name), NULL);
	if (r < 0)
		return error_set(
			database->error, r,
			"shard %s: %s. The hub's server must reach it, and \"zffleet init\" "
			"must have run on it.",
			name, database->error->message);
	return 0;
}

static int remove_shard(struct database *database, const char *name)
{
	RESULT found = NULL;
	int r = database_run(database, "SELECT WHERE zeroflap.remove_shard($1)", PARAMETERS(name),
			     &found);

	if (r == 0 && !PQntuples(found))
		return error_set(database->error, -ENOENT, "there is no shard \"%s\"", name);
	return r;
}

static int set_keep(struct database *database, int64_t keep, json_t *answer)
{
	RESULT result = NULL;
	int r = database_run(
		database,
		"UPDATE zeroflap.retention SET keep = CASE WHEN $1::bigint < 0 THEN keep "
		"ELSE nullif($1, 0) END RETURNING keep, "
		"EXISTS (SELECT FROM zeroflap.shards)",
		PARAMETERS(database_digits(keep).text), &result);

	if (r < 0)
		return r;
	if (keep > 0 && *PQgetvalue(result, 0, 1) == 't')
		return error_set(database->error, -EUSAGE,
				 "--keep: a hub keeps nothing; give it to each shard");
	keep = field_time(PQgetvalue(result, 0, 0));
	json_put_number(answer, "keep_s", keep ? (double)keep / SECOND : NAN);
	return 0;
}

static void print_result(const json_t *answer, int old_version)
{
	const json_t *shards = json_object_get(answer, "shards");

	if (old_version == SCHEMA_VERSION)
		printf("The schema is at version %d already.\n", old_version);
	else if (old_version)
		printf("Migrated the schema from version %d to %d.\n", old_version, SCHEMA_VERSION);
	else
		printf("Created the schema, at version %d.\n", SCHEMA_VERSION);
	if (shards)
		printf("It is a hub, and these shards answer: %s\n", join_texts(shards, ", ").text);
	else if (json_object_get(answer, "keep_s"))
		printf("Records are kept for %s, and the life of each optic for ever.\n",
		       seconds_at(answer, "keep_s").text);
	else
		puts("Nothing is ever deleted; --keep sets a limit.");
	if (!old_version)
		printf("Now make %s:\n%s  createuser --pwprompt --role zeroflap_read zfreader\n",
		       shards ? "a login for people" : "a login for the hosts, and one for people",
		       shards ? "" : "  createuser --pwprompt --role zeroflap_push zfhost\n");
	if (old_version != SCHEMA_VERSION)
		puts("Enable zffleet-tidy.timer on one machine, or queries will grow slow.");
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_decref) json_t *shards = must(json_object());
	CLEANUP(json_decref) json_t *answer = json_pack("{si}", "schema_version", SCHEMA_VERSION);
	DATABASE(database, invocation, PATIENCE_ENDLESS);
	const char *without = invocation->options[OPTION_WITHOUT], *name;
	int64_t keep = -1;
	json_t *settings;
	int r = read_keep(invocation, &keep);

	for (char **operand = invocation->operands; r == 0 && *operand; operand++)
		r = read_shard(*operand, shards, &invocation->error);
	r = r ?: database_connect(&database) ?: check_encoding(&database);
	r = r ?: database_run(&database, "BEGIN", NULL, NULL) ?: make_schema(&database);
	if (without)
		r = r ?: remove_shard(&database, without);
	json_object_foreach(shards, name, settings)
		r = r ?: add_shard(&database, name, settings);
	json_put(answer, "created", json_boolean(!database.version));
	json_put_flag(answer, "migrated", database.version && database.version < SCHEMA_VERSION);
	r = r ?: set_keep(&database, keep, answer) ?: database_run(&database, "COMMIT", NULL, NULL);
	r = r ?: database_tidy(&database, answer);
	if (r < 0)
		return r;
	warn_of_shards(json_object_get(answer, "shards_away"));
	if (invocation->json)
		json_print_line(answer, stdout);
	else
		print_result(answer, database.version);
	return 0;
}

const struct command init_command = {
	.name = "init",
	.synopsis = "[--db DATABASE] [--keep DURATION] [--without NAME] [NAME=DATABASE]...",
	.summary = "Create or migrate the schema, set the retention, or make a hub of servers",
	.help = "It can be run again, and changes only what it is asked to.\n\n"
		"  --keep DURATION   drop records that are older, like 180d; or \"forever\".\n"
		"                    The life of each link and optic is always kept.\n"
		"  NAME=DATABASE     make this database a hub, with that one as a shard\n"
		"  --without NAME    take a shard out of the hub\n\n" DATABASE_HELP
		"\nExample: createdb -E UTF8 -T template0 zeroflap && zffleet init --db zeroflap\n",
	.options = TAKES(KEEP) | TAKES(WITHOUT),
	.most_operands = INT_MAX,
	.run = run,
};
