// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/sql.h"

#include <stdarg.h>

#include "base/text.h"
#include "store/seal.h"

/* Most callers take a failure for the end of the rows. The store sees the count, and asks again. */
static int noting_damage(int result)
{
	seal_counts.faults += result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
	return result;
}

static sqlite3_stmt *compile(sqlite3 *db, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	if (db)
		(void)noting_damage(sqlite3_prepare_v2(db, sql, -1, &statement, NULL));
	return statement;
}

/* Compiling takes longer than storing an edge, so sql_run() leaves its statements with the
 * connection, which lists them. They all write, and those that callers own only read. */
static sqlite3_stmt *kept(sqlite3 *db, const char *sql)
{
	for (sqlite3_stmt *statement = NULL; db && (statement = sqlite3_next_stmt(db, statement));)
		if (text_equal(sqlite3_sql(statement), sql))
			return statement;
	return compile(db, sql);
}

void sql_close(sqlite3 *db)
{
	for (sqlite3_stmt *statement; db && (statement = sqlite3_next_stmt(db, NULL));)
		sqlite3_finalize(statement);
	sqlite3_close(db);
}

int sql_check_library(struct error *error)
{
	CLEANUP(sql_close) sqlite3 *db = NULL;
	int version = sqlite3_libversion_number();

	if (version < 3034000)
		return error_set(error, -ENOTSUP,
				 "SQLite %d.%d is too old: 3.34 or later is needed",
				 version / 1000000, version / 1000 % 1000);
	/* Before 3.38 a distribution could leave them out. */
	if (sqlite3_open(":memory:", &db) == SQLITE_OK &&
	    !sql_integer(db, 0, "SELECT json_extract('1', '$')", ""))
		return error_set(error, -ENOTSUP, "this SQLite lacks the JSON functions (JSON1)");
	return 0;
}

static sqlite3_stmt *bind_all(sqlite3_stmt *statement, const char *types, va_list arguments)
{
	int r = statement ? SQLITE_OK : SQLITE_MISUSE;

	for (int i = 0; r == SQLITE_OK && types[i]; i++) {
		if (types[i] == 'i') {
			r = sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t));
		} else if (types[i] == 's') {
			r = sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1,
					      SQLITE_TRANSIENT);
		} else {
			const void *data = va_arg(arguments, const void *);

			r = sqlite3_bind_blob64(statement, i + 1, data, va_arg(arguments, size_t),
						SQLITE_TRANSIENT);
		}
	}
	if (r == SQLITE_OK)
		return statement;
	sqlite3_finalize(statement);
	return NULL;
}

#define BIND(statement, types)                                                                     \
	({                                                                                         \
		va_list arguments;                                                                 \
		va_start(arguments, types);                                                        \
		sqlite3_stmt *bound = bind_all(statement, types, arguments);                       \
		va_end(arguments);                                                                 \
		bound;                                                                             \
	})

sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql, const char *types, ...)
{
	return BIND(compile(db, sql), types);
}

int sql_run(sqlite3 *db, const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement = BIND(kept(db, sql), types);
	int r = SQLITE_ERROR;

	while (statement && (r = noting_damage(sqlite3_step(statement))) == SQLITE_ROW)
		continue;
	r = r == SQLITE_DONE ? sqlite3_changes(db) : sql_errno(db);
	if (statement) {
		sqlite3_reset(statement);
		sqlite3_clear_bindings(statement);
	}
	return r;
}

int sql_end(sqlite3 *db, int result)
{
	int r = result < 0 ? result : sql_run(db, "COMMIT", "");

	if (r < 0 && db && !sqlite3_get_autocommit(db))
		(void)sql_run(db, "ROLLBACK", "");
	return r < 0 ? r : result;
}

int64_t sql_integer(sqlite3 *db, int64_t fallback, const char *sql, const char *types, ...)
{
	STATEMENT statement = BIND(compile(db, sql), types);

	return sql_next(statement) && sqlite3_column_type(statement, 0) != SQLITE_NULL
		       ? sqlite3_column_int64(statement, 0)
		       : fallback;
}

bool sql_next(sqlite3_stmt *statement)
{
	return statement && noting_damage(sqlite3_step(statement)) == SQLITE_ROW;
}

const char *sql_text(sqlite3_stmt *statement, int column)
{
	return (const char *)sqlite3_column_text(statement, column) ?: "";
}

int sql_errno(sqlite3 *db)
{
	switch (db ? sqlite3_errcode(db) : SQLITE_IOERR) {
	case SQLITE_FULL:
		return -ENOSPC;
	case SQLITE_READONLY:
		return -EROFS;
	case SQLITE_BUSY:
		return -EBUSY;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR: /* our statements are sound, so the schema is not */
		return -EBADMSG;
	default:
		return db && sqlite3_system_errno(db) ? -sqlite3_system_errno(db) : -EIO;
	}
}
