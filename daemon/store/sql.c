// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/sql.h"

#include <stdarg.h>

static sqlite3_stmt *prepare(sqlite3 *db, const char *sql, const char *types, va_list arguments)
{
	sqlite3_stmt *statement = NULL;
	int r = db ? sqlite3_prepare_v2(db, sql, -1, &statement, NULL) : SQLITE_MISUSE;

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

#define PREPARE(db, sql, types)                                                                    \
	({                                                                                         \
		va_list arguments;                                                                 \
		va_start(arguments, types);                                                        \
		sqlite3_stmt *prepared = prepare(db, sql, types, arguments);                       \
		va_end(arguments);                                                                 \
		prepared;                                                                          \
	})

sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql, const char *types, ...)
{
	return PREPARE(db, sql, types);
}

int sql_run(sqlite3 *db, const char *sql, const char *types, ...)
{
	STATEMENT statement = PREPARE(db, sql, types);
	int r = SQLITE_ERROR;

	while (statement && (r = sqlite3_step(statement)) == SQLITE_ROW)
		continue;
	return r == SQLITE_DONE ? sqlite3_changes(db) : sql_errno(db);
}

int64_t sql_integer(sqlite3 *db, int64_t fallback, const char *sql, const char *types, ...)
{
	STATEMENT statement = PREPARE(db, sql, types);

	return sql_next(statement) && sqlite3_column_type(statement, 0) != SQLITE_NULL
		       ? sqlite3_column_int64(statement, 0)
		       : fallback;
}

bool sql_next(sqlite3_stmt *statement)
{
	return statement && sqlite3_step(statement) == SQLITE_ROW;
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
