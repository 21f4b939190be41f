/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two services that ask a NIC what only root may ask. They keep that right out of the daemon.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* A request that has been checked: `address` is that of a PCI function, such as 0000:1a:00.0. */
struct request {
	const char *address;
	bool last_down;
};

struct tool_options {
	const char *path; /* NULL to look in the usual places */
	int64_t timeout_us;
};

/* Each adds what it has found to `reply`, also if it then fails. */
int mlxlink_ask(const struct request *request, const struct tool_options *tool, json_t *reply,
		struct error *error);
int mad_ask_neighbour(const struct request *request, json_t *reply, struct error *error);
