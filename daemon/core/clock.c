// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/clock.h"

#include <time.h>

#include "base/timestamp.h"

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int64_t clock_boot(void)
{
	return read_clock(CLOCK_BOOTTIME);
}

/* The two clocks differ by a constant until one is stepped. Keeping that constant, and not the
 * noise of reading it, keeps intervals exact in both. */
static int64_t wall_offset(void)
{
	static int64_t offset;
	int64_t before = clock_boot(), wall = read_clock(CLOCK_REALTIME), after = clock_boot();

	if (offset < wall - after - MILLISECOND || offset > wall - before + MILLISECOND)
		offset = wall - (before + after) / 2;
	return offset;
}

struct moment_us clock_moment(int64_t boot_us)
{
	int64_t wall = boot_us + wall_offset();

	return (struct moment_us){ CLAMP(wall, 0, TIMESTAMP_MAX - 1), boot_us };
}

struct moment_us clock_now(void)
{
	return clock_moment(clock_boot());
}
