/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls to the daemon. Errors are described in the invocation. */
#pragma once

#include "cli/command.h"
#include "varlink/varlink.h"

#define CLIENT_NO_TIMEOUT (-1)

/* Starts zeroed but for the invocation, and connects when it is first used. */
struct client {
	struct invocation *invocation;
	int timeout_ms; /* for each answer; 0 for the usual */
	bool connected;
	int fd;
	struct varlink_buffer in;
	json_t *replies; /* what client_ask() has lent out */
	int result;	 /* the first failure of client_ask(), or one that the command puts here */
};

void client_cleanup(struct client *client);
#define CLIENT(name, of_invocation)                                                                \
	CLEANUP(client) struct client name = { .invocation = (of_invocation) }

/* The path of the daemon's socket. */
const char *client_socket(const struct invocation *invocation);

/* An object with that key, or an empty one for NULL. */
json_t *parameters_with(const char *key, const char *text);
json_t *parameters_of_span(const char *port, int64_t since, int64_t until);

/* The parameters may be NULL. The daemon's NotFound is -ENOENT, NoData is -ENODATA, and its other
 * errors are -EREMOTEIO. */
int client_call(struct client *client, const char *method, json_t *stolen, json_t **ret_reply);
/* The first half of a call, which client_next() completes. */
int client_send(struct client *client, const char *method, json_t *stolen);

/* For a command that asks several things and then prints. The reply lasts as long as the client.
 * Once `result` is negative, nothing more is asked and every reply is NULL. */
json_t *client_ask(struct client *client, const char *method, json_t *stolen);
/* The same, but NotFound and NoData only give NULL. */
json_t *client_ask_if_found(struct client *client, const char *method, json_t *stolen);
/* The "port" of Show. */
json_t *client_ask_port(struct client *client, const char *name);
/* Unless something has failed, print the answer as JSON or for people. Returns `result`. */
int client_print(struct client *client, const json_t *answer, void (*for_people)(const json_t *));

/* For a method that goes on replying: these wait without a time limit. */
int client_subscribe(struct client *client, const char *method, json_t *stolen);
int client_next(struct client *client, json_t **ret_reply);

/* Page through Records. A negative result of `visit` stops that, and is returned. The cursor is in
 * the parameters, as "after". It follows `result` as client_ask() does. */
typedef int (*record_visitor)(json_t *record, void *context);
int client_records(struct client *client, json_t *parameters, record_visitor visit, void *context);
