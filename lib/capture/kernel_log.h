/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What drivers write to the kernel's log about links, as dmesg, the journal and syslog print it. */
#pragma once

#include "capture/capture.h"

/* From the best to the worst. */
enum log_clock {
	CLOCK_EXACT,
	CLOCK_NO_ZONE,
	CLOCK_NO_YEAR, /* nor a zone */
	CLOCK_UPTIME,
	CLOCK_NONE,
};

/* Times that only count from a boot are put after this, where nobody will take them for dates. */
#define UNDATED_FROM DAY
#define UNDATED_UNTIL (3650 * DAY)

enum log_kind {
	LOG_OTHER,
	LOG_BOOT,
	LOG_DOWN,
	LOG_UP,
	LOG_REASON, /* for a down, or for a link that cannot come up */
	LOG_RESET,  /* of the NIC */
	LOG_PLUGGED,
};

struct log_event {
	enum log_kind kind;
	enum log_clock clock;
	int64_t time;	   /* by CLOCK_UPTIME, since the boot */
	maybe_time uptime; /* if the line has that too */
	struct port_names names;
	enum down_reason reason;
	char words[64];
	int64_t other_hosts; /* that had a link go down at the same time */
	size_t order;	     /* among those of its host, as they were read */
};

/* False unless it is a line of a log. `now` gives a year to a time that has none, and `host`
 * becomes the one that the line names, or empty. */
bool log_parse(const char *line, int64_t now, struct log_event *ret, char host[72]);
