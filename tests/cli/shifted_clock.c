// SPDX-License-Identifier: GPL-2.0-or-later
/* Preloaded, it shifts the wall clock by the seconds in the file that CLOCK_SHIFT names. No
 * namespace has a wall clock of its own. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	const char *path = clock == CLOCK_REALTIME ? getenv("CLOCK_SHIFT") : NULL;
	int r = (int)syscall(SYS_clock_gettime, clock, time);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char text[32] = "";

	if (fd < 0)
		return r;
	if (read(fd, text, sizeof(text) - 1) > 0)
		time->tv_sec += strtol(text, NULL, 10);
	(void)close(fd);
	return r;
}
