// SPDX-License-Identifier: GPL-2.0-or-later
/* libpq has a timeout only for connecting, so everything else goes through its asynchronous calls.
 */
#include "zffleet/database/database.h"

#include <inttypes.h>
#include <poll.h>

#include "base/text.h"
#include "base/timestamp.h"

#define INSUFFICIENT_PRIVILEGE "42501"
#define USUAL_CONNECT_S 15

static const char copy_letters[] = "bfnrtv\\", copy_controls[] = "\b\f\n\r\t\v\\";

void database_cleanup(struct database *database)
{
	PQfinish(TAKE(database->connection));
}

static int fail(struct database *database, const PGresult *result)
{
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY)
				      ?: PQerrorMessage(database->connection);
	const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL) ?: "";
	bool denied =
		text_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE), INSUFFICIENT_PRIVILEGE);

	return error_set(database->error, denied ? -EACCES : -EREMOTEIO, "PostgreSQL: %.*s%s%.*s%s",
			 (int)strcspn(message, "\n"), message, *detail ? ": " : "",
			 (int)strcspn(detail, "\n"), detail,
			 denied ? ". Queries need the role zeroflap_read, push zeroflap_push, and "
				  "maintenance zeroflap_maintain. init needs the right to create a "
				  "schema and roles, and tidy the login that ran init."
				: "");
}

/* Until more has come, or for POLLOUT until more can be sent. */
static int await(struct database *database, short events)
{
	struct pollfd socket = { PQsocket(database->connection), (short)(events | POLLIN), 0 };
	int r = socket.fd < 0 ? 1 : poll(&socket, 1, database->silence_s * 1000 ?: -1);

	if (r == 0)
		return error_set(database->error, -ETIMEDOUT,
				 "PostgreSQL: the server has not answered for %d s",
				 database->silence_s);
	return PQconsumeInput(database->connection) ? 0 : fail(database, NULL);
}

/* Sends what is queued, and takes the results up to the last, or to the start of a COPY. */
static int finish(struct database *database, PGresult **ret)
{
	RESULT last = NULL;
	int r = 0, failure = 0;

	while (r == 0 && PQflush(database->connection) == 1)
		r = await(database, POLLOUT);
	while (r == 0) {
		if (PQisBusy(database->connection)) {
			r = await(database, POLLIN);
			continue;
		}

		PGresult *next = PQgetResult(database->connection);
		ExecStatusType status = PQresultStatus(next);

		if (!next)
			break;
		PQclear(last);
		last = next;
		if (status == PGRES_COPY_OUT || status == PGRES_COPY_IN)
			break;
		if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && !failure)
			failure = fail(database, last);
	}
	if (r == 0 && !failure && ret)
		*ret = TAKE(last);
	return r ?: failure;
}

int database_run(struct database *database, const char *sql, const char *const *parameters,
		 PGresult **ret)
{
	int count = 0;

	while (parameters && parameters[count])
		count++;
	if (count ? !PQsendQueryParams(database->connection, sql, count, NULL, parameters, NULL,
				       NULL, 0)
		  : !PQsendQuery(database->connection, sql))
		return fail(database, NULL);
	return finish(database, ret);
}

/* The server gives up too, or a push that has gone would keep its locks and its connection. */
static int read_version(struct database *database)
{
	CLEANUP(free)
	char *sql = must_format("SET statement_timeout = '%ds'; SET client_min_messages = warning; "
				"SELECT FROM pg_namespace WHERE nspname = 'zeroflap'",
				database->silence_s);
	RESULT found = NULL;
	RESULT version = NULL;
	int r = database_run(database, sql, NULL, &found);

	if (r < 0 || !PQntuples(found))
		return r;
	r = database_run(database,
			 "SELECT max(greatest(version, (to_jsonb(v)->>'schema')::integer)) "
			 "FROM zeroflap.version v",
			 NULL, &version);
	return r ?: (int)field_number(PQgetvalue(version, 0, 0), 0, INT16_MAX);
}

