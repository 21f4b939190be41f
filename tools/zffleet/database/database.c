// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/database/database.h"

#include "base/text.h"

#define INSUFFICIENT_PRIVILEGE "42501"

void database_cleanup(struct database *database)
{
	PQfinish(database->connection);
}

static int fail(struct database *database, const PGresult *result)
{
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY)
				      ?: PQerrorMessage(database->connection);
	bool denied =
		text_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE), INSUFFICIENT_PRIVILEGE);

	return error_set(
		database->error, denied ? -EACCES : -EREMOTEIO, "PostgreSQL: %.*s%s",
		(int)strcspn(message, "\n"), message,
		denied ? ". Queries need the role zeroflap_read, push needs zeroflap_push, "
			 "and init the right to create a schema and roles."
		       : "");
}

int database_run(struct database *database, const char *sql, const char *const *parameters,
		 PGresult **ret)
{
	int count = 0;

	while (parameters && parameters[count])
		count++;

	RESULT result = count ? PQexecParams(database->connection, sql, count, NULL, parameters,
					     NULL, NULL, 0)
			      : PQexec(database->connection, sql);
	ExecStatusType status = PQresultStatus(result);

	if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && status != PGRES_COPY_OUT)
		return fail(database, result);
	if (ret)
		*ret = TAKE(result);
	return 0;
}

static int read_version(struct database *database)
{
	RESULT found = NULL;
	RESULT version = NULL;
	int r = database_run(database, "SELECT FROM pg_namespace WHERE nspname = 'zeroflap'", NULL,
			     &found);

	if (r < 0 || !PQntuples(found))
		return r;
	r = database_run(database, "SELECT max(version) FROM zeroflap.version", NULL, &version);
	return r ?: (int)strtol(PQgetvalue(version, 0, 0), NULL, 10);
}

int database_connect(struct database *database)
{
	const char *timeout = getenv("PGCONNECT_TIMEOUT") ?: "15";

	/* What comes before the database's own settings is a default, and what follows is fixed. */
	database->connection = must(PQconnectdbParams(
		(const char *const[]){ "fallback_application_name", "connect_timeout", "dbname",
				       "client_encoding", NULL },
		(const char *const[]){ "zffleet", timeout, database->name, "UTF8", NULL }, true));
	if (PQstatus(database->connection) != CONNECTION_OK)
		return fail(database, NULL);

	int version = read_version(database);

	if (version > SCHEMA_VERSION)
		return error_set(
			database->error, -EPROTO,
			"the schema in \"%s\" is at version %d, and this zffleet knows only "
			"%d; upgrade zffleet",
			PQdb(database->connection), version, SCHEMA_VERSION);
	return version;
}

int database_open(struct database *database)
{
	int version = database_connect(database);

	if (version == 0)
		return error_set(
			database->error, -ENOENT,
			"the database \"%s\" has no schema; create it with \"zffleet init\"",
			PQdb(database->connection));
	return MIN(version, 0);
}

/* COPY's text format, in place. */
static void split_row(char *row, char *fields[MAX_COLUMNS])
{
	static const char letters[] = "bfnrtv", controls[] = "\b\f\n\r\t\v";

	for (int i = 0; i < MAX_COLUMNS && *row; i++) {
		char *out = row;

		fields[i] = row[0] == '\\' && row[1] == 'N' ? NULL : row;
		for (; *row && *row != '\t' && *row != '\n'; row++) {
			const char *letter =
				*row == '\\' && row[1] ? strchr(letters, *++row) : NULL;

			*out++ = *(letter ? controls + (letter - letters) : row);
		}
		row += *row != '\0';
		*out = '\0';
	}
}

int database_stream(struct database *database, const char *query, row_visitor visit, void *context)
{
	CLEANUP(free) char *sql = must_format("COPY (%s) TO STDOUT", query);
	int r = database_run(database, sql, NULL, NULL);
	char *row;

	if (r < 0)
		return r;
	while (PQgetCopyData(database->connection, &row, false) > 0) {
		char *fields[MAX_COLUMNS] = {};

		split_row(row, fields);
		visit(fields, context);
		PQfreemem(row);
	}

	RESULT end = PQgetResult(database->connection);

	return PQresultStatus(end) == PGRES_COMMAND_OK ? 0 : fail(database, end);
}
