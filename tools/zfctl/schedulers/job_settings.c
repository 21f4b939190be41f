// SPDX-License-Identifier: GPL-2.0-or-later
#include "job_settings.h"

#include <pwd.h>

#include "base/text.h"

#define LONGEST_LINE 4096

/* NCCL takes the first line that sets it, with any blanks. */
static char *nccl_setting(const char *path, const char *name)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	size_t length = strlen(name);
	char line[LONGEST_LINE];

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, name, length) && line[length] == '=')
			return must(strndup(line + length + 1, strcspn(line + length + 1, "\n")));
	return NULL;
}

static char *nccl_setting_in_files(const char *name)
{
	const char *chosen = getenv("NCCL_CONF_FILE");
	const struct passwd *user = chosen && *chosen ? NULL : getpwuid(getuid());
	CLEANUP(free) char *own = user ? must_format("%s/.nccl.conf", user->pw_dir) : NULL;

	return nccl_setting(own ?: chosen ?: "", name) ?: nccl_setting("/etc/nccl.conf", name);
}

/* UCX takes the last line, and allows blanks and a comment. */
static char *ucx_setting(const char *folder, const char *name)
{
	CLEANUP(free) char *path = must_format("%s/ucx.conf", folder ?: "");
	CLEANUP(fclose) FILE *file = folder ? fopen(path, "re") : NULL;
	char line[LONGEST_LINE], key[LONGEST_LINE], value[LONGEST_LINE], *found = NULL;

	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, " %4095[^= \t] = %4095s", key, value) == 2 &&
		    text_equal(key, name)) {
			free(found);
			found = must(strdup(value));
		}
	return found;
}

char *setting_in_files(enum library library, const char *name)
{
	const char *folders[] = { ".", getenv("UCX_CONFIG_DIR"), getenv("HOME"), "/etc/ucx" };
	char *found = NULL;

	if (library == NCCL)
		return nccl_setting_in_files(name);
	for (size_t i = 0; i < ARRAY_SIZE(folders) && !found; i++)
		found = ucx_setting(folders[i], name);
	return found;
}

bool ucx_uses_rdma(void)
{
	static const char *const families[] = { "all", "ib", "rc", "dc", "ud" };
	const char *set = getenv("UCX_TLS");
	CLEANUP(free) char *list = set ? must(strdup(set)) : setting_in_files(UCX, "UCX_TLS");
	bool excludes = list && *list == '^';
	unsigned named = 0;

	for (char *rest = list ? list + excludes : NULL; rest;) {
		const char *name = strsep(&rest, ",");

		name += *name == '\\';
		for (size_t i = 0; i < ARRAY_SIZE(families); i++)
			named |= (unsigned)!strncmp(name, families[i], strlen(families[i])) << i;
	}
	/* Without dc or ud, there is still rc. */
	return !list || (excludes ? !(named & 07) : named != 0);
}
