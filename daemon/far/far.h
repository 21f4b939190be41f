/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is at the other end of each fiber, and what it reads. */
#pragma once

#include "collect/port.h"

int far_start(struct manager *manager);
void far_free(struct far_ends *far_ends);

/* Add the neighbour to an event, and the far end's reading to a sample. */
void far_annotate(struct manager *manager, struct record *record);
void far_on_stored(struct manager *manager, const struct record *record);

/* How often the port's optic should ask its partner, and what came of that. */
int64_t far_in_band_interval(struct manager *manager, const struct port *port,
			     const struct port_config *settings);
void far_on_in_band(struct manager *manager, const struct port *port,
		    const struct in_band_news *news);

/* Add "neighbour", "far", "far_note" and "telemetry" to the description of a port. */
void far_describe(const struct manager *manager, const struct port *port, json_t *object);
/* Record a decoded dump that somebody pasted: an object with "module", "metrics" and "flags". */
int far_attach(struct manager *manager, const struct port *port, const json_t *decoded,
	       struct error *error);
