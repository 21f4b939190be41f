/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that an emulated optic takes on page 9Fh. */
#pragma once

#include "world.h"

/* Keep the extremes and counts that the in-band telemetry reports. */
void cdb_observe(struct end *end);
void cdb_run(struct end *end);
