/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ports of one host, with all that the files say of each. */
#pragma once

#include "capture/paste.h"

#define HOST_MAX_PORTS 1024

struct captured_port {
	struct port_names names;
	char name[PORT_NAME_SIZE];	     /* what it is called from here on */
	uint32_t file;			     /* of its latest capture */
	bool is_namesake;		     /* an earlier port has the same names */
	ARRAY_OF(struct capture *) captures; /* oldest first */
	ARRAY_OF(const struct log_event *) events;
};

struct captured_host {
	const struct paste_host *paste;
	ARRAY_OF(struct captured_port *) ports;
	bool has_too_many;
	bool is_collected; /* by zeroflap-collect */
	bool is_cut_short; /* that began, and did not end */
};

/* reader.c. `ret` borrows from the pastes, and is to be cleaned up even if this fails. */
int host_read(struct pastes *pastes, const struct paste_host *paste, struct captured_host *ret,
	      struct error *error);

/* Takes over the capture. */
void host_add(struct captured_host *host, struct capture *capture, uint32_t file);
/* After the last capture: adds the log's events, and names the ports. */
void host_conclude(struct captured_host *host, const struct pastes *pastes);
void captured_host_cleanup(struct captured_host *host);

/* The latest that is known of each thing. To be freed. */
struct capture *port_latest(const struct captured_port *port);
bool port_is_called(const struct captured_port *port, const char *name);
