/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Captures and log lines as records, for the engine and for zffleet. */
#pragma once

#include "capture/host.h"

/* The other end of one port, as capture_decode_optic() gives it. */
struct far_capture {
	const struct captured_port *port;
	const struct reading *reading;
	json_t *module;
	lane_set lanes;
};

/* Adds them in order of time. Captures that do not say when they were taken are put at the end of
 * the host's log, or else at `now`. `far` may be NULL. */
void host_to_records(const struct captured_host *host, const struct far_capture *far, int64_t now,
		     struct record_list *records);
struct origin port_origin(const struct captured_host *host, const struct captured_port *port);
