// SPDX-License-Identifier: GPL-2.0-or-later
#include "support.h"

#include <ftw.h>

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (*seed >> 11 ^ *seed >> 40) % bound;
}

struct record *record_of(const char *format, ...)
{
	struct record *record = NULL;
	struct error error;
	va_list arguments;
	char text[4096];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	if (record_parse(text, strlen(text), &record, &error) < 0)
		fail_msg("%s: %s", text, error.message);
	return must(record);
}

/* Jansson compares reals as doubles, so this is exact. */
void assert_same_record(const struct record *a, const struct record *b)
{
	CLEANUP(json_decref) json_t *left = record_to_json(a);
	CLEANUP(json_decref) json_t *right = record_to_json(b);

	if (!json_equal(left, right))
		fail_msg("%s\nis not\n%s", json_dumps(left, 0), json_dumps(right, 0));
}

int folder_setup(void **state)
{
	*state = must_format("%s/zeroflap-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int folder_teardown(void **state)
{
	CLEANUP(free) char *folder = *state;

	return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
