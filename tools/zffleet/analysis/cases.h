/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cases: runs of incidents on one link that share their repairs. */
#pragma once

#include "engine/diagnosis/learning.h"
#include "zffleet/analysis/fleet.h"

/* Adds those with a repair whose latest record lies in the period. They belong to the link. */
void cases_of_link(struct case_list *cases, const struct fleet_link *link, struct period period);
void cases_of_fleet(struct case_list *cases, const struct fleet *fleet, struct period period);

/* Adds how well the advice did to a report's "repairs", if any step has a result. */
void cases_put_results(json_t *repairs, const struct fleet *fleet, struct period period);
/* Whether this optic was replaced in a repair, and the fault stayed. */
bool swap_did_not_help(const struct fleet_link *link, const struct installation *installation);
