/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/optics: pages 1Ah and 1Bh of an external laser (ELSFP). */
#pragma once

#include "optics/cmis.h"

void elsfp_plan(const struct cmis_layout *layout, enum plan_kind kind, struct plan *plan);
void elsfp_measure(const struct image *image, const struct cmis_layout *layout,
		   struct reading *reading);
void elsfp_describe(const struct image *image, const struct cmis_layout *layout, json_t *module,
		    json_t *warnings);
/* What each laser is doing, beside its metrics. */
json_t *elsfp_list(const struct image *image, const struct cmis_layout *layout);
