/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a technician can do to a link, and which failures it cures. */
#pragma once

#include "world.h"

/* Draws where in the link this failure sits, and returns a bit for each step that reaches it there.
 * Without noise it is the commonest place. */
uint32_t remedies_of(const struct world *world, int cause);

/* These take the link apart as far as the step needs, and put it together again. */
void remedy_begin(struct end *end, enum repair_step step);
void remedy_finish(struct world *world, struct end *end, enum repair_step step);
