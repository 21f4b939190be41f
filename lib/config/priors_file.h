/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file that "zffleet learn" writes. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* For engine_set_priors(). An empty path gives NULL. Errors name the file. */
int priors_load(const char *path, json_t **ret, struct error *error);