int database_connect(struct database *database)
{
	int64_t timeout = field_number(getenv("PGCONNECT_TIMEOUT"), 0, 3600) ?: USUAL_CONNECT_S;

	database_cleanup(database);
	database->silence_s = (int)(timeout * database->patience);
	/* What comes before the database's own settings is a default, and what follows is fixed. */
	database->connection = must(PQconnectdbParams(
		PARAMETERS("fallback_application_name", "connect_timeout", "dbname",
			   "client_encoding"),
		PARAMETERS("zffleet", database_digits(timeout).text, database->name, "UTF8"),
		true));
	if (PQstatus(database->connection) != CONNECTION_OK ||
	    PQsetnonblocking(database->connection, true) < 0)
		return fail(database, NULL);

	int version = read_version(database);

	if (version > SCHEMA_VERSION)
		return error_set(
			database->error, -EPROTO,
			"the schema in \"%s\" is at version %d, and this zffleet knows only "
			"%d; upgrade zffleet",
			PQdb(database->connection), version, SCHEMA_VERSION);
	database->version = MAX(version, 0);
	return MIN(version, 0);
}

int database_open(struct database *database, int oldest_version)
{
	int r = database_connect(database);

	if (r < 0 || database->version >= oldest_version)
		return r;
	return error_set(
		database->error, -ENOENT, "the database \"%s\" has %s with \"zffleet init\"",
		PQdb(database->connection),
		database->version ? "an older schema; migrate it" : "no schema; create it");
}

struct short_text database_digits(int64_t number)
{
	struct short_text digits = { "" };

	TEXT_APPEND(digits.text, "%" PRId64, number);
	return digits;
}

char *database_json(const json_t *value)
{
	return must(json_dumps(value, JSON_LINE & ~JSON_ENSURE_ASCII));
}

char *database_quote(const struct database *database, const char *text)
{
	char *literal = PQescapeLiteral(database->connection, text, strlen(text));
	char *copy = must(strdup(literal ?: "NULL"));

	PQfreemem(literal);
	return copy;
}

void row_split(char *row, char *fields[MAX_COLUMNS])
{
	for (int i = 0; i < MAX_COLUMNS && *row; i++) {
		fields[i] = row[0] == '\\' && row[1] == 'N' ? NULL : row;
		row += strcspn(row, "\t\n\\");

		char *out = row;

		for (; *row && *row != '\t' && *row != '\n'; row++) {
			const char *letter =
				*row == '\\' && row[1] ? strchr(copy_letters, *++row) : NULL;

			*out++ = *(letter ? copy_controls + (letter - copy_letters) : row);
		}
		row += *row != '\0';
		*out = '\0';
	}
}

int database_stream(struct database *database, const char *query, row_visitor visit, void *context)
{
	CLEANUP(free) char *sql = must_format("COPY (%s) TO STDOUT", query);
	int r = database_run(database, sql, NULL, NULL), length;
	char *row;

	while (r == 0 && (length = PQgetCopyData(database->connection, &row, true)) != -1) {
		char *fields[MAX_COLUMNS] = {};

		if (length <= 0) {
			r = length ? fail(database, NULL) : await(database, POLLIN);
			continue;
		}
		row_split(row, fields);
		visit(fields, context);
		PQfreemem(row);
	}
	return r ?: finish(database, NULL);
}

int64_t field_number(const char *field, int64_t low, int64_t high)
{
	bool negative = field && *field == '-';
	int64_t number = 0;

	/* strtoll() would take a tenth of the time of a query. */
	for (int i = negative; field && i < 18 && field[i] >= '0' && field[i] <= '9'; i++)
		number = 10 * number + field[i] - '0';
	return CLAMP(negative ? -number : number, low, high);
}

int64_t field_time(const char *field)
{
	return field_number(field, 0, TIMESTAMP_MAX);
}

int database_copy(struct database *database, const char *table, const char *rows, size_t size)
{
	CLEANUP(free) char *sql = must_format("COPY %s FROM STDIN", table);
	int r = database_run(database, sql, NULL, NULL);

	if (r < 0)
		return r;
	if (size > INT32_MAX || PQputCopyData(database->connection, rows, (int)size) != 1 ||
	    PQputCopyEnd(database->connection, NULL) != 1)
		return fail(database, NULL);
	return finish(database, NULL);
}

void field_write(FILE *rows, const char *text)
{
	fputs(text ? "\t" : "\t\\N", rows);
	for (; text && *text; text++) {
		const char *control = strchr(copy_controls, *text);

		if (control)
			fputc('\\', rows);
		fputc(control ? copy_letters[control - copy_controls] : *text, rows);
	}
}
