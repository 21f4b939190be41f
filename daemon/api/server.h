/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Varlink socket and its clients. No client can make the loop wait. */
#pragma once

#include "sources/schedule.h"

struct call;

/* Who answers a call, and from what. */
struct api {
	void (*dispatch)(struct call *call, const char *method);
	struct ports *ports;
	const struct schedule *schedule;
	struct far_ends *far_ends;
	struct worker *store_worker;
	unsigned open_questions; /* to that worker */
};

struct server;

/* The dispatcher of io.zeroflap.Host, in methods.c. */
void method_dispatch(struct call *call, const char *name);

/* Binds the socket. Clients wait until server_open(). On failure, `ret` is still to be freed. */
int server_start(struct loop *loop, const char *path, struct server **ret, struct error *error);
void server_open(struct server *server, const struct api *api);
void server_free(struct server *server);

/* Give a stored record to the clients that wait for it. */
void server_on_stored(void *context, const struct record *record);
