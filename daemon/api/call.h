/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to the API: a method call from its arrival to its last reply. A client's calls are
 * taken one at a time. */
#pragma once

#include "api/server.h"

#define SERVICE "org.varlink.service"

struct call {
	struct api *api;
	struct api_client *client; /* NULL once it has gone */
	json_t *parameters;
	uid_t uid;
	bool privileged, wants_more, oneway;

	/* If set, it is given every record that is stored, and the call ends with its client. */
	void (*on_record)(struct call *call, const struct record *record);
	char subject[PORT_ID_SIZE]; /* what it waits for */

	/* If set, it is called once, when the client has taken all replies so far. Until then the
	 * call ends with its client. */
	void (*on_drained)(struct call *call);
	int64_t cursor; /* the seq up to which stored records were sent */
};

/* Each of these ends the call, and frees it. */
void call_reply(struct call *call, json_t *stolen);
void call_fail(struct call *call, int code, const char *format, ...) PRINTF_LIKE(3, 4);
void call_fail_varlink(struct call *call, const char *error, const char *key, const char *value);
void call_fail_parameter(struct call *call, const char *name);
void call_fail_port(struct call *call, const char *name);

/* A reply of which more will follow. */
void call_continue(struct call *call, json_t *stolen);

/* False, with the call ended, if the parameter is there and is no time. */
bool call_get_time(struct call *call, const char *name, int64_t *value);

/* ports.c: answered from the loop's own state */
void method_status(struct call *call);
void method_show(struct call *call);
void method_dump(struct call *call);
void method_monitor(struct call *call);
void method_policy(struct call *call);
/* Send each record from now on. */
void monitor_follow(struct call *call);
/* NULL, with the call ended, if there is no such port or if the name is not enough. */
struct port *call_get_port(struct call *call);

/* commands.c: answered once their result is stored */
void method_restore(struct call *call);
void method_degrade(struct call *call);
void method_maintenance(struct call *call);
void method_repair(struct call *call);
void method_verify(struct call *call);
void method_far_end(struct call *call);

/* history.c: answered by the store */
void method_show_past(struct call *call);
void method_records(struct call *call);
void method_series(struct call *call);
void method_incident(struct call *call);
void method_incidents(struct call *call);
void method_review(struct call *call);
void method_optics(struct call *call);
void method_import(struct call *call);
/* Send the stored records after the call's cursor, and then follow. */
void monitor_catch_up(struct call *call);

/* What a port is, and its health, without its readings. */
json_t *port_status(const struct port *port);
/* The frame of Status, with what `describe` makes of each port. */
json_t *host_status(const struct ports *ports,
		    json_t *(*describe)(const struct port *, const void *), const void *context);
