/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/model. Nearly all lines of an export are samples and minutes, so these are parsed
 * straight into their readings, with no JSON tree in between. */
#pragma once

#include "model/record.h"

/* NULL for any other record, and for one with a key, a value or an escape that the daemon would not
 * write. Those are for the codec, which keeps what it does not know and names what is wrong. */
struct record *telemetry_parse(const char *text, size_t length);
