/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/optics: CMIS Versatile Diagnostics Monitoring, pages 20h to 2Fh. */
#pragma once

#include "optics/cmis.h"

void vdm_plan(const struct image *image, const struct cmis_layout *layout, enum plan_kind kind,
	      struct plan *plan);

/* The current samples, which need no freeze, and the flags. */
void vdm_measure(const struct image *image, const struct cmis_layout *layout,
		 struct reading *reading);
/* The statistics, which mean something only in pages that were read under a freeze. */
void vdm_measure_frozen(const struct image *image, const struct cmis_layout *layout,
			struct reading *reading);

bool vdm_offers(const struct image *image, const struct cmis_layout *layout, enum metric metric);
bool vdm_has_statistics(const struct image *image, const struct cmis_layout *layout);

void vdm_describe(const struct image *image, const struct cmis_layout *layout, json_t *module,
		  json_t *warnings);
/* Every observable, also of unknown types; NULL if there is none. */
json_t *vdm_list(const struct image *image, const struct cmis_layout *layout);

/* CMIS's 16-bit decimal floating point. */
double f16_value(unsigned raw);
