// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/progress.h"

#include <inttypes.h>

#include "cli/command.h"

static bool progress_shown;

void progress_show(const char *what, int64_t count, double share)
{
	static int64_t next;

	if (count % 256 || wall_now() < next)
		return;
	if (next && isatty(STDERR_FILENO)) {
		fprintf(stderr, "\r%s %" PRId64 " records", what, count);
		if (!isnan(share))
			fprintf(stderr, " (%.0f%%)", 100 * share);
		fputs("\033[K", stderr);
		progress_shown = true;
	}
	next = wall_now() + 500 * MILLISECOND;
}

void progress_end(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}
