/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "zfctl why" and "zffleet why" both say of trouble that is short of an outage. */
#pragma once

#include "cli/terminal.h"

/* The answer's line, if no link went down. Returns false, with nothing printed, for any other. */
bool report_lesser_trouble(const json_t *review);
/* The first so many entries of its "slow". */
void report_slow(const json_t *review, size_t top);
/* "gpu017 mlx5_3 (eth3)", of an object with any of "host", "device" and "port". */
struct safe_text link_words(const json_t *object);
