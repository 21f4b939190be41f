/* SPDX-License-Identifier: GPL-2.0-or-later */
/* PostgreSQL. */
#pragma once

#include <libpq-fe.h>

#include "zffleet/analysis/fleet.h"
#include "zffleet/analysis/hostlist.h"

#define SCHEMA_VERSION 1

/* The table "observed" has periods that later pushes extend. Besides one for each boot, it has one
 * for each run of losses, with this in place of the boot's id: member, by_minute, after_reset, step
 * and start. To release 0.1.0, that is only another time in which the link was heard. */
#define LOSS_RUN_ID "loss %d %d %d %lld %lld"

DEFINE_CLEANUP(PGresult *, PQclear)
#define RESULT CLEANUP(PQclear) PGresult *

struct database {
	const char *name; /* as libpq takes it; NULL for its defaults */
	struct error *error;
	PGconn *connection;
};

void database_cleanup(struct database *database);

/* Returns the schema's version, which is 0 if there is none. A newer one is an error. */
int database_connect(struct database *database);
/* The same, but the schema must be there. Returns 0. */
int database_open(struct database *database);

/* The parameters end with NULL. Without any, there may be several statements. `ret` may be NULL. */
int database_run(struct database *database, const char *sql, const char *const *parameters,
		 PGresult **ret);

/* Pass on each row of a query as it arrives. A field is NULL or text. */
#define MAX_COLUMNS 20
typedef void (*row_visitor)(char *const *fields, void *context);
int database_stream(struct database *database, const char *query, row_visitor visit, void *context);

/* Add the links of those hosts, with their facts. */
int database_load(struct database *database, const struct hostlist *hosts, struct fleet *fleet);
