/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls to the daemon. Errors are described in the invocation. */
#pragma once

#include "command.h"
#include "varlink/varlink.h"

/* Starts zeroed but for the invocation, and connects when it is first used. */
struct client {
	struct invocation *invocation;
	bool connected;
	int fd;
	struct varlink_buffer in;
};

void client_cleanup(struct client *client);
#define CLIENT(name, of_invocation)                                                                \
	CLEANUP(client) struct client name = { .invocation = (of_invocation) }

/* The parameters may be NULL. */
int client_call(struct client *client, const char *method, json_t *stolen, json_t **ret_reply);

/* For a method that goes on replying: these wait without a time limit. */
int client_subscribe(struct client *client, const char *method, json_t *stolen);
int client_next(struct client *client, json_t **ret_reply);

/* Page through Records. A negative result of `visit` stops that, and is returned. The cursor is in
 * the parameters, as "after". */
typedef int (*record_visitor)(json_t *record, void *context);
int client_records(struct client *client, json_t *parameters, record_visitor visit, void *context);
