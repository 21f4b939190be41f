/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A connection to PostgreSQL. */
#pragma once

#include <libpq-fe.h>

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"

#define SCHEMA_VERSION 2

/* A push sends periods that later pushes extend. Besides one for each boot, it has one for each run
 * of losses, with this in place of the boot's id: member, by_minute, after_reset, step and start.
 * Schema 1 keeps them as they come, and to release 0.1.0 they are only times in which the link was
 * heard. */
#define LOSS_RUN_ID "loss %d %d %d %lld %lld"

/* How long the server may be silent, in multiples of the time that it has to connect. */
enum patience {
	PATIENCE_ENDLESS = 0,
	PATIENCE_OF_PUSH = 4,
	PATIENCE_OF_QUERY = 20,
};

DEFINE_CLEANUP(PGresult *, PQclear)
#define RESULT CLEANUP(PQclear) PGresult *

struct database {
	const char *name; /* as libpq takes it; NULL for its defaults */
	enum patience patience;
	struct error *error;
	PGconn *connection;
	int version; /* of the schema; 0 if there is none */
	int silence_s;
};

void database_cleanup(struct database *database);

/* A newer schema than ours is an error. Any connection that it had is closed. */
int database_connect(struct database *database);
/* The same, but the schema must be there, at that version or a later one. */
int database_open(struct database *database, int oldest_version);

/* The parameters end with NULL. Without any, there may be several statements. `ret` may be NULL. */
int database_run(struct database *database, const char *sql, const char *const *parameters,
		 PGresult **ret);
#define PARAMETERS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct short_text database_digits(int64_t number);
/* In UTF-8, since a database in SQL_ASCII refuses JSON's escapes of it. To be freed. */
char *database_json(const json_t *value);
/* For where a statement takes no parameters. To be freed. */
char *database_quote(const struct database *database, const char *text);

/* Pass on each row of a query as it arrives. A field is NULL or text. */
#define MAX_COLUMNS 20
typedef void (*row_visitor)(char *const *fields, void *context);
int database_stream(struct database *database, const char *query, row_visitor visit, void *context);
/* One row in COPY's text format, in place. The fields that it lacks are left as they are. */
void row_split(char *row, char *fields[MAX_COLUMNS]);

/* Any host may have written a field, so it is held to a range. */
int64_t field_number(const char *field, int64_t low, int64_t high);
int64_t field_time(const char *field);

/* Adds rows, in COPY's text format, to a table. */
int database_copy(struct database *database, const char *table, const char *rows, size_t size);
/* Writes a tab, and then a text or NULL in that format. */
void field_write(FILE *rows, const char *text);
