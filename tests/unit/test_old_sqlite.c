// SPDX-License-Identifier: GPL-2.0-or-later
/* The store refuses an SQLite that cannot run its queries, before it touches any file. */
#include <sqlite3.h>

#include "store/store.h"
#include "support.h"

static int version;

/* In place of the library's own. */
int sqlite3_libversion_number(void)
{
	return version;
}

static int deny_functions(void *context, int action, const char *a, const char *b, const char *c,
			  const char *d)
{
	return action == SQLITE_FUNCTION ? SQLITE_DENY : SQLITE_OK;
}

static int without_functions(sqlite3 *db, char **message, const void *api)
{
	return sqlite3_set_authorizer(db, deny_functions, NULL);
}

/* The directory cannot exist, so a library that passes gives that error. */
static struct error refusal(int expected)
{
	struct store *store = NULL;
	struct error error = {};

	assert_int_equal(store_open("/dev/null/state", (struct store_limits){}, &store, &error),
			 expected);
	return error;
}

static void an_old_version_is_named(void **state)
{
	version = 3033000;
	assert_string_equal(refusal(-ENOTSUP).message,
			    "SQLite 3.33 is too old: 3.34 or later is needed");
	version = 3034000;
	(void)refusal(-ENOTDIR);
}

static void missing_json_functions_are_named(void **state)
{
	version = 3037000;
	sqlite3_auto_extension((void (*)(void))without_functions);
	assert_string_equal(refusal(-ENOTSUP).message,
			    "this SQLite lacks the JSON functions (JSON1)");
	sqlite3_reset_auto_extension();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_old_version_is_named),
		cmocka_unit_test(missing_json_functions_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
