/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port's asynchronous events, which the verbs give to anybody who has its device open. */
#pragma once

#include "sources/backoff.h"
#include "sources/source.h"

/* Starts zeroed. */
struct ib_events {
	/* The loop's. */
	struct ibv_context *context;
	sd_event_source *source;
	struct port *port;
	struct worker *worker;

	/* Of the visit that is under way. */
	bool was_open, is_offered;
	struct ibv_context *opened;
	int error;
	struct backoff backoff;
};

/* The steps of a visit. The last also takes the events that are waiting. */
void ib_events_prepare(struct ib_events *events);
void ib_events_read(struct ib_events *events, const struct visit *visit);
void ib_events_finish(struct ib_events *events, const struct visit *visit);
void ib_events_clear(struct ib_events *events);
