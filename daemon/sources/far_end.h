/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is at the other end of each fiber, and what it reads. */
#pragma once

#include "ports/port.h"

struct far_ends *far_ends_new(struct loop *loop, struct ports *ports);
void far_ends_free(struct far_ends *far_ends);

/* For the recorder. The first adds the neighbour to an event. */
void far_annotate(void *context, struct record *record);
void far_on_stored(void *context, const struct record *record);

/* NULL if none is known. */
json_t *far_neighbour_to_json(struct far_ends *far_ends, const struct port *port);
/* Add "neighbour", "far", "far_note" and "telemetry" to the description of a port. */
void far_describe(struct far_ends *far_ends, const struct port *port, json_t *object);
/* Take in {"module", "metrics", "flags"}, which nobody has checked. */
int far_take(struct far_ends *far_ends, const struct port *port, enum far_source source,
	     const json_t *decoded, int64_t read_us, struct error *error);
