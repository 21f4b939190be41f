/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/optics: a format in which optics tell of their own lanes and their partner's. */
#pragma once

#include "optics/in_band.h"

struct telemetry_format {
	/* Whether this transceiver may be sent the format's command. */
	bool (*offered)(const struct image *image);
	unsigned payload_length;
	void (*decode)(const uint8_t *payload, struct lane_telemetry *lane);
};

extern const struct telemetry_format credo_telemetry;
