/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether this host is fit for work: what "check" reports, and what the schedulers are told. */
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
	size_t left_out;      /* critical rails, without which the site keeps the host in service */
};

/* Of a reply to Status. Without one, the error says why. */
struct fitness fitness_of(const json_t *status, const struct error *error);
/* Asks the daemon, and waits for less than a second. */
struct fitness fitness_ask(struct invocation *invocation);

/* The reply to Status, or the part of it that the daemon publishes for those who may not use its
 * socket. NULL, with the invocation's error, if there is neither. It waits for half a second. */
json_t *fitness_public_status(struct invocation *invocation);
