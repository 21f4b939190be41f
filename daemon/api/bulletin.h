/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ports' health in a file that anybody may read. It is for jobs and containers, which may not
 * use the socket, and could hold the daemon up if they all did. */
#pragma once

#include "ports/port.h"

struct bulletin;

/* On failure, `ret` is still to be freed. */
int bulletin_start(struct loop *loop, struct ports *ports, const char *socket_path,
		   struct bulletin **ret);
/* Once the ports have been found. */
void bulletin_open(struct bulletin *bulletin);
void bulletin_on_stored(void *context, const struct record *record);
void bulletin_free(struct bulletin *bulletin);
