/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks the daemon for its metrics, once or for each request over HTTP. */
#pragma once

#include "cli/command.h"

#define USUAL_HOST "127.0.0.1"
#define USUAL_PORT "9587"

/* Without the daemon it prints zeroflap_up 0, and fails. */
int exporter_print(struct invocation *invocation, FILE *out);

/* Until SIGINT or SIGTERM. The address is like "9587", "10.0.0.5:9587" or "[::]:9587". */
int exporter_serve(struct invocation *invocation, const char *address);
