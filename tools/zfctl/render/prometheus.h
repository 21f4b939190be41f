/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's status as Prometheus metrics. */
#pragma once

#include "base/json.h"

/* By name: objects with "type", "help" and "samples", each of which has "labels" and "value".
 * `status` is NULL if the daemon did not answer. */
json_t *prometheus_families(const json_t *status);
/* In the text format 0.0.4. */
void prometheus_print(json_t *families, FILE *out);
