/* SPDX-License-Identifier: GPL-2.0-or-later */
/* SQLite statements with their arguments in one call. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)
#define STATEMENT CLEANUP(sqlite3_finalize) sqlite3_stmt *

/* Fails if the SQLite that is loaded could not compile every statement of the store. */
int sql_check_library(struct error *error);

void sql_close(sqlite3 *db);
DEFINE_CLEANUP(sqlite3 *, sql_close)

/* `types` has a letter for each argument: i for an int64_t, s for a string or NULL, and b for a
 * pointer followed by a size_t. NULL on failure, or without a database. */
sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql, const char *types, ...);
/* The same, run to its end: the number of rows changed, or a negative errno. `sql` is a constant.
 */
int sql_run(sqlite3 *db, const char *sql, const char *types, ...);
/* Commits and returns `result`, or rolls back if that is an error or the commit fails. */
int sql_end(sqlite3 *db, int result);
/* The first column of the first row, or `fallback`. */
int64_t sql_integer(sqlite3 *db, int64_t fallback, const char *sql, const char *types, ...);

/* Step to the next row. False at the end, on failure, and for NULL. */
bool sql_next(sqlite3_stmt *statement);
/* Never NULL. */
const char *sql_text(sqlite3_stmt *statement, int column);

/* The database's last error as a negative errno; -EBADMSG means that the file is damaged. */
int sql_errno(sqlite3 *db);
