/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a port is, as its "port" records say it. */
#pragma once

#include "ports/port.h"

/* Record the port's description if it has changed, or if its device has just arrived. */
void port_describe(struct port *port, int64_t boot_us);
/* Record it although it is the same. */
void port_describe_again(struct port *port, enum port_change change, int64_t boot_us);
/* The first with new facts from the sources, which are copied. `optic_reading` goes into the record
 * of a new optic, since all its later readings are compared with the first. It may be NULL. */
/* Returns whether that was news. */
bool port_learn(struct port *port, const struct port_record *facts,
		const struct reading *optic_reading, int64_t boot_us);
/* Keep only the facts about the optic. */
void port_forget_nic(struct port *port);

/* What a port record would say now. The first borrows from the port. */
struct port_record port_description(const struct port *port);
json_t *port_to_json(const struct port *port);
