/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is kept of each port for the next run. */
#pragma once

#include "ports/port.h"

/* The ledger has each port's state under this and its id. */
#define PORT_KEY_PREFIX "port "
/* And under this, what is known of its far end. */
#define FAR_KEY_PREFIX "far "

/* What the last run left of the port with that id. NULL once the port has been found. */
const json_t *saved_of(const struct ports *ports, const char *id);
bool saved_exists(const struct recorder *recorder, const char *id);
void saved_discard(const struct ports *ports, const char *id);
/* The wall time until which the last run watched the port, or 0. */
int64_t saved_last_heard(const struct ports *ports, const json_t *saved);

void port_save(const struct port *port);
/* Leave nothing of the port for the next run. */
void saved_delete(const struct ports *ports, const char *id);
