// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/sysfs.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

#define FORMAT_PATH(path, format)                                                                  \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		vsnprintf(path, sizeof(path), format, arguments);                                  \
		va_end(arguments);                                                                 \
	} while (0)

static bool read_file(const char *path, char *out, size_t size)
{
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);

	out[length > 0 ? length - (out[length - 1] == '\n') : 0] = '\0';
	return length > 0;
}

bool sysfs_text(char *out, size_t size, const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return read_file(path, out, size);
}

int64_t sysfs_number(const char *format, ...)
{
	char path[PATH_MAX], text[32];

	FORMAT_PATH(path, format);
	return read_file(path, text, sizeof(text)) && isdigit((unsigned char)*text)
		       ? strtoll(text, NULL, 10)
		       : -1;
}

bool sysfs_exists(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return access(path, F_OK) == 0;
}

bool sysfs_link_name(char *out, size_t size, const char *format, ...)
{
	char path[PATH_MAX], target[PATH_MAX];

	FORMAT_PATH(path, format);

	ssize_t length = readlink(path, target, sizeof(target) - 1);

	target[MAX(length, 0)] = '\0';
	snprintf(out, size, "%s", basename(target));
	return length > 0;
}

glob_t sysfs_glob(const char *format, ...)
{
	char pattern[PATH_MAX];
	glob_t paths = {};

	FORMAT_PATH(pattern, format);
	(void)glob(pattern, 0, NULL, &paths);
	return paths;
}
