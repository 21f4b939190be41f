/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a site's repairs have shown: how many times as common each cause is as the table has it. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "engine/diagnosis/cause.h"

#define PRIORS_VERSION 1
#define PRIORS_MAX_ENTRIES 4096
#define PRIORS_MAX_BYTES (4 * MIB)
/* A weight lies between the inverse of this and this. */
#define PRIORS_MAX_WEIGHT 1e6
#define NO_SYMPTOM "none"

/* Checks what a file of "zffleet learn" holds, and gives it in the form for the function below. */
int priors_from_json(const json_t *file, json_t **ret, struct error *error);
/* The weights of the most specific entry; NULL if there is none. `priors` and `part` may be NULL.
 */
const json_t *priors_find(const json_t *priors, const char *symptom, enum link_kind kind,
			  const char *part);
double priors_weight(const json_t *weights, enum cause cause);
