/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an NVIDIA NIC's firmware knows of a link and its optic, through mlxlink or mstlink. */
#pragma once

#include "ports/port.h"

struct firmware *firmware_new(struct loop *loop, struct ports *ports);
void firmware_free(struct firmware *firmware);

/* For the recorder. */
void firmware_on_stored(void *context, const struct record *record);

/* Why the firmware tells nothing of the port, or NULL if it does. */
const char *firmware_obstacle(const struct port *port);
/* Add "firmware" and "firmware_note" to the description of a port that has an mlx5 NIC. */
void firmware_describe(const struct port *port, json_t *object);
