// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/database/shards.h"

#include "base/text.h"

#define SERVER_SAYS "PostgreSQL: "

struct selection {
	const struct shards *shards;
	size_t shard; /* of the last row */
	shard_visitor visit;
	void *context;
};

void shards_cleanup(struct shards *shards)
{
	ARRAY_EACH(name, shards->names)
		free(*name);
	ARRAY_CLEAR(shards->names);
	json_decref(TAKE(shards->away));
}

static int send_question(struct shards *shards, const char *name, const json_t *question)
{
	CLEANUP(free) char *text = database_json(question);

	return database_run(shards->database,
			    name ? "INSERT INTO zeroflap_hub.questions VALUES ($2, $1)"
				 : "SELECT zeroflap.ask($1)",
			    PARAMETERS(text, name), NULL);
}

/* One shard that fails would fail a query on all, so each is first tried alone. */
static int greet(struct shards *shards, const char *name, const json_t *question)
{
	struct database *database = shards->database;
	int r = database_run(database, "SAVEPOINT greeting", NULL, NULL);

	if (r < 0)
		return r;
	r = send_question(shards, name, question);
	if (r == 0)
		ARRAY_ADD(shards->names, must(strdup(name)));
	if (r != -EREMOTEIO && r != -EACCES)
		return r ?: database_run(database, "RELEASE greeting", NULL, NULL);

	json_t *away = must(json_object());

	json_put_text(away, "shard", name);
	json_put_text(away, "why", database->error->message + strlen(SERVER_SAYS));
	json_array_append_new(shards->away, away);
	return database_run(database, "ROLLBACK TO greeting", NULL, NULL);
}

int shards_begin(struct shards *shards)
{
	CLEANUP(json_decref)
	json_t *question = json_pack("{si s[] s[]}", "schema", SCHEMA_VERSION, "hosts", "links");
	RESULT names = NULL;
	int r = database_run(shards->database,
			     "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL jit = off; "
			     "SELECT name FROM zeroflap.shards ORDER BY name",
			     NULL, &names);

	if (r < 0)
		return r;
	shards->away = must(json_array());
	shards->is_hub = PQntuples(names);
	if (!shards->is_hub) {
		ARRAY_ADD(shards->names, NULL);
		return send_question(shards, NULL, question);
	}
	for (int i = 0; r == 0 && i < PQntuples(names); i++)
		r = greet(shards, PQgetvalue(names, i, 0), question);
	return r;
}

int shards_ask_one(struct shards *shards, size_t shard, const json_t *question)
{
	return send_question(shards, shards->names.items[shard], question);
}

int shards_ask(struct shards *shards, json_t *stolen)
{
	CLEANUP(json_decref) json_t *question = must(stolen);
	int r = 0;

	for (size_t i = 0; r == 0 && i < shards->names.count; i++)
		r = shards_ask_one(shards, i, question);
	return r;
}

static void on_row(char *const *fields, void *context)
{
	struct selection *selection = context;
	const struct shards *shards = selection->shards;

	for (size_t tried = 0; tried < shards->names.count; tried++) {
		if (!shards->is_hub || text_equal(shards->names.items[selection->shard], *fields)) {
			selection->visit(selection->shard, fields + 1, selection->context);
			return;
		}
		selection->shard = (selection->shard + 1) % shards->names.count;
	}
}

/* It keeps the hub from the partitions of those that are away. To be freed. */
static char *condition_of(const struct shards *shards)
{
	char *list = NULL;

	if (!json_array_size(shards->away))
		return must_format("true");
	ARRAY_EACH(name, shards->names) {
		CLEANUP(free) char *quoted = database_quote(shards->database, *name);
		CLEANUP(free) char *before = list;

		list = must_format("%s%sshard = %s", before ?: "", before ? " OR " : "", quoted);
	}
	return list ?: must_format("false");
}

int shards_select(struct shards *shards, const char *columns, const char *view, const char *rest,
		  shard_visitor visit, void *context)
{
	CLEANUP(free) char *condition = condition_of(shards);
	CLEANUP(free)
	char *query = must_format("SELECT shard, %s FROM %s.%s WHERE (%s) %s", columns,
				  shards_schema(shards), view, condition, rest ?: "");

	return database_stream(shards->database, query, on_row,
			       &(struct selection){ shards, .visit = visit, .context = context });
}
