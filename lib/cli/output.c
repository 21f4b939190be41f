// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/output.h"

#include <sys/stat.h>

int output_replace(const char *path, const char *text, struct error *error)
{
	CLEANUP(free) char *temporary = must_format("%s.XXXXXX", path);
	struct stat status;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(error, -EINVAL, "%s is not a regular file", path);

	CLEANUP(close) int fd = mkstemp(temporary);

	if (fd < 0)
		return error_set(error, negative_errno(), "%s: %m", path);
	if (dprintf(fd, "%s", text) >= 0 && fchmod(fd, 0644) == 0 && fsync(fd) == 0 &&
	    rename(temporary, path) == 0)
		return 0;

	int r = error_set(error, negative_errno(), "%s: %m", path);

	(void)unlink(temporary);
	return r;
}
