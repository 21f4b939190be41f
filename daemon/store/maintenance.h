/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The times for which an operator has declared a port's downs planned. Stored events are never
 * rewritten, so whoever counts them applies these. */
#pragma once

#include "store/store.h"

/* An array of spans, those of a split's parent included. */
json_t *maintenance_load(struct store *store, const char *port_id);
/* The operator's reason if the time is within a span, or else NULL. */
const char *maintenance_reason(const json_t *spans, int64_t wall);
