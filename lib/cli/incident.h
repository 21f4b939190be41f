/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where an incident's record says that it was, and when. */
#pragma once

#include "base/json.h"
#include "base/units.h"

/* The daemon keeps the samples of this time around it. */
#define WINDOW_BEFORE (10 * MINUTE)
#define WINDOW_AFTER (2 * MINUTE)

static inline const char *incident_port(const json_t *incident)
{
	return json_get_text(incident, "port_id") ?: json_get_text(incident, "port");
}

static inline int64_t incident_since(const json_t *incident)
{
	return json_get_time(incident, "since", json_get_time(incident, "time", 0));
}

static inline int64_t incident_until(const json_t *incident)
{
	return MAX(json_get_time(incident, "until", 0), incident_since(incident));
}
