/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The optic in one cage. Several ports may use it, each with its own lanes: the children of a
 * split, or the halves of a twin-port optic. It is read once for all of them. */
#pragma once

#include "base/map.h"
#include "model/lanes.h"
#include "optics/image.h"
#include "ports/state.h"

struct optic {
	const char *id;		       /* of the cage, which is that of the whole port in it */
	ARRAY_OF(struct port *) ports; /* present or not */
	struct image image;	       /* its memory as it was last read */

	struct states states;
	struct map *all;
	unsigned holds;
};

/* The optic with that id, which is added if there is none. It lasts until each hold is released. */
struct optic *optic_hold(struct map *all, const char *id);
void optic_release(struct optic *optic);
