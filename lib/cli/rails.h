/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which ports of Status are rails, that is, carry the RDMA traffic of jobs. */
#pragma once

#include "cli/terminal.h"

/* Such as "mlx5_3/1"; NULL if there is none. */
const char *port_rdma_name(const json_t *port);
/* Whether it is in use, and in that state. */
bool port_is(const json_t *port, enum health state);
/* Whether it is known to work: its link is up, and it is at most a warning. */
bool port_is_usable(const json_t *port);

/* A port can stand in for those that rank no higher. The host's rails have the highest rank. */
int64_t rails_rank(const json_t *ports);
int64_t port_rank(const json_t *port, int64_t of_rails);

static inline bool port_is_rail(const json_t *port, int64_t of_rails)
{
	return of_rails && port_rank(port, of_rails) == of_rails;
}
