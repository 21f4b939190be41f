// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/optic.h"

#include "core/loop.h"

struct optic *optic_hold(struct map *all, const char *id)
{
	struct map_entry *entry = map_obtain(all, id);
	struct optic *optic = entry->value ?: NEW(struct optic, .id = entry->key, .all = all);

	entry->value = optic;
	optic->holds++;
	return optic;
}

void optic_release(struct optic *optic)
{
	if (--optic->holds)
		return;
	map_remove(optic->all, optic->id);
	states_clear(&optic->states);
	image_clear(&optic->image);
	ARRAY_CLEAR(optic->ports);
	free(optic);
}
