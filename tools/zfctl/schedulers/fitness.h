/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether this host is fit for work: what "check" reports, and what "slurm" acts on. */
#pragma once

#include "cli/client.h"
#include "cli/terminal.h"

/* These are also the exit statuses of "check". */
enum fit {
	FIT,
	UNFIT,
	FIT_UNKNOWN
};

struct fitness {
	enum fit fit;
	struct safe_text why; /* the ports and their verdict, as in "eth0: fiber: cut" */
};

/* Asks the daemon, and waits for less than a second. */
struct fitness fitness_ask(struct invocation *invocation);
