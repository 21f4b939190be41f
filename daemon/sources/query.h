/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's side of zeroflap-query, which asks a NIC what only root may ask. */
#pragma once

#include "ports/port.h"
#include "varlink/varlink.h"

/* `reply` is never NULL. Its "error" says what went wrong, if anything did. */
typedef void (*query_done_fn)(void *context, struct port *port, const json_t *reply);

/* One question at a time. It must stay at its address until it is cleared. */
struct query {
	struct port *port; /* that is being asked about; NULL if none is */
	int64_t asked_us;
	bool link_changed; /* for `done`: the answer may be from before a down or an up */

	struct loop *loop;
	const char *service; /* "firmware" or "neighbour" */
	query_done_fn done;
	void *context;
	struct timer timer;
	sd_event_source *source;
	struct varlink_buffer in;
	struct error failure;
	unsigned link_changes;
	bool was_up;
};

void query_init(struct query *query, struct loop *loop, const char *service, query_done_fn done,
		void *context);
/* Sends the port's PCI address and `suffix`. `done` is called once, from the loop and never from
 * here, unless the query is cleared first. */
void query_start(struct query *query, const char *socket_path, struct port *port,
		 const char *suffix);
void query_clear(struct query *query);
