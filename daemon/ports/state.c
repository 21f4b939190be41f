// SPDX-License-Identifier: GPL-2.0-or-later
#include "ports/state.h"

void *states_get(struct states *states, const struct state_type *type)
{
	ARRAY_EACH(each, *states)
		if (each->type == type)
			return each->state;
	return ARRAY_ADD(*states, { type, must_calloc(1, type->size) })->state;
}

void states_clear(struct states *states)
{
	ARRAY_EACH(each, *states) {
		if (each->type->clear)
			each->type->clear(each->state);
		free(each->state);
	}
	ARRAY_CLEAR(*states);
}
